//! `perf-cli export`.

#[cfg(feature = "parquet")]
mod data_set;
mod destination;
mod otlp;
mod timeline;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use perf_export::Options;
use perf_session::TraceOptions;

use crate::data_set_flags::label;
use crate::global_flags::GlobalFlags;
use crate::source::SourceFlags;
use crate::wall_flags::WallFlags;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// What to write
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The file to write, or - for standard output. A name that ends in .gz is compressed. For parquet, the folder to add to
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// With --format parquet or otlp, store this with the samples, as in service=api
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    #[command(flatten)]
    source: SourceFlags,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    /// A line for each stack, as flame graph tools read
    Folded,
    /// For pprof, Pyroscope and Parca; always compressed
    Pprof,
    /// For the Firefox Profiler
    Firefox,
    /// A JSON object for each sample
    Jsonl,
    /// A data set of samples and stacks, for DuckDB, Polars, pandas and Spark
    Parquet,
    /// A request for an OpenTelemetry server, in protobuf
    Otlp,
    /// A timeline of the calls in an Intel PT trace, for ui.perfetto.dev
    Perfetto,
}

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        anyhow::ensure!(
            self.label.is_empty() || matches!(self.format, Format::Parquet | Format::Otlp),
            "only --format parquet and otlp have room for --label"
        );
        if !matches!(self.format, Format::Jsonl) {
            self.source.reading.usual_trace = Some(TraceOptions::for_stacks());
        }
        let mut options = Options::new(match self.format {
            Format::Folded => perf_export::Format::Folded,
            Format::Pprof => perf_export::Format::Pprof,
            Format::Firefox => perf_export::Format::Firefox,
            Format::Jsonl => perf_export::Format::JsonLines,
            Format::Otlp => return otlp::write(self.source, &self.output, self.label, global),
            Format::Perfetto => return timeline::write(self.source, &self.output, global),
            #[cfg(feature = "parquet")]
            Format::Parquet => return data_set::add(self.source, &self.output, self.label, global),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => anyhow::bail!(crate::data_set_flags::NO_PARQUET),
        });
        options.no_inline = self.source.reading.no_inline;
        let WallFlags { wall, wakers, hide_idle } = self.source.wall;
        (options.wall_time, options.wakers, options.no_idle_threads) = (wall, wakers, hide_idle);
        anyhow::ensure!(
            !(wall || hide_idle) || !matches!(self.format, Format::Jsonl),
            "jsonl has the samples of every event as they are, so leave out --wall and --hide-idle"
        );
        options.gzip |= destination::is_compressed(&self.output);
        if options.gzip {
            destination::check_takes_binary(&self.output)?;
        }
        self.source.write(&self.output, global, |session, out| {
            Ok(perf_export::export(session, &options, out)?)
        })
    }
}
