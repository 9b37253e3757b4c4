//! Finds a process's perf map and jitdump, which may be in a container.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Problem;
use crate::search::{Search, first_success};

type Found = Result<(PathBuf, Vec<u8>), Problem>;

pub(super) fn read_map(search: &Search, pid: u32) -> Found {
    let live = own_pid(pid).map(|own| format!("/proc/{pid}/root/tmp/perf-{own}.map").into());
    read_first(search, &format!("perf-{pid}.map"), live, format!("/tmp/perf-{pid}.map").into())
}

/// `path` is the one that the process mapped.
pub(super) fn read_dump(search: &Search, pid: u32, path: &Path) -> Found {
    let live =
        path.strip_prefix("/").ok().map(|it| Path::new(&format!("/proc/{pid}/root")).join(it));
    read_first(search, &format!("jit-{pid}.dump"), live, search.root.locate(path))
}

fn read_first(search: &Search, saved_as: &str, live: Option<PathBuf>, plain: PathBuf) -> Found {
    let saved = search.saved_jit_file(saved_as);
    // With symfs the recording is from elsewhere, and our process of that number is a stranger.
    let live = live.filter(|_| search.options.symfs.is_none());
    let attempts = saved.into_iter().chain(live).chain([plain.clone()]).map(|path| {
        let bytes = code_image::read_regular_file(&path);
        bytes.map_err(|error| Problem::reading(&path, error)).map(|bytes| (path, bytes))
    });
    first_success(attempts, Problem::Missing { path: plain })
}

/// The number by which a running process knows itself.
fn own_pid(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    numbers.split_whitespace().next_back()?.parse().ok()
}
