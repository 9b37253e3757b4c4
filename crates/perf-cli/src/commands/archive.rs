//! `perf-cli archive`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use perf_session::{Error, Options, write_archive};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::name_flags::NameFlags;
use crate::output_file::{ReadableBy, write_file};

/// Files without names beyond this many are only counted.
const MAX_WARNINGS: usize = 10;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The recording, as with -i
    #[arg(conflicts_with = "input")]
    file: Option<PathBuf>,
    #[command(flatten)]
    input: InputFlags,
    /// Where to write, or - for standard output [default: the recording's name and .tar.zst]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    names: NameFlags,
}

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<()> {
        messages::set_verbosity(0, self.quiet);
        // Standard input cannot be archived, so it is never the default.
        let path = self.file.or(self.input.input).unwrap_or("perf.data".into());
        let output = self.output.unwrap_or_else(|| path.with_added_extension("tar.zst"));
        self.input.input = Some(path.clone());
        ensure!(
            output != *"-" || !io::stdout().is_terminal(),
            "an archive is not text, so name a file with -o, or pipe it"
        );
        let mut options = Options::default();
        options.symbols = self.names.options(global)?;

        let inputs: Vec<_> = self.names.files().chain([self.input.file()]).collect();
        let contents = write_file(&output, ReadableBy::Owner, &inputs, |out| {
            self.input
                .with_path(|path| Ok(write_archive(path.ok_or(Error::NotAFile)?, options, out)?))
        })?;
        HealthNotes::All.warn(&contents.health);
        for (name, problem) in contents.unnamed.iter().take(MAX_WARNINGS) {
            log::warn!("{} will have no names: {problem}", String::from_utf8_lossy(name));
        }
        if let Some(more @ 1..) = contents.unnamed.len().checked_sub(MAX_WARNINGS) {
            log::warn!("{more} more files will have no names");
        }
        if output != *"-" {
            let (count, name) = (contents.files, output.display());
            log::info!("Packed {} and {count} files. Any reader takes -i {name}", path.display());
        }
        Ok(())
    }
}
