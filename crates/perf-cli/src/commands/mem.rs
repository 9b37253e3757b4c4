//! `perf-cli mem`.

mod common_flags;
mod record;
mod report;
pub(super) mod sampling;

use std::process::ExitCode;

use clap::{Args, Subcommand};

use self::common_flags::CommonFlags;
use crate::global_flags::GlobalFlags;
use crate::passed_on::RunSubcommand;

#[derive(Debug, Args)]
#[command(infer_subcommands = true)]
pub(crate) struct Flags {
    #[command(flatten)]
    common: CommonFlags,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Sample loads and stores, with their addresses, latencies and data sources
    Record(Box<record::Flags>),
    /// Show where the sampled accesses went, weighed by their latency
    Report(Box<report::Flags>),
}

impl Flags {
    pub(crate) fn run(
        self,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        match self.action {
            Action::Record(flags) => flags.run(self.common, global, run_subcommand),
            Action::Report(flags) => flags.run(self.common, global, run_subcommand),
        }
    }
}
