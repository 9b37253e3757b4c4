//! Finds a process's perf map and jitdump, which may be in a container.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Problem;
use crate::bundle::{Place, Sink};
use crate::search::{Search, first_success};

type FoundFile = Result<(PathBuf, Vec<u8>), Problem>;

pub(super) fn read_map(search: &Search, pid: u32) -> FoundFile {
    let live = own_pid(pid).map(|own| format!("/proc/{pid}/root/tmp/perf-{own}.map").into());
    read_first(search, &map_name(pid), live, format!("/tmp/perf-{pid}.map").into())
}

/// `path` is the one that the process mapped.
pub(crate) fn read_dump(search: &Search, pid: u32, path: &Path) -> FoundFile {
    let live = path
        .strip_prefix("/")
        .ok()
        .map(|inside| Path::new(&format!("/proc/{pid}/root")).join(inside));
    read_first(search, &dump_name(pid), live, search.root.locate(path))
}

/// Gives `sink` the perf map and the jitdump, as far as they exist.
pub(crate) fn bundle_files(
    search: &Search,
    pid: u32,
    dump: Option<&Path>,
    sink: &mut Sink<'_>,
) -> io::Result<()> {
    let dump = dump.map(|dump| (dump_name(pid), read_dump(search, pid, dump)));
    for (name, found) in dump.into_iter().chain([(map_name(pid), read_map(search, pid))]) {
        found.map_or(Ok(()), |(_, bytes)| Place::jit(&name).fill(&bytes, sink))?;
    }
    Ok(())
}

fn map_name(pid: u32) -> String {
    format!("perf-{pid}.map")
}

fn dump_name(pid: u32) -> String {
    format!("jit-{pid}.dump")
}

fn read_first(search: &Search, saved_as: &str, live: Option<PathBuf>, plain: PathBuf) -> FoundFile {
    let saved = search.bundled(&Place::jit(saved_as)).or_else(|| search.saved_jit_file(saved_as));
    // If the recording is from elsewhere, our process of that number is a stranger.
    let live = live.filter(|_| search.is_on_recorded_system());
    let ours = search.may_use_path(None).then(|| plain.clone());
    let read = |path: PathBuf| {
        let bytes = code_image::read_regular_file(&path);
        bytes.map_err(|error| Problem::reading(&path, error)).map(|bytes| (path, bytes))
    };
    let saved = saved.map(read);
    let attempts = live.into_iter().chain(ours).map(read);
    let present = first_success(attempts, Problem::Missing { path: plain });
    match (saved, present) {
        // A process that outlived the recording may since have written out what it held back.
        (Some(Ok((_, saved))), Ok(present)) if present.1.starts_with(&saved) => Ok(present),
        (Some(saved), present) => saved.or(present),
        (None, present) => present,
    }
}

/// The number by which a running process knows itself.
fn own_pid(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    numbers.split_whitespace().next_back()?.parse().ok()
}
