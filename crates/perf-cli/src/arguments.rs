//! The command line as a whole: the global flags, and the choice of a subcommand.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser};

use crate::commands::Command;
use crate::{attached_values, lacking};

/// Records programs and shows their profiles, with perf's files, flags and text.
#[derive(Debug, Parser)]
#[command(name = "perf-cli", version, infer_long_args = true, args_override_self = true)]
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

pub(crate) fn parse(mut words: Vec<OsString>) -> Result<Arguments, clap::Error> {
    attached_values::add_equals_signs(
        &Arguments::command(),
        words.get_mut(1..).unwrap_or_default(),
    );
    Arguments::try_parse_from(&words).map_err(|error| lacking::explain(error, &words))
}
