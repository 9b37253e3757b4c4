//! The perf maps and jitdumps of processes in containers. A reader could not find them once the
//! process has ended, so they go into the build-ID cache.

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
use perfdata_format::JitRole;
use tempfile::NamedTempFile;

use super::locate::{Root, path_of};

/// A mount namespace and a root folder in it, each by its device and inode.
type ViewId = [(u64, u64); 2];

#[derive(Debug, Default)]
pub(super) struct JitFiles {
    /// None for a process whose files a reader finds unaided.
    processes: HashMap<i32, Option<Contained>>,
    roots: HashMap<ViewId, Root>,
}

#[derive(Debug)]
struct Contained {
    view: ViewId,
    own_pid: i32,
    dump: Option<PathBuf>,
}

impl JitFiles {
    /// Takes note that a process has mapped `name` as code.
    pub(super) fn note(&mut self, pid: i32, name: &[u8]) {
        let Some(role) = JitRole::of_name(name) else { return };
        let process = self.processes.entry(pid).or_default();
        // A process may enter a container later, so one outside is looked at again.
        if process.is_none() {
            *process = contained(pid, &mut self.roots);
        }
        if let Some(process) = process.as_mut().filter(|_| role == JitRole::Dump) {
            process.dump = Some(OsStr::from_bytes(&name[1..]).into());
        }
    }

    /// Copies the files into `folder`, named by the process numbers that the recording has.
    pub(super) fn store(self, folder: &Path) {
        let mut failures = Vec::new();
        for (pid, process) in self.processes {
            let Some(Contained { view, own_pid, dump }) = process else { continue };
            let map = (format!("tmp/perf-{own_pid}.map").into(), format!("perf-{pid}.map"));
            for (path, name) in
                dump.map(|file| (file, format!("jit-{pid}.dump"))).into_iter().chain([map])
            {
                match copy(&self.roots[&view].folder, &path, folder, &name) {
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

fn contained(pid: i32, roots: &mut HashMap<ViewId, Root>) -> Option<Contained> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"))?;
    let own_pid = numbers.split_whitespace().next_back()?.parse().ok()?;
    let view = view_of(&pid.to_string())?;
    if own_pid == pid && Some(view) == view_of("self") {
        return None;
    }
    if let Entry::Vacant(entry) = roots.entry(view) {
        entry.insert(Root::of(pid)?);
    }
    Some(Contained { view, own_pid, dump: None })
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
