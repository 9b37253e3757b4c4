//! `perf-cli inject`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::{ArgAction, Args};
use perf_inject::{BuildIds, Error, Input, Options, Output};
use perfdata_format::{RepairError, Repaired};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages;
use crate::output_file::{ReadableBy, write_file};
use crate::standard_streams::standard_input;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The recording, which is never altered, or - for standard input
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// List the build IDs of the files that samples fell in
    #[arg(short, long)]
    build_ids: bool,
    /// List those of all mapped files
    #[arg(long)]
    buildid_all: bool,
    /// Write the sampled functions of jitdumps as jitted-PID-N.so, and map those
    #[arg(short, long)]
    jit: bool,
    /// Replace copies of the stack with the call chains that they give
    #[arg(long)]
    convert_callchain: bool,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    force: bool,
    /// Say what is added
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        messages::set_verbosity(self.verbose, false);
        let is_to_standard_output = self.output == Path::new("-");
        ensure!(
            self.input != Path::new("-") || !io::stdin().is_terminal(),
            "name a recording with -i FILE, or pipe `perf-cli record -o -` into this"
        );
        ensure!(
            !is_to_standard_output || !io::stdout().is_terminal(),
            "a recording is not text for a terminal; name a file with -o FILE, or add a pipe"
        );
        let options = self.options(global)?;
        let input = InputFlags::new(&self.input, self.force);
        let copied = write_file(&self.output, ReadableBy::Owner, &[input.file()], |file| {
            let has_header = !is_to_standard_output && file.metadata()?.is_file();
            let output = if has_header { Output::File(file) } else { Output::Pipe(file) };
            input.with_path(|path| {
                let source = match path {
                    Some(path) => Input::Path(path.to_owned()),
                    None => Input::File(standard_input()?),
                };
                perf_inject::inject(source, output, &options).map_err(|error| self.blame(error))
            })
        })?;
        warn_of_losses(&copied, &input.name());
        Ok(())
    }

    fn options(&self, global: &GlobalFlags) -> anyhow::Result<Options> {
        let mut options = Options::default();
        let sampled = self.build_ids.then_some(BuildIds::Sampled);
        options.build_ids = self.buildid_all.then_some(BuildIds::All).or(sampled);
        options.jit = self.jit;
        options.convert_call_chains = self.convert_callchain;
        options.symbols.build_id_dir = global.build_id_dir();
        options.symbols.debuginfod = symbolizer::Debuginfod::from_environment()?;
        Ok(options)
    }

    /// An error is taken for the input's fault unless it is an [`io::Error`].
    fn blame(&self, error: Error) -> anyhow::Error {
        let message = error.to_string();
        match error {
            Error::Read(error) => error.into(),
            Error::Copy(RepairError::Joined(error)) => perf_session::Error::Read(error).into(),
            Error::Copy(RepairError::Write(cause)) => {
                anyhow::Error::new(cause).context(format!("cannot write {}", self.output.display()))
            }
            Error::Temporary(cause) | Error::JitFile { source: cause, .. } => {
                anyhow::Error::new(cause).context(message)
            }
            error => error.into(),
        }
    }
}

fn warn_of_losses(copied: &Repaired, input: &str) {
    if let Some(damage) = &copied.stopped_at {
        log::warn!("{damage}. All that follows is left out, so keep {input} too");
    } else if copied.shortfall.is_some() {
        log::warn!("{input} is incomplete; the copy has its {} whole samples", copied.samples);
    }
    if copied.damaged_records > 0 {
        log::warn!("{} damaged records are left out", copied.damaged_records);
    }
    if !copied.undescribed_tracepoints.is_empty() {
        log::warn!(
            "its tracepoints have no names; `perf-cli repair --formats-from` gives them some"
        );
    }
}
