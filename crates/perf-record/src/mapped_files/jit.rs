//! Processes' perf maps and jitdumps, which go into the build-ID cache. The originals may be removed,
//! and a reader could not find those of a container once its process has ended.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use perfdata_format::{JitRole, Mmap};
use tempfile::NamedTempFile;

use super::locate::{Root, path_of};

/// A mount namespace and a root folder in it, each by its device and inode.
type ViewId = [(u64, u64); 2];

#[derive(Debug, Default)]
pub(super) struct JitFiles {
    processes: HashMap<i32, Writer>,
    roots: HashMap<ViewId, Root>,
}

/// A process that has generated code.
#[derive(Debug)]
struct Writer {
    /// Absent if it ended before it could be looked at. It is then taken to have had ours.
    view: Option<ViewId>,
    own_pid: i32,
    dump: Option<PathBuf>,
}

impl JitFiles {
    /// Takes note that a process has mapped something as code.
    pub(super) fn note(&mut self, mmap: &Mmap<'_>) {
        let (pid, Some(role)) = (mmap.pid, JitRole::of_mapping(mmap)) else { return };
        let process =
            self.processes.entry(pid).or_insert(Writer { view: None, own_pid: pid, dump: None });
        // A process may enter a container later, so one outside is looked at again.
        if process.own_pid == pid
            && let Some((view, own_pid)) = place_of(pid, &mut self.roots)
        {
            (process.view, process.own_pid) = (Some(view), own_pid);
        }
        if role == JitRole::Dump {
            process.dump = Some(OsStr::from_bytes(&mmap.filename[1..]).into());
        }
    }

    /// Copies the files into `folder`, named by the process numbers that the recording has.
    pub(super) fn store(self, folder: &Path) {
        let mut failures = Vec::new();
        let Ok(own_root) = File::open("/") else { return };
        for (pid, Writer { view, own_pid, dump }) in self.processes {
            let root = view.map_or(&own_root, |view| &self.roots[&view].folder);
            let map = (format!("tmp/perf-{own_pid}.map").into(), format!("perf-{pid}.map"));
            for (path, name) in
                dump.map(|file| (file, format!("jit-{pid}.dump"))).into_iter().chain([map])
            {
                match copy(root, &path, folder, &name) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        failures.push((path, pid, error));
                    }
                    _ => {}
                }
            }
        }
        if let Some((path, pid, error)) = failures.first() {
            log::warn!(
                "cannot copy /{} of process {pid} into {}: {error}; the JIT code of {} such files \
                 will have names only while its process runs",
                path.display(),
                folder.display(),
                failures.len()
            );
        }
    }
}

/// A running process's view of the files, and the number by which it knows itself.
fn place_of(pid: i32, roots: &mut HashMap<ViewId, Root>) -> Option<(ViewId, i32)> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    let own_pid = numbers.split_whitespace().next_back()?.parse().ok()?;
    let view = view_of(&pid.to_string())?;
    if let Entry::Vacant(entry) = roots.entry(view) {
        entry.insert(Root::of(pid)?);
    }
    Some((view, own_pid))
}

fn view_of(process: &str) -> Option<ViewId> {
    let id = |name| {
        fs::metadata(format!("/proc/{process}/{name}"))
            .ok()
            .map(|metadata| (metadata.dev(), metadata.ino()))
    };
    Some([id("ns/mnt")?, id("root")?])
}

fn copy(root: &File, path: &Path, folder: &Path, name: &str) -> io::Result<()> {
    // The container chose what is there: a link could lead out of it, and a FIFO would block.
    let flags = OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    let source = File::from(openat(root, path, flags, Mode::empty())?);
    if !source.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    fs::create_dir_all(folder)?;
    let mut copy = NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(path_of(&source))?, copy.as_file_mut())?;
    copy.persist(folder.join(name))?;
    Ok(())
}
