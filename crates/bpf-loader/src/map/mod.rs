//! Maps in the kernel.

mod creation;
mod global;
mod plan;
mod stacks;
mod table;

use std::collections::HashSet;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use bpf_metadata::types::Layout;

use crate::sys::{self, Batch, MapHandle};
use crate::{Error, MapInfo, Result};
pub(crate) use creation::{Surroundings, online_cpus};
pub use global::Global;
pub(crate) use plan::{MAPPABLE, MapOrigin, MapPlan};
pub use stacks::{StackFrame, StackTraces};
pub use table::Table;

/// A map in the kernel. Its clones are the same map, which lasts while any of them does.
///
/// Here keys and values are bytes in this machine's order. A per-CPU map's value is that of each
/// possible CPU in turn, each padded to a multiple of eight bytes. [`typed`](Self::typed) and
/// [`per_cpu`](Self::per_cpu) give them types.
#[derive(Clone, Debug)]
pub struct Map {
    info: MapInfo,
    shared: Arc<Shared>,
    pub(crate) description: Arc<Description>,
}

/// What is one for all the objects that use a map.
#[derive(Debug)]
struct Shared {
    handle: MapHandle,
    /// How many readers or writers of messages it has.
    ends: AtomicUsize,
    /// Whether the caller has set an entry. A perf event array then holds events of the caller's.
    is_written: AtomicBool,
}

/// What an object says about a map.
#[derive(Debug)]
pub(crate) struct Description {
    pub(crate) key: Layout,
    pub(crate) value: Layout,
    pub(crate) holds_globals: bool,
    pub(crate) is_constant: bool,
    pub(crate) has_build_ids: bool,
    /// For a perf event array, the least size of each CPU's buffer.
    pub(crate) buffer_size: usize,
}

impl Map {
    /// Its name, type and sizes, as created.
    pub fn info(&self) -> &MapInfo {
        &self.info
    }

