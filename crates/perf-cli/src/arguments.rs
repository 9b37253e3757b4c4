//! The command line as a whole: the global flags, and the choice of a subcommand.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind::{InvalidValue, ValueValidation};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use perf_config::Setting;

use crate::commands::Command;
use crate::global_flags::GlobalFlags;
use crate::{attached_values, configured_flags, examples, passed_on, unsupported};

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
        self.command.run(&self.global, Self::command, run_subcommand)
    }
}

/// Parses what was typed, and then adds the flags that stand for what `read_settings` gives.
pub(crate) fn parse(
    mut words: Vec<OsString>,
    read_settings: impl FnOnce() -> Vec<Setting>,
) -> Result<Arguments, clap::Error> {
    let mut command = examples::add_to_help(Arguments::command());
    passed_on::set_apart(&command, &mut words);
    let typed = matches_of(&mut command, &mut words);
    let typed = typed.map_err(|error| unsupported::explain(error, &words))?;
    // That one reads the files for itself.
    let is_configured = typed.subcommand_name() != Some("config");
    let settings = if is_configured { read_settings() } else { Vec::new() };
    let mut matches = with_settings(&mut command, words, &typed, &settings).unwrap_or(typed);
    let mut arguments = Arguments::from_arg_matches_mut(&mut matches)
        .map_err(|error| error.format(&mut command))?;
    arguments.global.settings = settings;
    Ok(arguments)
}

/// The [`RunSubcommand`](passed_on::RunSubcommand) that subcommands are handed.
fn run_subcommand(words: Vec<OsString>, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
    let words = ["perf-cli".into()].into_iter().chain(words).collect();
    let arguments = parse(words, || global.settings.clone()).unwrap_or_else(|error| error.exit());
    arguments.command.run(global, Arguments::command, run_subcommand)
}

fn matches_of(
    command: &mut clap::Command,
    words: &mut [OsString],
) -> Result<ArgMatches, clap::Error> {
    attached_values::add_equals_signs(command, words.get_mut(1..).unwrap_or_default());
    command.try_get_matches_from_mut(&*words)
}

/// Tries each setting's flag by itself, so that one which the typed flags rule out, or whose value is
/// bad, is left out and stops nothing. `None` if no flag was added.
fn with_settings(
    command: &mut clap::Command,
    mut words: Vec<OsString>,
    typed: &ArgMatches,
    settings: &[Setting],
) -> Option<ArgMatches> {
    let (name, typed) = typed.subcommand()?;
    let typed_flags = typed_flags(command.find_subcommand(name)?, typed);
    let subcommand = 1 + attached_values::subcommand_position(command, words.get(1..)?)?;
    let mut matches = None;
    for flag in configured_flags::for_subcommand(name, &typed_flags, settings) {
        let mut longer = words.clone();
        longer.insert(subcommand + 1, flag.word.into());
        match matches_of(command, &mut longer.clone()) {
            Ok(accepted) => (words, matches) = (longer, Some(accepted)),
            Err(error) if matches!(error.kind(), InvalidValue | ValueValidation) => {
                let reason = error.to_string();
                let reason =
                    reason.lines().next().unwrap_or_default().trim_start_matches("error: ");
                let setting = flag.setting;
                log::warn!("{setting} is not used: {reason}. `perf-cli config` can change it");
            }
            Err(_) => {}
        }
    }
    matches
}

/// The flags that were typed, each as `--long`, or as `-s` if it has no long name.
fn typed_flags(subcommand: &clap::Command, typed: &ArgMatches) -> Vec<String> {
    let is_typed = |flag: &&clap::Arg| {
        typed.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let name = |flag: &clap::Arg| match flag.get_long() {
        Some(long) => Some(format!("--{long}")),
        None => flag.get_short().map(|short| format!("-{short}")),
    };
    subcommand.get_arguments().filter(is_typed).filter_map(name).collect()
}
