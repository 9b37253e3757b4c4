//! A running process, as its runtime's reader is given it.

use std::fs;
use std::sync::Arc;

use crate::functions::Functions;
use crate::memory::LiveMemory;
use crate::{Announcements, Clock};

pub(crate) struct Process {
    pub(crate) pid: i32,
    pub(crate) memory: LiveMemory,
    /// What to add to an address in the runtime's file.
    pub(crate) bias: u64,
    /// Whether the eBPF program will run at its samples.
    pub(crate) is_captured: bool,
    pub(crate) may_be_polled: bool,
    pub(crate) functions: Arc<Functions>,
    pub(crate) announcements: Option<Arc<Announcements>>,
    pub(crate) clock: Clock,
}

impl Process {
    pub(crate) fn threads(&self) -> impl Iterator<Item = i32> + use<> {
        let entries = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten();
        entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
    }

    /// The number by which a thread knows itself, which differs in a container.
    pub(crate) fn own_number(&self, tid: i32) -> Option<i32> {
        let status = self.thread_file(tid, "status")?;
        let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
        numbers.split_whitespace().next_back()?.parse().ok()
    }

    /// Whether a thread is on a CPU or waits for one, unless it has ended.
    pub(crate) fn is_running(&self, tid: i32) -> Option<bool> {
        Some(self.thread_file(tid, "stat")?.rsplit_once(") ")?.1.starts_with('R'))
    }

    pub(crate) fn thread_file(&self, tid: i32, name: &str) -> Option<String> {
        let bytes = fs::read(format!("/proc/{}/task/{tid}/{name}", self.pid)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
