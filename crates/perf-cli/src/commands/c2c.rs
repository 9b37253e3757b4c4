//! `perf-cli c2c`.

mod record;
mod report;

use std::process::ExitCode;

use clap::{ArgAction, Args, Subcommand};

use crate::global_flags::GlobalFlags;
use crate::passed_on::RunSubcommand;

#[derive(Debug, Args)]
#[command(infer_subcommands = true)]
pub(crate) struct Flags {
    /// Say more about what is done
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Sample loads and stores, with all that the report needs
    Record(Box<record::Flags>),
    /// Rank the contended cache lines, and show who uses which part of each
    Report(Box<report::Flags>),
}

impl Flags {
    pub(crate) fn run(
        self,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        match self.action {
            Action::Record(flags) => flags.run(self.verbose, global, run_subcommand),
            Action::Report(flags) => flags.run(self.verbose, global).map(|()| ExitCode::SUCCESS),
        }
    }
}
