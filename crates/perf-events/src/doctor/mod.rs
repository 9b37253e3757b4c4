//! What this machine and user can do, and the command that mends each lack. Nothing is changed.

mod checks;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use tracefs::{Access, Tracefs};

pub use checks::{Check, Verdict};

use crate::host::{setting, try_event};
use crate::{Host, KernelFiles, Pmu};

/// The facts that [`checks`](Self::checks) judges. To make some up, start from `default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Absent where the kernel has no performance events, or /proc or /sys is not mounted.
    pub host: Option<Host>,
    /// Whether the kernel opened an event on this thread's user space.
    pub opens_events: bool,
    /// Whether a seccomp filter restricts this process's system calls.
    pub has_seccomp_filter: bool,
    /// `kernel.kptr_restrict`.
    pub kptr_restrict: u32,
    /// Whether /proc/kallsyms shows addresses.
    pub sees_kernel_addresses: bool,
    /// The hard limit on file descriptors, if there is one.
    pub descriptor_limit: Option<u64>,
    /// The names of the PMUs that count the CPU's own events.
    pub core_pmus: Vec<String>,
    /// How far tracefs can be used.
    pub tracing: Access,
    /// Whether the kernel describes its types.
    pub has_btf: bool,
}

impl Diagnosis {
    /// Examines the running machine.
    pub fn detect() -> Self {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let pmus = Pmu::all(KernelFiles::of_this_machine().sysfs()).into_iter();
        Self {
            host: Host::detect().ok(),
            opens_events: try_event(|_| {}).is_ok(),
            has_seccomp_filter: status.lines().any(|line| line == "Seccomp:\t2"),
            kptr_restrict: setting("/proc/sys/kernel/kptr_restrict").unwrap_or(0),
            sees_kernel_addresses: sees_kernel_addresses(),
            descriptor_limit: descriptor_limit(),
            core_pmus: pmus.filter(|pmu| pmu.is_core).map(|pmu| pmu.name).collect(),
            tracing: Tracefs::access(),
            has_btf: Path::new("/sys/kernel/btf/vmlinux").exists(),
        }
    }
}

fn descriptor_limit() -> Option<u64> {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).ok()?;
    (hard != RLIM_INFINITY).then_some(hard as _)
}

/// Symbols that are not code may come first, at address zero for everyone.
fn sees_kernel_addresses() -> bool {
    let Ok(kallsyms) = fs::File::open("/proc/kallsyms") else { return false };
    let mut lines = BufReader::new(kallsyms).lines().map_while(Result::ok);
    let first_code = lines.find(|line| line.contains(" T "));
    first_code.is_some_and(|line| !line.trim_start_matches('0').starts_with(' '))
}
