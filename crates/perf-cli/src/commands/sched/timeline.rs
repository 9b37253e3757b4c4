//! `perf-cli sched timeline`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use perf_trace::sched;

use super::source::SourceFlags;
use crate::global_flags::GlobalFlags;
use crate::output_file::{ReadableBy, write_file};

#[derive(Debug, Args)]
pub(super) struct Flags {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "sched.pftrace")]
    output: PathBuf,
    #[command(flatten)]
    pub(super) source: SourceFlags,
}

impl Flags {
    pub(super) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        let is_stdout = self.output.as_os_str() == "-";
        let status = write_file(&self.output, ReadableBy::Anyone, &self.source.inputs(), |out| {
            self.source.show(None, is_stdout, global, |session, selection| {
                Ok(sched::write_timeline(session, &selection, out)?)
            })
        })?;
        if !is_stdout {
            log::info!("Wrote {}, which ui.perfetto.dev opens", self.output.display());
        }
        Ok(status)
    }
}
