//! Holds mapped files open, one descriptor for each build however often it is mapped.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use code_image::{BuildId, Image};
use nix::sys::resource::{Resource, getrlimit};
use perfdata_format::{FileIdentity, JitRole, Mmap};
use symbolizer::{BuildIdCache, HeldFiles};

use super::background::Background;
use super::file::{Contents, MappedFile, VDSO, unknown_id};
use super::locate::Locator;
use super::prepare::Preparer;
use crate::{Clock, Plan};

const MOST_OPEN_FILES: u64 = 8192;
/// A file is held a moment before its mapping reaches an interval, which is read after the next sweep.
const SWEEPS_KEPT: u64 = 2;

/// Nanoseconds on the clock that files are stamped with.
type WallTime = i128;

#[derive(Debug)]
pub(crate) struct Holder {
    locator: Locator,
    preparer: Arc<Preparer>,
    clock: Option<Clock>,
    open_limit: usize,
    vdso: OnceLock<Option<Arc<MappedFile>>>,
    /// How often unused files have been closed.
    sweeps: AtomicU64,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    by_id: HashMap<BuildId, Arc<MappedFile>>,
    /// The files that the kernel gave no ID, by device and inode. The newest version comes last.
    by_inode: HashMap<(u32, u32, u64), Vec<Version>>,
    /// Those of them that were missed, by inode.
    gone: HashMap<u64, Arc<MappedFile>>,
    /// Those that may be open, oldest first.
    opened: VecDeque<Arc<MappedFile>>,
    background: Background,
}

/// What an inode held for a time. It can be overwritten, or freed and used again.
#[derive(Debug)]
struct Version {
    during: RangeInclusive<WallTime>,
    file: Arc<MappedFile>,
}

impl Holder {
    pub(super) fn new(plan: &Plan, cache: Option<BuildIdCache>, unwinds: bool) -> Self {
        let locator = Locator::new(&plan.options.target);
        Self {
            locator,
            preparer: Arc::new(Preparer::new(cache, unwinds)),
            clock: plan.clock,
            open_limit: spare_descriptors(),
            vdso: OnceLock::new(),
            sweeps: AtomicU64::new(0),
            state: Mutex::default(),
        }
    }

    /// The file that was mapped at `time`, or that is mapped now. `None` if that needs no name or
    /// no keeping.
    pub(super) fn hold(
        &self,
        mmap: &Mmap<'_>,
        time: Option<u64>,
        parent: Option<i32>,
    ) -> Option<Arc<MappedFile>> {
        let file = self.find_or_open(mmap, time, parent)?;
        file.last_used.store(self.sweeps.load(Ordering::Relaxed), Ordering::Relaxed);
        Some(file)
    }

    pub(super) fn take_few_snapshots(&self) {
        self.preparer.take_few_snapshots();
    }

    /// Forgets the files that have been neither `in_use` nor newly mapped for a few calls. An open
    /// file would keep its space after it is removed, and its file system from being unmounted.
    pub(crate) fn close_unused(&self, in_use: &foldhash::HashSet<BuildId>) {
        let sweeps = self.sweeps.fetch_add(1, Ordering::Relaxed) + 1;
        let is_kept = |file: &Arc<MappedFile>| {
            if file.known_id().is_none_or(|id| id != unknown_id() && in_use.contains(&id)) {
                file.last_used.store(sweeps, Ordering::Relaxed);
            }
            file.last_used.load(Ordering::Relaxed) + SWEEPS_KEPT >= sweeps
        };
        let mut state = self.state();
        state
            .opened
            .iter()
            .filter(|file| !is_kept(file))
            .for_each(|file| self.preparer.close(file));
        state.opened.retain(|file| !file.is_absent());
        state.by_id.retain(|_, file| is_kept(file));
        state.gone.retain(|_, file| is_kept(file));
        state.by_inode.retain(|_, versions| {
            versions.retain(|version| is_kept(&version.file));
            !versions.is_empty()
        });
    }

    fn find_or_open(
        &self,
        mmap: &Mmap<'_>,
        time: Option<u64>,
        parent: Option<i32>,
    ) -> Option<Arc<MappedFile>> {
        // A 32-bit process has another vDSO than ours.
        if mmap.filename == VDSO.as_bytes() && mmap.addr > u32::MAX.into() {
            return self.vdso.get_or_init(vdso).clone();
        }
        let role = JitRole::of_mapping(mmap);
        if !mmap.filename.starts_with(b"/") || role.is_some_and(|role| role != JitRole::Memfd) {
            return None;
        }
        match mmap.identity? {
            FileIdentity::BuildId(id) if self.preparer.keeps_files => {
                Some(self.hold_build(mmap, BuildId::new(id)?, parent))
            }
            FileIdentity::Inode { major, minor, inode: inode @ 1.., .. } => {
                match self.hold_inode(mmap, (major, minor, inode), time, parent) {
                    Ok(file) => file,
                    // It may be JIT code, which an ID would hide.
                    Err(Gone) if role.is_some() => None,
                    Err(Gone) => {
                        let new = || Arc::new(MappedFile::new(name_of(mmap), Some(unknown_id())));
                        Some(Arc::clone(self.state().gone.entry(inode).or_insert_with(new)))
                    }
                }
            }
            _ => None,
        }
    }

