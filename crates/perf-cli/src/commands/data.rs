//! `perf-cli data`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{ArgAction, Args, Subcommand};
use perf_session::{Options, TimeRanges};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::output_file::{ReadableBy, write_file};

#[derive(Debug, Subcommand)]
pub(crate) enum Flags {
    /// Write a recording as perf's JSON document
    Convert(ConvertFlags),
}

#[derive(Debug, Args)]
#[command(mut_arg("force", |flag| flag.help("Replace the output, and read a file that belongs to another user")))]
pub(crate) struct ConvertFlags {
    #[command(flatten)]
    input: InputFlags,
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    to_json: PathBuf,
    /// Only these times: START,STOP in seconds, or shares such as 10%-40% and 10%/2
    #[arg(long, value_name = "RANGES")]
    time: Option<TimeRanges>,
    /// Say where names are looked for
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        let Self::Convert(ConvertFlags { input, to_json, time, verbose }) = self;
        messages::set_verbosity(verbose, false);
        ensure!(
            input.force || to_json == Path::new("-") || !to_json.is_file(),
            "{} exists; add --force to replace it",
            to_json.display()
        );
        let mut options = Options::default();
        options.selection.time = time;
        options.symbols.build_id_dir = global.build_id_dir();
        options.symbols.debuginfod = symbolizer::Debuginfod::from_environment()?;
        let samples = write_file(&to_json, ReadableBy::Owner, &[input.file()], |file| {
            input.with_session(options, HealthNotes::All, |session| {
                Ok(perf_export::write_perf_json(session, file)?)
            })
        })?;
        log::info!("wrote {samples} samples to {}", to_json.display());
        Ok(())
    }
}
