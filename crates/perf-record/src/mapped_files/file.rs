//! One build of one mapped file.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use code_image::BuildId;

pub(super) const VDSO: &str = "[vdso]";

#[derive(Debug, Default)]
pub(crate) struct MappedFile {
    /// Its path in the first process that mapped it.
    pub(super) name: PathBuf,
    /// Whether its ID is one that it holds itself, and so one that perf can check.
    pub(crate) has_own_id: bool,
    /// Set late if it is a hash.
    pub(super) id: OnceLock<BuildId>,
    /// Whether the copier has had it since it was last opened.
    pub(super) is_touched: AtomicBool,
    pub(super) untouched_mappings: AtomicU32,
    /// The holder's [`sweeps`](super::Holder::close_unused) when it was last mapped, or found in use.
    pub(super) last_used: AtomicU64,
    /// What its snapshot has taken of the room for those.
    pub(super) snapshot_size: AtomicU64,
    contents: Mutex<Contents>,
}

#[derive(Debug, Default)]
pub(super) enum Contents {
    /// It was not found, or made room for others.
    #[default]
    Absent,
    /// The file itself, or a snapshot.
    Open(Arc<File>),
    /// It is in the cache, or of no further use.
    Settled,
}

impl MappedFile {
    pub(super) fn new(name: PathBuf, own_id: Option<BuildId>) -> Self {
        let id = own_id.map(OnceLock::from).unwrap_or_default();
        let has_own_id = own_id.is_some_and(|id| id != unknown_id());
        Self { name, has_own_id, id, ..Self::default() }
    }

    /// Its ID, once any hashing is done.
    pub(crate) fn id(&self) -> &BuildId {
        self.id.wait()
    }

    pub(super) fn known_id(&self) -> Option<BuildId> {
        self.id.get().copied()
    }

    pub(super) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn open_file(&self) -> Option<Arc<File>> {
        match &*self.contents() {
            Contents::Open(file) => Some(Arc::clone(file)),
            _ => None,
        }
    }

    pub(super) fn is_absent(&self) -> bool {
        matches!(*self.contents(), Contents::Absent)
    }
}

/// The ID of a file that went before it could be hashed. It matches nothing, so that no reader
/// trusts what took its place.
pub(super) fn unknown_id() -> BuildId {
    BuildId::new(&[0xff; 20]).expect("an ID may have 20 bytes")
}
