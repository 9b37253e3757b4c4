//! Notices CPUs that come and go. The kernel drops a CPU's events when it goes, and says nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

const CPUS: &str = "/sys/devices/system/cpu";
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_secs(1);

pub(crate) struct CpuWatch {
    at_start: Vec<u64>,
    last_look: Instant,
}

impl CpuWatch {
    pub(crate) fn new() -> Self {
        Self { at_start: incarnations(), last_look: Instant::now() }
    }

    /// Whether a CPU has come since the start, or has gone and come back. It may be asked often.
    pub(crate) fn has_new_cpu(&mut self) -> bool {
        if self.last_look.elapsed() < PAUSE_BETWEEN_LOOKS {
            return false;
        }
        self.last_look = Instant::now();
        incarnations().iter().any(|incarnation| self.at_start.binary_search(incarnation).is_err())
    }
}

/// A CPU's folder `topology` is made anew, with another inode, each time that it comes online.
fn incarnations() -> Vec<u64> {
    let entries = fs::read_dir(CPUS).into_iter().flatten().flatten();
    let cpus = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"cpu"));
    let folders = cpus.filter_map(|cpu| cpu.path().join("topology").metadata().ok());
    let mut inodes = Vec::from_iter(folders.map(|folder| folder.ino()));
    inodes.sort_unstable();
    inodes
}
