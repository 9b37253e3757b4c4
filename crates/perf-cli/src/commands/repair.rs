//! `perf-cli repair`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use perf_session::Session;
use perfdata_format::{Error as FormatError, Reader, RepairError, RepairOptions, Repaired};

use crate::input::advice_for_joined;
use crate::messages::{self, HealthNotes};
use crate::output_file::{ReadableBy, write_file};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The recording, which is never altered, or - for standard input
    #[arg(short, long, value_name = "FILE", default_value = "perf.data")]
    input: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Take lost tracepoint formats from this recording of the same events, made in the same boot
    #[arg(long, value_name = "FILE")]
    formats_from: Option<PathBuf>,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        messages::set_verbosity(0, self.quiet);
        let input =
            if self.input == Path::new("-") { Path::new("/dev/stdin") } else { &self.input };
        let (name, output) = (self.input.display(), self.output.display());
        ensure!(
            self.output != Path::new("-")
                && !self.output.metadata().is_ok_and(|status| !status.is_file()),
            "cannot write {output}: a complete recording needs a regular file; name one with -o"
        );

        let mut options = RepairOptions::default();
        if let Some(path) = &self.formats_from {
            let formats = open(path)?.metadata().features.tracing_data.clone();
            let lack = || format!("{} describes no tracepoints", path.display());
            options.tracing_data = Some(formats.with_context(lack)?);
        }
        let inputs: Vec<_> = self.formats_from.iter().cloned().chain([input.into()]).collect();
        let repaired = write_file(&self.output, ReadableBy::Owner, &inputs, |file| {
            perfdata_format::repair(open(input)?, file, &options)
                .map_err(|error| match error {
                    RepairError::Joined(error) => with_advice(error),
                    error => error.into(),
                })
                .with_context(|| format!("cannot repair {name} into {output}"))
        })?;
        warn_of_losses(&repaired);
        if !self.quiet {
            note_health(&self.output).with_context(|| format!("cannot read {output} back"))?;
        }
        log::info!("wrote {} samples to {output}", repaired.samples);
        Ok(())
    }
}

fn open(path: &Path) -> anyhow::Result<Reader> {
    Reader::open(path)
        .map_err(with_advice)
        .with_context(|| format!("cannot read {}", path.display()))
}

fn with_advice(error: FormatError) -> anyhow::Error {
    match error {
        FormatError::Joined { offset } => anyhow!("{error}. {}", advice_for_joined(offset)),
        error => error.into(),
    }
}

/// Tells of what the recorder lost, which no repair brings back.
fn note_health(repaired: &Path) -> Result<(), perf_session::Error> {
    let session = Session::open(repaired, perf_session::Options::default())?;
    let (summary, _) = session.run(|| (), |()| Ok(()))?;
    HealthNotes::All.warn(&summary.health);
    Ok(())
}

fn warn_of_losses(repaired: &Repaired) {
    if let Some(damage) = &repaired.stopped_at {
        log::warn!("{damage}. All that follows is left out, so keep the input too");
    }
    if repaired.damaged_records > 0 {
        log::warn!("{} damaged records are left out", repaired.damaged_records);
    }
    if !repaired.undescribed_tracepoints.is_empty() {
        log::warn!(
            "the names and fields of its tracepoints were never written, so they show as \
             unknown:tracepoint_NUMBER. If the machine has not restarted since, record the same \
             events again (`perf-cli record -e EVENTS -o formats.data true`), and add \
             --formats-from formats.data"
        );
    }
}