    /// The value under a key, if there is one.
    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.check("key", self.info.key_size as usize, key)?;
        self.handle().lookup(key).map_err(|cause| self.failed("read", cause))
    }

    /// Adds or replaces an entry. In a map of maps or programs, the value is a descriptor's number.
    pub fn set(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.shared.is_written.store(true, Ordering::Relaxed);
        self.put(key, value)
    }

    /// As [`set`](Self::set), for this crate's own entries.
    pub(crate) fn put(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.check("key", self.info.key_size as usize, key)?;
        self.check("value", self.handle().value_size(), value)?;
        self.handle().update(key, value).map_err(|cause| self.failed("write to", cause))
    }

    /// Removes an entry, and says whether it was there.
    pub fn remove(&self, key: &[u8]) -> Result<bool> {
        self.check("key", self.info.key_size as usize, key)?;
        self.handle().delete(key).map_err(|cause| self.failed("remove from", cause))
    }

    /// Every key with its value. Entries that programs add or remove meanwhile may be left out.
    pub fn entries(&self) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        self.read_all(false, |key, value| Some((key.to_vec(), value.to_vec())))
    }

    /// Keeps it in the kernel under a path in a bpffs, until that is removed.
    pub fn pin(&self, path: impl AsRef<Path>) -> Result<()> {
        pin(self.as_fd(), path.as_ref())
    }

    /// How its keys and its values are laid out, or a section's variables.
    #[doc(hidden)]
    pub fn layouts(&self) -> (&Layout, &Layout) {
        (&self.description.key, &self.description.value)
    }

    /// Whether it is a section of variables that programs can change.
    #[doc(hidden)]
    pub fn holds_variables(&self) -> bool {
        self.description.holds_globals && !self.description.is_constant
    }

    /// Whether it is a section of constants.
    #[doc(hidden)]
    pub fn holds_constants(&self) -> bool {
        self.description.is_constant
    }

    fn read_all<T>(
        &self,
        deletes: bool,
        entry: impl Fn(&[u8], &[u8]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let (key_size, value_size) = (self.info.key_size as usize, self.handle().value_size());
        let mut all = Batch::default();
        let read = match self.handle().read_all(deletes, &mut all) {
            Err(error) if lacks_command(&error) && all.count == 0 => {
                all = Batch::default();
                self.read_one_by_one(deletes, &mut all)
            }
            read => read,
        };
        read.map_err(|cause| self.failed("list", cause))?;
        let key = |index: usize| &all.keys[index * key_size..][..key_size];
        let value = |index: usize| &all.values[index * value_size..][..value_size];
        Ok((0..all.count).filter_map(|index| entry(key(index), value(index))).collect())
    }

    /// Batches came with Linux 5.6, and only for some kinds of map.
    fn read_one_by_one(&self, deletes: bool, all: &mut Batch) -> io::Result<()> {
        let (handle, mut seen, mut keys) = (self.handle(), HashSet::new(), Vec::new());
        let mut last = None;
        while let Some(key) = handle.next_key(last.as_deref())? {
            // The kernel starts again when the last key has been removed.
            if seen.insert(key.clone()) {
                keys.push(key.clone());
            }
            last = Some(key);
        }
        for key in keys {
            let Some(value) = handle.lookup(&key)? else { continue };
            if deletes {
                handle.delete(&key)?;
            }
            all.count += 1;
            all.keys.extend(key);
            all.values.extend(value);
        }
        Ok(())
    }

    /// Takes the end of a ring buffer that has room for one user, or one of a perf event array's.
    pub(crate) fn claim_end(&self) -> Result<End> {
        let had_end = self.shared.ends.fetch_add(1, Ordering::AcqRel) > 0;
        let end = End(Arc::clone(&self.shared));
        if had_end && self.info.kind.is_ring() {
            return Err(Error::RingInUse { map: self.info.name.clone() });
        }
        Ok(end)
    }

    pub(crate) fn is_written(&self) -> bool {
        self.shared.is_written.load(Ordering::Relaxed)
    }

    pub(crate) fn has_end(&self) -> bool {
        self.shared.ends.load(Ordering::Acquire) > 0
    }

    pub(crate) fn require_kind(&self, is_right: bool, wanted: &'static str) -> Result<()> {
        let MapInfo { name, kind, .. } = &self.info;
        if is_right {
            Ok(())
        } else {
            Err(Error::WrongMapKind { map: name.clone(), kind: *kind, wanted })
        }
    }

    fn handle(&self) -> &MapHandle {
        &self.shared.handle
    }

    fn check(&self, part: &str, expected: usize, bytes: &[u8]) -> Result<()> {
        if bytes.len() == expected {
            return Ok(());
        }
        Err(Error::WrongSize { what: self.part(part), expected, given: bytes.len() })
    }

    fn part(&self, part: &str) -> String {
        format!("a {part} of the map {:?}", self.info.name)
    }

    pub(crate) fn failed(&self, verb: &str, cause: io::Error) -> Error {
        Error::kernel(format!("{verb} the map {:?}", self.info.name), cause)
    }
}

impl AsFd for Map {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle().fd.as_fd()
    }
}

/// Counts as a reader or writer of a map's messages, and keeps the map open.
#[derive(Debug)]
pub(crate) struct End(Arc<Shared>);

impl Drop for End {
    fn drop(&mut self) {
        self.0.ends.fetch_sub(1, Ordering::AcqRel);
    }
}

fn lacks_command(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EINVAL | libc::EOPNOTSUPP | crate::error::NOT_SUPPORTED)
    )
}

/// For maps, programs and links alike.
pub(crate) fn pin(pinned: BorrowedFd<'_>, path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    if folder.exists() && !creation::is_in_bpffs(folder) {
        return Err(Error::NotBpffs { folder: folder.to_owned() });
    }
    sys::pin(pinned, path).map_err(|cause| Error::kernel(format!("pin at {path:?}"), cause))
}
