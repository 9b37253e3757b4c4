//! `perf-cli stat`.

mod cgroups;
mod count;
mod flags;
mod metric_flags;
mod output_flags;
mod report;

use std::process::ExitCode;

use clap::{Args, Subcommand};

use self::flags::CountFlags;
use crate::messages;

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub(crate) struct Flags {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    counting: CountFlags,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Count, and keep the counts in perf.data too
    Record(Box<CountFlags>),
    /// Show the counts of such a file
    Report(Box<report::Flags>),
}

impl Flags {
    /// Its errors are worded as the recorder's are.
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let flags = match &self.action {
            Some(Action::Report(report)) => return report.run().map(|()| ExitCode::SUCCESS),
            Some(Action::Record(flags)) => flags,
            None => &self.counting,
        };
        messages::set_verbosity(flags.verbose, flags.output.quiet);
        let outcome = if self.action.is_some() { flags.record() } else { flags.count() };
        let outcome = outcome.map_err(|error| match error.downcast::<event_targets::Error>() {
            Ok(error) => perf_record::Error::from(error).into(),
            Err(error) => error,
        });
        Ok(outcome?.pass_on())
    }
}
