//! `perf-cli repair`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use perfdata_format::{Reader, RepairOptions, Repaired};

use crate::output_file::{Readers, write_file};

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
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let input =
            if self.input == Path::new("-") { Path::new("/dev/stdin") } else { &self.input };
        let (name, output) = (self.input.display(), self.output.display());
        ensure!(
            self.output != Path::new("-") && !self.output.metadata().is_ok_and(|it| !it.is_file()),
            "cannot write {output}: a complete recording needs a regular file; name one with -o"
        );
        for source in self.formats_from.as_deref().into_iter().chain([input]) {
            ensure!(
                !would_alter(source, &self.output),
                "writing {output} would alter {}, which repair only reads; name another file with -o",
                source.display()
            );
        }

        let mut options = RepairOptions::default();
        if let Some(path) = &self.formats_from {
            let formats = open(path)?.metadata().features.tracing_data.clone();
            let lack = || format!("{} describes no tracepoints", path.display());
            options.tracing_data = Some(formats.with_context(lack)?);
        }
        let reader = open(input)?;
        let repaired = write_file(&self.output, Readers::Owner, |file| {
            perfdata_format::repair(reader, file, &options)
                .with_context(|| format!("cannot repair {name} into {output}"))
        })?;
        warn_of_losses(&repaired);
        log::info!("wrote {} samples to {output}", repaired.samples);
        Ok(())
    }
}

fn open(path: &Path) -> anyhow::Result<Reader> {
    Reader::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Whether `output` is `input` under any name, or is in it, as it may be a `--threads` folder.
fn would_alter(input: &Path, output: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    let parts = fs::read_dir(input).into_iter().flatten().flatten().map(|entry| entry.path());
    let touched = [identity(output), output.parent().and_then(|it| identity(&it.join(".")))];
    parts
        .chain([input.into()])
        .any(|it| identity(&it).is_some_and(|it| touched.contains(&Some(it))))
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
