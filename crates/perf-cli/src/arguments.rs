//! The command line as a whole: the global flags, and the choice of a subcommand.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::{attached_values, examples, lacking};

/// Records programs and shows their profiles, with perf's files, flags and text.
#[derive(Debug, Parser)]
#[command(name = "perf-cli", infer_long_args = true, args_override_self = true)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) global: GlobalFlags,
    #[command(subcommand)]
    pub(crate) command: Command,
}

/// The flags that come before the subcommand.
#[derive(Debug, Args)]
pub(crate) struct GlobalFlags {
    /// The build-ID cache [default: ~/.debug]
    #[arg(long, value_name = "DIR")]
    buildid_dir: Option<PathBuf>,
    /// Write long text straight to the terminal, not through $PERF_PAGER, $PAGER or less
    #[arg(long, global = true)]
    pub(crate) no_pager: bool,
}

impl GlobalFlags {
    pub(crate) fn build_id_dir(&self) -> Option<PathBuf> {
        self.buildid_dir.clone().or_else(|| std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from))
    }

    /// `None` for a user without a home.
    pub(crate) fn build_id_dir_or_default(&self) -> Option<PathBuf> {
        self.build_id_dir().or_else(|| Some(std::env::home_dir()?.join(".debug")))
    }
}

/// The parser, whose help leads with examples.
pub(crate) fn command() -> clap::Command {
    const LAYOUT: &str =
        "{about-with-newline}\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";
    with_examples(|command, examples| command.before_help(examples).help_template(LAYOUT))
}

/// The same with the examples where a manual page has room for them.
pub(crate) fn command_for_manual() -> clap::Command {
    let command = with_examples(|command, examples| {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        command.long_about(format!("{about}\n\n{examples}"))
    });
    command.disable_help_subcommand(true)
}

fn with_examples(add: impl Fn(clap::Command, String) -> clap::Command) -> clap::Command {
    add(Arguments::command(), examples::overview()).mut_subcommands(|subcommand| {
        let examples = examples::of(subcommand.get_name());
        add(subcommand, examples)
    })
}

pub(crate) fn parse(mut words: Vec<OsString>) -> Result<Arguments, clap::Error> {
    let mut command = command();
    attached_values::add_equals_signs(&command, words.get_mut(1..).unwrap_or_default());
    let matches = command.try_get_matches_from_mut(&words);
    let mut matches = matches.map_err(|error| lacking::explain(error, &words))?;
    Arguments::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut command))
}
