//! `perf-cli stat report`.

use std::io::Write;

use anyhow::{bail, ensure};
use clap::Args;
use perf_stat::CountsReader;
use perfdata_format::{Container, Reader};

use super::output_flags::{AggregationFlags, OutputFlags};
use crate::input::InputFlags;
use crate::standard_streams::standard_input;
use crate::{messages, output_file};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    lines: AggregationFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Flags {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        messages::set_verbosity(0, self.output.quiet);
        let path = self.output.output.as_ref();
        path.iter().try_for_each(|path| output_file::protect(&[self.input.file()], path))?;
        self.input.with_path(|input| {
            let reader = match input {
                Some(input) => Reader::open(input),
                None => Reader::from_file(standard_input()?),
            };
            let reader = reader.map_err(perf_session::Error::Read)?;
            self.write(CountsReader::new(reader, self.lines.aggregation()))
        })
    }

    fn write(&self, mut reader: CountsReader) -> anyhow::Result<()> {
        let mut out = self.output.open(self.output.output.as_ref())?;
        let (mut printer, mut rounds) = (self.output.printer(&out), 0);
        while let Some(stored) = reader.next_round().map_err(perf_session::Error::Read)? {
            if let Some((_, flag)) = self.lines.breakdown().filter(|_| !stored.has_breakdown) {
                ensure!(
                    flag != "--per-cluster",
                    "no file says which cores form a cluster. Count with `perf-cli stat -a \
                     --per-cluster`, or report with --per-core or --per-die"
                );
                bail!(
                    "it does not tell what {flag} needs; give that flag to `stat record`, or leave it out"
                );
            }
            printer.is_default_set = stored.is_default_set;
            match stored.interval_end {
                Some(time) => printer.write_interval(time, &stored.counts, &mut out)?,
                None => {
                    printer.write_totals(&subject(reader.reader()), &[stored.counts], &mut out)?
                }
            }
            rounds += 1;
        }
        if reader.reader().shortfall().is_some() {
            log::warn!("the file is unfinished or cut short, so it may lack later counts");
        }
        ensure!(rounds > 0, "it has no counts. Make a file with `perf-cli stat record -- COMMAND`");
        Ok(out.flush()?)
    }
}

fn subject(reader: &Reader) -> String {
    if matches!(reader.container(), Container::Pipe { .. }) {
        return "'pipe'".to_owned();
    }
    let words = reader.metadata().features.command_line.as_deref().unwrap_or_default();
    format!("'{}'", words.join(" "))
}
