//! Finds a process's perf map and jitdump, which may be in a container.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use super::map::PerfMap;
use crate::Problem;
use crate::bundle::{Place, Sink};
use crate::search::{Search, first_success};

/// A sparse file can be far larger than the memory.
const MAX_BYTES: u64 = 2 << 30;

/// An open file, and the size that it had then.
struct FoundFile {
    path: PathBuf,
    file: File,
    size: u64,
}

pub(super) fn read_map(search: &Search, pid: u32) -> Result<(PathBuf, PerfMap), Problem> {
    let FoundFile { path, file, size } = find_map(search, pid)?;
    let map = PerfMap::read(file, size).map_err(|error| Problem::reading(&path, error.into()))?;
    Ok((path, map))
}

/// `path` is the one that the process mapped.
pub(crate) fn read_dump(
    search: &Search,
    pid: u32,
    path: &Path,
) -> Result<(PathBuf, Vec<u8>), Problem> {
    find_dump(search, pid, path)?.read()
}

/// Gives `sink` the perf map and the jitdump, as far as they exist.
pub(crate) fn bundle_files(
    search: &Search,
    pid: u32,
    dump: Option<&Path>,
    sink: &mut Sink<'_>,
) -> io::Result<()> {
    let dump = dump.map(|dump| (dump_name(pid), find_dump(search, pid, dump)));
    for (name, found) in dump.into_iter().chain([(map_name(pid), find_map(search, pid))]) {
        if let Ok((_, bytes)) = found.and_then(FoundFile::read) {
            Place::jit(&name).fill(&bytes, sink)?;
        }
    }
    Ok(())
}

fn find_map(search: &Search, pid: u32) -> Result<FoundFile, Problem> {
    let live = own_pid(pid).map(|own| format!("/proc/{pid}/root/tmp/perf-{own}.map").into());
    find_first(search, &map_name(pid), live, format!("/tmp/perf-{pid}.map").into())
}

fn find_dump(search: &Search, pid: u32, path: &Path) -> Result<FoundFile, Problem> {
    let live = path
        .strip_prefix("/")
        .ok()
        .map(|inside| Path::new(&format!("/proc/{pid}/root")).join(inside));
    find_first(search, &dump_name(pid), live, search.root.locate(path))
}

fn map_name(pid: u32) -> String {
    format!("perf-{pid}.map")
}

fn dump_name(pid: u32) -> String {
    format!("jit-{pid}.dump")
}

fn find_first(
    search: &Search,
    saved_as: &str,
    live: Option<PathBuf>,
    plain: PathBuf,
) -> Result<FoundFile, Problem> {
    let saved = search.bundled(&Place::jit(saved_as)).or_else(|| search.saved_jit_file(saved_as));
    // If the recording is from elsewhere, our process of that number is a stranger.
    let live = live.filter(|_| search.is_on_recorded_system());
    let ours = search.may_use_path(None).then(|| plain.clone());
    let saved = saved.map(FoundFile::open);
    let attempts = live.into_iter().chain(ours).map(FoundFile::open);
    let present = first_success(attempts, Problem::Missing { path: plain });
    match (saved, present) {
        // A process that outlived the recording may since have written out what it held back.
        (Some(Ok(saved)), Ok(present)) if present.starts_with(&saved) => Ok(present),
        (Some(saved), present) => saved.or(present),
        (None, present) => present,
    }
}

impl FoundFile {
    fn open(path: PathBuf) -> Result<Self, Problem> {
        let open = || {
            let file = code_image::open_regular_file(&path)?;
            let size = file.metadata()?.len();
            if size > MAX_BYTES { Err(code_image::Error::TooLarge) } else { Ok((file, size)) }
        };
        let (file, size) = open().map_err(|error| Problem::reading(&path, error))?;
        Ok(Self { path, file, size })
    }

    fn read(self) -> Result<(PathBuf, Vec<u8>), Problem> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        match self.file.take(self.size).read_to_end(&mut bytes) {
            Ok(_) => Ok((self.path, bytes)),
            Err(error) => Err(Problem::reading(&self.path, error.into())),
        }
    }

    fn starts_with(&self, other: &Self) -> bool {
        let compare = || -> io::Result<bool> {
            let mut theirs = BufReader::with_capacity(64 << 10, (&other.file).take(other.size));
            let mut ours = Vec::new();
            while let expected @ [_, ..] = theirs.fill_buf()? {
                ours.resize(expected.len(), 0);
                (&self.file).read_exact(&mut ours)?;
                if ours != expected {
                    return Ok(false);
                }
                theirs.consume(ours.len());
            }
            Ok(true)
        };
        let is_equal = self.size >= other.size && compare().unwrap_or(false);
        let is_rewound = [&self.file, &other.file].map(|mut file| file.rewind().is_ok());
        is_equal && is_rewound == [true; 2]
    }
}

/// The number by which a running process knows itself.
fn own_pid(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    numbers.split_whitespace().next_back()?.parse().ok()
}