    fn hold_build(&self, mmap: &Mmap<'_>, id: BuildId, parent: Option<i32>) -> Arc<MappedFile> {
        let mut state = self.state();
        let file = state.build(mmap, id);
        if file.is_absent()
            && let Some(found) = self.locator.open(mmap, parent)
        {
            self.keep(&mut state, &file, found, true);
        }
        file
    }

    fn hold_inode(
        &self,
        mmap: &Mmap<'_>,
        key: (u32, u32, u64),
        time: Option<u64>,
        parent: Option<i32>,
    ) -> Result<Option<Arc<MappedFile>>, Gone> {
        let mut state = self.state();
        let age = time
            .zip(self.clock)
            .map_or(0, |(time, clock)| WallTime::from(clock.now()) - WallTime::from(time));
        let present = WallTime::from(Clock::REALTIME.now());
        let mapped = present - age.max(0);
        let versions = state.by_inode.get(&key).map_or(&[][..], Vec::as_slice);
        if let Some(version) =
            versions.iter().rev().find(|version| version.during.contains(&mapped))
        {
            return Ok(Some(Arc::clone(&version.file)));
        }

        let (opened, status) = self.locator.open(mmap, parent).ok_or(Gone)?;
        let Ok(own_id) = BuildId::of_open_file(&opened) else { return Ok(None) };
        let since = unchanged_since(&status, mapped, time.is_none()).ok_or(Gone)?;
        let latest = versions.last().filter(|version| *version.during.start() == since);
        let (file, is_known) = match (latest, own_id) {
            (Some(version), _) => (Arc::clone(&version.file), true),
            (None, Some(id)) => (state.build(mmap, id), false),
            (None, None) => (Arc::new(MappedFile::new(name_of(mmap), None)), false),
        };
        let versions = state.by_inode.entry(key).or_default();
        versions.pop_if(|_| is_known);
        versions.push(Version { during: since..=present, file: Arc::clone(&file) });
        if file.is_absent() {
            self.keep(&mut state, &file, (opened, status), time.is_some());
        }
        Ok(Some(file))
    }

    /// The oldest files make room if need be. Their paths may still lead to them.
    fn keep(
        &self,
        state: &mut State,
        file: &Arc<MappedFile>,
        (opened, status): (File, Metadata),
        is_new: bool,
    ) {
        if state.opened.len() >= self.open_limit {
            state.opened.retain(|file| file.open_file().is_some());
            let excess = state.opened.len().saturating_sub(self.open_limit * 3 / 4);
            state.opened.drain(..excess).for_each(|file| self.preparer.close(&file));
        }
        *file.contents() = Contents::Open(Arc::new(opened));
        file.last_used.store(self.sweeps.load(Ordering::Relaxed), Ordering::Relaxed);
        file.is_touched.store(false, Ordering::Relaxed);
        state.opened.push_back(Arc::clone(file));
        let (preparer, file) = (Arc::clone(&self.preparer), Arc::clone(file));
        state.background.run(move || preparer.prepare(&file, &status, is_new));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The mapped file cannot be had any more.
struct Gone;

impl State {
    fn build(&mut self, mmap: &Mmap<'_>, id: BuildId) -> Arc<MappedFile> {
        let new = || Arc::new(MappedFile::new(name_of(mmap), Some(id)));
        Arc::clone(self.by_id.entry(id).or_insert_with(new))
    }
}

impl HeldFiles for Holder {
    fn find(&self, build_id: BuildId) -> Option<Arc<File>> {
        let state = self.state();
        let mut files = state.opened.iter().filter(|file| file.known_id() == Some(build_id));
        files.find_map(|file| file.open_file())
    }
}

/// Since when a file has had its present contents, if it had them when it was `mapped`.
fn unchanged_since(status: &Metadata, mapped: WallTime, is_mapped_now: bool) -> Option<WallTime> {
    let changed = nanoseconds(status.ctime(), status.ctime_nsec());
    let written = nanoseconds(status.mtime(), status.mtime_nsec());
    // `cp -p` sets the time of writing back, so it counts only where a deletion hides the other.
    let since = if status.nlink() == 0 { written } else { changed };
    (since <= mapped || is_mapped_now).then_some(since)
}

fn name_of(mmap: &Mmap<'_>) -> PathBuf {
    OsStr::from_bytes(mmap.filename.strip_suffix(b" (deleted)").unwrap_or(mmap.filename)).into()
}

fn vdso() -> Option<Arc<MappedFile>> {
    let id = Image::from_bytes(symbolizer::running_vdso().ok()?).ok()?.build_id()?;
    Some(Arc::new(MappedFile::new(VDSO.into(), Some(id))))
}

/// How many files may be open: half of the descriptors that are left.
fn spare_descriptors() -> usize {
    let used = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    let limit = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
    (limit.saturating_sub(used as u64) / 2).clamp(1, MOST_OPEN_FILES) as usize
}

fn nanoseconds(seconds: i64, rest: impl Into<WallTime>) -> WallTime {
    WallTime::from(seconds) * 1_000_000_000 + rest.into()
}
