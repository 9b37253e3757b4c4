//! `perf-cli buildid-cache`.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use clap::{ArgGroup, Args};
use code_image::BuildId;
use perf_session::printable;
use symbolizer::{BuildIdCache, CacheEntry, CacheKind};

use crate::global_flags::GlobalFlags;
use crate::messages;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("action").required(true).multiple(true))]
pub(crate) struct Flags {
    /// List each build ID with its file's name
    #[arg(short, long, group = "action")]
    list: bool,
    /// Copy programs, libraries or debug files into the cache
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
                add(&cache, file, replaces)
                    .with_context(|| format!("cannot add {}", file.display()))?;
            }
        }
        for file in &self.remove {
            let id = file.to_str().filter(|_| !file.exists()).and_then(BuildId::from_hex);
            let id = id.map_or_else(|| identify(file), Ok).with_context(|| {
                format!("cannot read {}, so remove it by name with --purge", file.display())
            })?;
            let count = remove(&cache, |entry| entry.build_id.matches(&id))?;
            ensure!(count > 0, "this build of {} is not in the cache", file.display());
        }
        for file in &self.purge {
            let names = [Ok(file.clone()), std::path::absolute(file), file.canonicalize()];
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
        if self.list {
            let mut out = io::stdout().lock();
            for CacheEntry { build_id, name, .. } in entries(&cache)? {
                let name = printable(name.as_os_str().as_bytes());
                out.write_all(&[format!("{build_id} ").as_bytes(), &name, b"\n"].concat())?;
            }
        }
        Ok(())
    }
}

fn add(cache: &BuildIdCache, file: &Path, replaces: bool) -> anyhow::Result<()> {
    let (id, name) = (identify(file)?, file.canonicalize()?);
    let is_debug_file = code_image::Image::open(file)?.is_debug_only();
    let kind = if is_debug_file { CacheKind::Debug } else { CacheKind::Elf };
    if replaces || is_debug_file || !cache.has_copy(id, file.metadata()?.len()) {
        (cache.store_file(&name, id, kind, file))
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
