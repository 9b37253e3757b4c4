//! `perf-cli lock`.

mod contention;
mod flags;
mod record;
mod scopes;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::bail;
use clap::{Args, Subcommand};

use self::flags::{CommonFlags, ContentionFlags};
use self::record::RecordFlags;
use crate::global_flags::GlobalFlags;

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
    /// Record the waits for the kernel's locks, or with --user for programs' own
    Record(Box<RecordFlags>),
    /// Rank the locks by the time waited for them, live or from a recording
    Contention(Box<ContentionFlags>),
    #[command(hide = true, alias = "info")]
    Report(Refused),
    #[command(hide = true)]
    Script(Refused),
}

/// A subcommand of `perf lock` that we lack.
#[derive(Debug, Args)]
struct Refused {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    _words: Vec<OsString>,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        match self.action {
            Action::Record(flags) => flags.run(&self.common, global),
            Action::Contention(mut flags) => {
                flags.common.add_earlier(self.common);
                flags.run(global)
            }
            Action::Report(_) => bail!(
                "perf-cli does not have `perf lock report` or `info`; `perf-cli lock contention` \
                 ranks the locks, with -l by address and with -t by thread"
            ),
            Action::Script(_) => {
                bail!(
                    "perf-cli does not have `perf lock script`; `perf-cli script` prints the events"
                )
            }
        }
    }
}
