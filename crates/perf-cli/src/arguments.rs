//! The command line as a whole: the global flags, and the choice of a subcommand.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::global_flags::GlobalFlags;
use crate::{attached_values, examples, unsupported};

/// Records programs and shows their profiles, with perf's files, flags and text.
#[derive(Debug, Parser)]
#[command(name = "perf-cli", infer_long_args = true, args_override_self = true)]
pub(crate) struct Arguments {
    #[command(flatten)]
    global: GlobalFlags,
    #[command(subcommand)]
    command: Command,
}

impl Arguments {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        self.command.run(&self.global, Self::command)
    }
}

pub(crate) fn parse(mut words: Vec<OsString>) -> Result<Arguments, clap::Error> {
    let mut command = examples::add_to_help(Arguments::command());
    attached_values::add_equals_signs(&command, words.get_mut(1..).unwrap_or_default());
    let matches = command.try_get_matches_from_mut(&words);
    let mut matches = matches.map_err(|error| unsupported::explain(error, &words))?;
    Arguments::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut command))
}
