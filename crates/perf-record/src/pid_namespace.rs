//! Lets the built-in eBPF programs number tasks as the recorder does.

use std::fs;
use std::os::unix::fs::MetadataExt;

use bpf_loader::LoadOptions;
use nix::sys::stat::{major, minor};

/// `PROC_PID_INIT_INO`, the inode of the first PID namespace.
const FIRST_NAMESPACE: u64 = 0xefff_fffc;

/// The recorder's PID namespace, when that is not the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NestedNamespace {
    device: u64,
    inode: u64,
}

impl NestedNamespace {
    /// `process` is a number, or `self`.
    pub fn of(process: &str) -> Option<Self> {
        let status = fs::metadata(format!("/proc/{process}/ns/pid")).ok()?;
        (status.ino() != FIRST_NAMESPACE)
            .then(|| Self { device: status.dev(), inode: status.ino() })
    }

    /// Sets the two variables that a program gives to `bpf_get_ns_current_pid_tgid`.
    pub fn tell(self, options: &mut LoadOptions) {
        let in_kernel = major(self.device) << 20 | minor(self.device);
        options.set_global("namespace_device", &in_kernel.to_ne_bytes());
        options.set_global("namespace_inode", &self.inode.to_ne_bytes());
    }
}
