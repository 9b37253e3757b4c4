//! `perf-cli trace`.

use std::process::ExitCode;

use clap::Args;

use crate::global_flags::GlobalFlags;

#[derive(Debug, Args)]
pub(crate) struct Flags {}

impl Flags {
    pub(crate) fn run(self, _global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        anyhow::bail!("perf-cli does not have `perf trace` yet")
    }
}
