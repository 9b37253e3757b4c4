//! Fills the build-ID cache while the recording runs, so that a killed one has its files too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, mem};

use code_image::BuildId;
use event_spec::Event;
use perfdata_format::AttrFlags;
use symbolizer::{BuildIdCache, CacheKind};

use super::background::Background;
use super::file::{Contents, MappedFile, VDSO, unknown_id};
use super::locate::path_of;
use crate::{Plan, existing};

const KERNEL: &str = "[kernel.kallsyms]";

#[derive(Debug)]
pub(crate) struct Copier {
    cache: BuildIdCache,
    background: Background,
    has_kernel: bool,
    failures: Arc<Mutex<BTreeMap<PathBuf, io::Error>>>,
}

impl Copier {
    /// `None` without a cache. The kernel takes longer to list its symbols than a short recording
    /// lasts, so that begins now if it is sure to be sampled.
    pub(crate) fn start(plan: &Plan) -> Option<Self> {
        let cache = BuildIdCache::new(plan.options.build_id_dir.as_ref()?);
        let (background, failures) = Default::default();
        let mut copier = Self { cache, background, has_kernel: false, failures };
        let sees_kernel = |event: &Event| !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL);
        let mut sampled = plan.events().filter(|event| event.attr.flags.contains(AttrFlags::FREQ));
        if plan.placed.host.privileged && !plan.options.no_build_ids && sampled.any(sees_kernel) {
            copier.copy_kernel_symbols();
        }
        Some(copier)
    }

    pub(super) fn cache(&self) -> &BuildIdCache {
        &self.cache
    }

    pub(super) fn copy(&mut self, file: Arc<MappedFile>) {
        self.run(file.name.clone(), move |cache| copy(cache, &file));
    }

    pub(super) fn copy_kernel_symbols(&mut self) {
        if !mem::replace(&mut self.has_kernel, true) {
            self.run(KERNEL.into(), copy_kernel_symbols);
        }
    }

    /// Waits for the copies, and warns once of all that failed.
    pub(super) fn finish(self) {
        drop(self.background);
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((name, error)) = failures.first_key_value() else { return };
        let others = match failures.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        let remedy = match error.kind() {
            io::ErrorKind::InvalidData => "add its build with `perf-cli buildid-cache --add`",
            _ => "choose another cache with --buildid-dir, or none with -N",
        };
        log::warn!(
            "cannot copy {}{others} into {}: {error}; for names that outlast it, {remedy}",
            name.display(),
            self.cache.dir().display()
        );
    }

    fn run(
        &mut self,
        name: PathBuf,
        job: impl FnOnce(&BuildIdCache) -> io::Result<()> + Send + 'static,
    ) {
        let (cache, failures) = (self.cache.clone(), Arc::clone(&self.failures));
        self.background.run(move || {
            let result = job(&cache);
            let mut failures = failures.lock().unwrap_or_else(PoisonError::into_inner);
            match result {
                Ok(()) => failures.remove(&name),
                Err(error) => failures.insert(name, error),
            };
        });
    }
}

fn copy(cache: &BuildIdCache, file: &MappedFile) -> io::Result<()> {
    let id = *file.id();
    if file.name == Path::new(VDSO) {
        return store_once(cache, id, CacheKind::Vdso, || {
            let Ok(image) = symbolizer::running_vdso() else { return Ok(()) };
            cache.store_bytes(VDSO.as_ref(), id, CacheKind::Vdso, &image)
        });
    }
    let held = file.open_file();
    let size =
        held.as_ref().map_or(Ok(0), |held| held.metadata().map(|metadata| metadata.len()))?;
    let at_path = || code_image::open_regular_file(&file.name).ok();
    let is_at_path =
        || at_path().is_some_and(|file| BuildId::identify(&file).is_ok_and(|found| found == id));
    if cache.has_copy(id, size) {
        // The cache may be another user's.
        cache.renew(id).ok();
    } else if let Some(held) = &held {
        cache.store_file(&file.name, id, CacheKind::Elf, &path_of(held))?;
    } else if id != unknown_id() && is_at_path() {
        cache.store_file(&file.name, id, CacheKind::Elf, &file.name)?;
    } else {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it was out of reach, or gone"));
    }
    *file.contents() = Contents::Settled;
    Ok(())
}

fn copy_kernel_symbols(cache: &BuildIdCache) -> io::Result<()> {
    let Some(id) = BuildId::of_running_kernel() else { return Ok(()) };
    store_once(cache, id, CacheKind::Kallsyms, || {
        if !existing::kernel_is_visible() {
            return Ok(());
        }
        cache.store_file(KERNEL.as_ref(), id, CacheKind::Kallsyms, "/proc/kallsyms".as_ref())
    })
}

fn store_once(
    cache: &BuildIdCache,
    id: BuildId,
    kind: CacheKind,
    store: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    if cache.find(id, kind).is_some() {
        cache.renew(id).ok();
        return Ok(());
    }
    store()
}
