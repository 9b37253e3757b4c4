//! The subcommands. Each turns its flags into a library's options, and makes one call.

mod version;

use std::process::ExitCode;

use clap::Subcommand;

use crate::arguments::GlobalFlags;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show the version
    Version(version::Flags),
}

impl Command {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        match self {
            Self::Version(flags) => flags.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
