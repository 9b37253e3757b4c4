//! `--debuginfod` and `--vmlinux`: what goes into the build-ID cache besides the sampled files.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use code_image::BuildId;
use symbolizer::{BuildIdCache, CacheKind, Debuginfod};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::recorded_builds;

#[derive(Debug, Args)]
#[command(next_help_heading = "Build-ID cache")]
pub(super) struct CachingFlags {
    /// At the end, fetch the sampled files' debug files from these servers, or those of DEBUGINFOD_URLS
    #[arg(long, value_name = "URLS", require_equals = true)]
    #[arg(conflicts_with_all = ["no_buildid", "no_buildid_cache", "switch_output", "switch_output_event", "overwrite", "timestamp_filename"])]
    debuginfod: Option<Option<String>>,
    /// Keep a copy of the running kernel's vmlinux, for source lines and annotate
    #[arg(long, value_name = "FILE", conflicts_with_all = ["no_buildid", "no_buildid_cache"])]
    vmlinux: Option<PathBuf>,
}

/// The downloads that wait for the recording to end.
pub(super) struct DebugFiles {
    servers: Debuginfod,
    cache: BuildIdCache,
}

impl CachingFlags {
    /// Does what can be done before the recording, so that a mistake costs none.
    pub(super) fn prepare(&self, global: &GlobalFlags) -> anyhow::Result<Option<DebugFiles>> {
        let cache = || {
            let dir = global.build_id_dir_or_default();
            dir.map(BuildIdCache::new).context("name the cache with --buildid-dir")
        };
        if let Some(file) = &self.vmlinux {
            keep_kernel(&cache()?, file)
                .with_context(|| format!("cannot use --vmlinux {}", file.display()))?;
        }
        let Some(urls) = &self.debuginfod else { return Ok(None) };
        Ok(Some(DebugFiles {
            servers: recorded_builds::servers(urls.as_deref())?,
            cache: cache()?,
        }))
    }
}

fn keep_kernel(cache: &BuildIdCache, file: &Path) -> anyhow::Result<()> {
    let id = BuildId::of_file(file)?.context("it has no build ID")?;
    ensure!(
        BuildId::of_running_kernel() == Some(id),
        "it is not the running kernel, whose build ID `perf-cli buildid-list -k` gives"
    );
    if !cache.has_copy(id, file.metadata()?.len()) {
        cache.store_file(&file.canonicalize()?, id, CacheKind::Elf, file)?;
    }
    Ok(())
}

impl DebugFiles {
    pub(super) fn fetch(&self, recording: &Path) -> anyhow::Result<()> {
        let mut builds = recorded_builds::sampled(&InputFlags::new(recording, false))?;
        builds.retain(|(id, _)| self.cache.find(*id, CacheKind::Debug).is_none());
        Ok(self.servers.fill(&self.cache, CacheKind::Debug, &builds)?)
    }
}
