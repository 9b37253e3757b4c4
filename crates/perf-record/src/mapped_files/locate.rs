//! Finds the file behind a mapping, in whichever mount namespace it is.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use code_image::{BuildId, Image};
use nix::fcntl::OFlag;
use nix::sys::stat::{self, Mode};
use perfdata_format::{FileIdentity, Mmap};

use crate::Target;

/// A process's root folder, which keeps its mounts only while the namespace is held too.
#[derive(Debug)]
pub(super) struct Root {
    pub(super) folder: File,
    _namespace: File,
}

impl Root {
    pub(super) fn of(pid: i32) -> Option<Self> {
        let _namespace = File::open(format!("/proc/{pid}/ns/mnt")).ok()?;
        Some(Self { folder: hold(format!("/proc/{pid}/root").as_ref())?, _namespace })
    }
}

#[derive(Debug)]
pub(super) struct Locator {
    /// For the targets' children that end before we hear of them.
    roots: Vec<Root>,
}

impl Locator {
    pub(super) fn new(target: &Target) -> Self {
        let ids = match target {
            Target::Processes(ids) | Target::Threads(ids) => &ids[..],
            Target::Workload | Target::System => &[],
        };
        Self { roots: ids.iter().filter_map(|&id| Root::of(id as i32)).collect() }
    }

    /// Opens the file that has the mapping's build ID or inode.
    pub(super) fn open(&self, mmap: &Mmap<'_>, parent: Option<i32>) -> Option<(File, Metadata)> {
        let (tid, start, end) = (mmap.tid, mmap.addr, mmap.addr.saturating_add(mmap.len));
        let name = Path::new(OsStr::from_bytes(mmap.filename)).strip_prefix("/").ok()?;
        let root_of = |id: i32| PathBuf::from(format!("/proc/{id}/root"));
        // The first reaches even a deleted file, but only for root.
        let through_process = [
            format!("/proc/{tid}/map_files/{start:x}-{end:x}").into(),
            root_of(tid).join(name),
            format!("/proc/{tid}/exe").into(),
        ];
        let roots = (parent.map(root_of).into_iter())
            .chain(self.roots.iter().map(|root| path_of(&root.folder)))
            .chain(["/".into()]);
        let mut paths = through_process.into_iter().chain(roots.map(|root| root.join(name)));
        paths.find_map(|path| open_if(&path, mmap.identity?))
    }
}

/// Reads the headers of the file that a running process has mapped.
pub(crate) fn mapped_image(mmap: &Mmap<'_>) -> Option<Image> {
    let (file, _) = Locator { roots: Vec::new() }.open(mmap, None)?;
    Image::open(&path_of(&file)).ok()
}

fn open_if(path: &Path, identity: FileIdentity<'_>) -> Option<(File, Metadata)> {
    let place = hold(path)?;
    let status = place.metadata().ok().filter(Metadata::is_file)?;
    if let FileIdentity::Inode { major, minor, inode, .. } = identity {
        // Overlays and btrfs show devices of their own, and overlays add high bits to an inode.
        let device = (stat::major(status.dev()) as u32, stat::minor(status.dev()) as u32);
        let is_on_device = device == (major, minor) || device.0 == 0;
        if !is_on_device || status.ino() as u32 != inode as u32 {
            return None;
        }
    }
    let file = File::open(path_of(&place)).ok()?;
    match identity {
        FileIdentity::BuildId(id) if BuildId::of_open_file(&file).ok()??.as_bytes() != id => None,
        _ => Some((file, status)),
    }
}

/// Opens without reading, which is harmless even for a FIFO or a device.
fn hold(path: &Path) -> Option<File> {
    nix::fcntl::open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty()).ok().map(File::from)
}

pub(super) fn path_of(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
