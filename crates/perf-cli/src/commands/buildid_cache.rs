//! `perf-cli buildid-cache`.

mod kernel_code;

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use clap::{ArgGroup, Args};
use code_image::{BuildId, Root};
use perf_session::printable;
use symbolizer::{BuildIdCache, CacheEntry, CacheKind};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::{messages, recorded_builds};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("action").required(true).multiple(true))]
pub(crate) struct Flags {
    /// List each build ID with its file's name
    #[arg(short, long, group = "action")]
    list: bool,
    /// Copy programs, libraries or debug files into the cache, or all that a recording sampled
    #[arg(short, long, group = "action", value_name = "FILE,...", value_delimiter = ',')]
    add: Vec<PathBuf>,
    /// Copy files in place of any copies of the same builds
    #[arg(short, long, group = "action", value_name = "FILE,...", value_delimiter = ',')]
    update: Vec<PathBuf>,
    /// Remove the builds that these files are now, or that have these IDs
    #[arg(short, long, group = "action", value_name = "FILE,...", value_delimiter = ',')]
    remove: Vec<PathBuf>,
    /// Remove every build that was stored under these names
    #[arg(short, long, group = "action", value_name = "FILE,...", value_delimiter = ',')]
    purge: Vec<PathBuf>,
    /// Remove every build
    #[arg(short = 'P', long, group = "action")]
    purge_all: bool,
    /// Remove the builds that were last added or recorded more than DAYS ago
    #[arg(long, group = "action", value_name = "DAYS")]
    prune: Option<u16>,
    /// List the builds that this recording sampled and the cache lacks
    #[arg(short = 'M', long, group = "action", value_name = "FILE")]
    missing: Option<PathBuf>,
    /// Copy the running kernel's code from /proc/kcore, for perf's annotate
    #[arg(short, long, group = "action", value_name = "FILE")]
    kcore: Option<PathBuf>,
    /// Find the programs and libraries in this process's mount namespace
    #[arg(long, value_name = "PID")]
    target_ns: Option<u32>,
    /// For a recording of --add, fetch what is no longer here from these servers, or those of DEBUGINFOD_URLS
    #[arg(long, value_name = "URLS", require_equals = true, requires = "add")]
    debuginfod: Option<Option<String>>,
    /// Read a recording that belongs to another user, and copy a kernel's code that is there already
    #[arg(short, long)]
    force: bool,
    /// Say what is added and removed
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        messages::set_verbosity(self.verbose, false);
        let dir = global.build_id_dir_or_default();
        let cache = BuildIdCache::new(dir.context("name the cache with --buildid-dir")?);
        for (files, replaces) in [(&self.add, false), (&self.update, true)] {
            for file in files {
                let added = if is_recording(file) {
                    self.add_recording(&cache, file)
                } else {
                    self.locate(file).and_then(|(name, found)| add(&cache, &name, &found, replaces))
                };
                added.with_context(|| format!("cannot add {}", file.display()))?;
            }
        }
        for file in &self.remove {
            let id = file.to_str().filter(|_| !file.exists()).and_then(BuildId::from_hex);
            let id = id.map_or_else(|| identify(&self.locate(file)?.1), Ok).with_context(|| {
                format!("cannot read {}, so remove it by name with --purge", file.display())
            })?;
            let count = remove(&cache, |entry| entry.build_id.matches(&id))?;
            ensure!(count > 0, "this build of {} is not in the cache", file.display());
        }
        for file in &self.purge {
            let names = [
                Ok(file.clone()),
                std::path::absolute(file).map_err(Into::into),
                self.locate(file).map(|(name, _)| name),
            ];
            let count =
                remove(&cache, |entry| names.iter().flatten().any(|name| *name == entry.name))?;
            ensure!(count > 0, "no build of {} is in the cache", file.display());
        }
        let now = SystemTime::now();
        let limit = self.prune.map(|days| now - DAY * days.into());
        if self.purge_all || limit.is_some() {
            remove(&cache, |entry| self.purge_all || Some(entry.last_recorded) < limit)?;
            cache.remove_partial_copies(now - DAY)?;
        }
        if let Some(file) = &self.kcore {
            kernel_code::add(&cache, file, self.force)?;
        }
        if let Some(recording) = &self.missing {
            print(self.missing_builds(&cache, recording)?)?;
        }
        if self.list {
            print(entries(&cache)?.into_iter().map(|entry| (entry.build_id, entry.name)))?;
        }
        Ok(())
    }

    /// The name that a recording has for a file, and the path by which we reach it.
    fn locate(&self, file: &Path) -> anyhow::Result<(PathBuf, PathBuf)> {
        let Some(pid) = self.target_ns else { return Ok((file.canonicalize()?, file.to_owned())) };
        let name = probe_resolver::path_in_namespace(pid, file)?;
        let found = Root::Tree(format!("/proc/{pid}/root").into()).locate(&name);
        Ok((name, found))
    }

    fn missing_builds(
        &self,
        cache: &BuildIdCache,
        recording: &Path,
    ) -> anyhow::Result<Vec<(BuildId, PathBuf)>> {
        let mut builds = recorded_builds::sampled(&InputFlags::new(recording, self.force))?;
        let kinds = [CacheKind::Elf, CacheKind::Vdso, CacheKind::Kallsyms];
        builds.retain(|(id, _)| kinds.iter().all(|&kind| cache.find(*id, kind).is_none()));
        Ok(builds)
    }

    fn add_recording(&self, cache: &BuildIdCache, recording: &Path) -> anyhow::Result<()> {
        let servers =
            self.debuginfod.as_ref().map(|urls| recorded_builds::servers(urls.as_deref()));
        let servers = servers.transpose()?;
        let mut absent = Vec::new();
        for (id, name) in self.missing_builds(cache, recording)? {
            let is_that_build =
                |found: &PathBuf| identify(found).is_ok_and(|found| found.matches(&id));
            match self.locate(&name).ok().map(|(_, found)| found).filter(is_that_build) {
                Some(found) => add(cache, &name, &found, false)?,
                None if name.is_absolute() => absent.push((id, name)),
                None => add_running(cache, id, &name)?,
            }
        }
        servers.iter().try_for_each(|servers| servers.fill(cache, CacheKind::Elf, &absent))?;
        for (id, name) in absent.iter().filter(|(id, _)| cache.find(*id, CacheKind::Elf).is_none())
        {
            log::warn!("build {id} of {name:?} was not found; add a copy of it with --add");
        }
        Ok(())
    }
}

