//! `perf-cli lock`.

mod contention;
mod flags;
mod record;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use clap::{Args, Subcommand};
use perf_trace::lock::{LockError, LockScope};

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

/// A busy lock's threads would keep the recorder from the CPU for longer than its buffers last.
fn keep_up_with_busy_locks() {
    crate::sys::run_ahead_of_others();
}

fn scope(is_user: bool) -> LockScope {
    if is_user { LockScope::User } else { LockScope::Kernel }
}

/// Adds what to do about an error, or else uncovers the cause for which others know that.
fn with_remedy(error: LockError, scope: LockScope) -> anyhow::Error {
    let record = how_to_record(scope);
    match error {
        LockError::NotRecorded { recorded: Some(LockScope::User), .. } => {
            anyhow!("{error}, but those of programs' own locks. Add --user")
        }
        LockError::NotRecorded { recorded: Some(LockScope::Kernel), .. } => {
            anyhow!(
                "{error}, but those of the kernel's locks. Leave out --user to see these. {record}"
            )
        }
        LockError::NotRecorded { .. } | LockError::Unpairable { .. } => {
            anyhow!("{error}. {record}")
        }
        LockError::Record(error) => error.into(),
        LockError::Read(error) => error.into(),
        error => error.into(),
    }
}

fn how_to_record(scope: LockScope) -> String {
    let user = if scope == LockScope::User { " --user" } else { "" };
    format!(
        "Record with `perf-cli lock record{user} -- COMMAND`, or look at a program as it runs with \
         `perf-cli lock contention{user} -- COMMAND`"
    )
}
