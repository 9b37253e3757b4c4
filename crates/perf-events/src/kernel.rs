//! Where the kernel describes the machine.
//!
//! Every question about its processors, PMUs and settings goes through here, and every event
//! through `sys::open_event`. So those two are all that a simulated machine has to replace.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The kernel's files. As in perf, `SYSFS_PATH` and `PROCFS_PATH` name stand-ins for them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct KernelFiles {
    sysfs: PathBuf,
    procfs: PathBuf,
}

#[doc(hidden)]
impl KernelFiles {
    pub fn of_this_machine() -> Self {
        let root = |variable, usual: &str| {
            let chosen = env::var_os(variable).filter(|path| !path.is_empty());
            chosen.map_or_else(|| usual.into(), PathBuf::from)
        };
        Self { sysfs: root("SYSFS_PATH", "/sys"), procfs: root("PROCFS_PATH", "/proc") }
    }

    pub fn sysfs(&self) -> &Path {
        &self.sysfs
    }

    /// Where to find what is usually at `usual`, such as `/proc/modules`.
    pub fn path(&self, usual: &str) -> PathBuf {
        if let Some(rest) = usual.strip_prefix("/sys/") {
            self.sysfs.join(rest)
        } else if let Some(rest) = usual.strip_prefix("/proc/") {
            self.procfs.join(rest)
        } else {
            usual.into()
        }
    }

    /// A file's text without the space around it, unless it is missing or empty.
    pub fn read(&self, usual: &str) -> Option<String> {
        let text = fs::read_to_string(self.path(usual)).ok()?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// A file of one CPU's folder, such as `topology/core_id`.
    pub fn of_cpu(&self, cpu: u32, file: &str) -> Option<String> {
        self.read(&format!("/sys/devices/system/cpu/cpu{cpu}/{file}"))
    }
}
