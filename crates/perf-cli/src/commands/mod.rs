//! The subcommands. Each turns its flags into a library's options, and makes one call.

mod list;
mod record;
mod version;

use std::process::ExitCode;

use clap::Subcommand;

use crate::arguments::GlobalFlags;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Record a program, running processes or the whole system into perf.data
    Record(Box<record::Flags>),
    /// List the events that -e accepts on this machine
    List(list::Flags),
    /// Show the version
    Version(version::Flags),
}

impl Command {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        match self {
            Self::Record(flags) => return flags.run(),
            Self::List(flags) => flags.run()?,
            Self::Version(flags) => flags.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
