//! The slow part of taking hold of a file: a snapshot and a hash.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use code_image::BuildId;
use nix::sys::memfd::{MFdFlags, memfd_create};
use symbolizer::BuildIdCache;

use super::file::{Contents, MappedFile, unknown_id};

const LARGEST_SNAPSHOT: u64 = 32 << 20;
const ALL_SNAPSHOTS: u64 = 256 << 20;
const ALL_SNAPSHOTS_IF_ENDLESS: u64 = 16 << 20;
/// Packages are replaced by renaming, which an open file survives.
const PACKAGED: [&str; 8] =
    ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/bin", "/sbin", "/lib", "/lib64"];

#[derive(Debug)]
pub(super) struct Preparer {
    cache: Option<BuildIdCache>,
    /// Whether files are wanted for more than their IDs.
    pub(super) keeps_files: bool,
    snapshot_room: AtomicU64,
}

impl Preparer {
    pub(super) fn new(cache: Option<BuildIdCache>, unwinds: bool) -> Self {
        let keeps_files = unwinds || cache.is_some();
        Self { cache, keeps_files, snapshot_room: ALL_SNAPSHOTS.into() }
    }

    /// Gives `file` its ID, and closes it if it is needed no longer. `status` is from its opening.
    ///
    /// A brief program can be overwritten before its samples are read, so one that is `new` to its
    /// process is copied into memory.
    pub(super) fn prepare(&self, file: &MappedFile, status: &Metadata, is_new: bool) {
        let is_cached =
            |id| self.cache.as_ref().is_some_and(|cache| cache.has_copy(id, status.len()));
        let Some(original) = file.open_file() else {
            file.id.get_or_init(unknown_id);
            return;
        };
        if file.known_id().is_some_and(is_cached) {
            *file.contents() = Contents::Settled;
            return;
        }
        let is_packaged = PACKAGED.iter().any(|folder| file.name.starts_with(folder));
        let is_at_risk = self.keeps_files && is_new && !is_packaged;
        let snapshot =
            is_at_risk.then(|| self.snapshot(file, &original, status)).flatten().map(Arc::new);
        if let (Some(snapshot), Contents::Open(held)) = (&snapshot, &mut *file.contents()) {
            *held = Arc::clone(snapshot);
        }
        let id = *file.id.get_or_init(|| {
            let hash = BuildId::identify(snapshot.as_ref().unwrap_or(&original)).ok();
            let is_sound = snapshot.is_some() || is_unchanged(&original, status);
            hash.filter(|_| is_sound).unwrap_or_else(unknown_id)
        });
        if !self.keeps_files || id == unknown_id() || (!file.has_own_id && is_cached(id)) {
            *file.contents() = Contents::Settled;
        }
    }

    pub(super) fn take_few_snapshots(&self) {
        self.snapshot_room.store(ALL_SNAPSHOTS_IF_ENDLESS, Ordering::Relaxed);
    }

    /// Closes `file`, which makes room for another snapshot if it had one.
    pub(super) fn close(&self, file: &MappedFile) {
        *file.contents() = Contents::Absent;
        let size = file.snapshot_size.swap(0, Ordering::Relaxed);
        self.snapshot_room.fetch_add(size, Ordering::Relaxed);
    }

    fn snapshot(&self, mapped: &MappedFile, file: &File, status: &Metadata) -> Option<File> {
        let size = Some(status.len()).filter(|&size| size <= LARGEST_SNAPSHOT)?;
        let take = |room: u64| room.checked_sub(size);
        self.snapshot_room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).ok()?;
        mapped.snapshot_size.fetch_add(size, Ordering::Relaxed);
        // Reading moves the position, which others who hold the file share.
        let source = File::open(super::locate::path_of(file)).ok()?;
        let mut copy = File::from(memfd_create("snapshot", MFdFlags::MFD_CLOEXEC).ok()?);
        let copied = io::copy(&mut source.take(size), &mut copy).ok()?;
        (copied == size && is_unchanged(file, status)).then_some(copy)
    }
}

fn is_unchanged(file: &File, before: &Metadata) -> bool {
    file.metadata().is_ok_and(|now| stamp(&now) == stamp(before))
}

/// What changes when a file is written.
fn stamp(status: &Metadata) -> (u64, i64, i64) {
    (status.len(), status.mtime(), status.mtime_nsec())
}