fn is_recording(file: &Path) -> bool {
    (file.is_file() || file.is_dir()) && perfdata_format::Reader::open(file).is_ok()
}

fn print(builds: impl IntoIterator<Item = (BuildId, PathBuf)>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for (id, name) in builds {
        let name = printable(name.as_os_str().as_bytes());
        out.write_all(&[format!("{id} ").as_bytes(), &name, b"\n"].concat())?;
    }
    Ok(())
}

/// Keeps the running kernel's symbols or its vDSO, if `id` is that of either.
fn add_running(cache: &BuildIdCache, id: BuildId, name: &Path) -> anyhow::Result<()> {
    let is_that_build = |vdso: &Vec<u8>| {
        code_image::Image::from_bytes(vdso.clone()).is_ok_and(|vdso| vdso.build_id() == Some(id))
    };
    if let Some(vdso) = symbolizer::running_vdso().ok().filter(is_that_build) {
        cache.store_bytes(name, id, CacheKind::Vdso, &vdso)?;
    } else if BuildId::of_running_kernel() == Some(id) && perf_record::kernel_regions().is_some() {
        cache.store_bytes(name, id, CacheKind::Kallsyms, &std::fs::read("/proc/kallsyms")?)?;
    }
    Ok(())
}

fn add(cache: &BuildIdCache, name: &Path, file: &Path, replaces: bool) -> anyhow::Result<()> {
    let id = identify(file)?;
    let is_debug_file = code_image::Image::open(file)?.is_debug_only();
    let kind = if is_debug_file { CacheKind::Debug } else { CacheKind::Elf };
    if replaces || is_debug_file || !cache.has_copy(id, file.metadata()?.len()) {
        (cache.store_file(name, id, kind, file))
            .with_context(|| format!("cannot copy it into {}", cache.dir().display()))?;
    }
    log::debug!("added {id} {}", name.display());
    Ok(cache.renew(id)?)
}

fn identify(file: &Path) -> anyhow::Result<BuildId> {
    Ok(BuildId::identify(&code_image::open_regular_file(file)?)?)
}

/// Gives the number of builds that were chosen.
fn remove(cache: &BuildIdCache, is_chosen: impl Fn(&CacheEntry) -> bool) -> anyhow::Result<usize> {
    let chosen: Vec<_> = entries(cache)?.into_iter().filter(is_chosen).collect();
    for CacheEntry { build_id, name, .. } in &chosen {
        cache.remove(*build_id).with_context(|| format!("cannot remove {}", name.display()))?;
        log::debug!("removed {build_id} {}", name.display());
    }
    Ok(chosen.len())
}

fn entries(cache: &BuildIdCache) -> anyhow::Result<Vec<CacheEntry>> {
    cache.entries().with_context(|| format!("cannot read {}", cache.dir().display()))
}
