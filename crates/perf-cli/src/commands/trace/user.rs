//! `trace --uid`: the processes of one user.

use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::ensure;

/// Those that run now, apart from this one and the kernel's threads, which make no calls.
pub(super) fn processes(uid: u32) -> anyhow::Result<Vec<u32>> {
    let process = |folder: fs::DirEntry| {
        let pid: u32 = folder.file_name().to_str()?.parse().ok()?;
        let is_users = folder.metadata().ok()?.uid() == uid && pid != std::process::id();
        (is_users && fs::read_link(folder.path().join("exe")).is_ok()).then_some(pid)
    };
    let pids: Vec<u32> = fs::read_dir("/proc")?.flatten().filter_map(process).collect();
    ensure!(!pids.is_empty(), "user {uid} has no running process; start one first, or use -a");
    Ok(pids)
}
