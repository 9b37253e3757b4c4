//! `perf-cli sched latency`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, ValueEnum};
use perf_trace::sched::{self, HistogramScale, LatencyOptions, SortKey};

use super::source::{SourceFlags, StackFlags};
use crate::global_flags::GlobalFlags;
use crate::target_flags::task_id;
use crate::text_output::TextOutput;

#[derive(Debug, Args)]
#[command(mut_arg("pid", |pid| pid.short(None)), mut_arg("cpu", |cpu| cpu.alias("CPU")))]
pub(super) struct Flags {
    /// Give each thread a row, in place of each name
    #[arg(short, long)]
    pids: bool,
    /// After -p, the same as --pid
    #[arg(value_name = "PID,...", value_delimiter = ',', value_parser = process, requires = "pids")]
    processes: Vec<u32>,
    /// The order of the rows [default: avg,max,switch,runtime]
    #[arg(short, long, value_name = "KEY,...", value_parser = sort_keys)]
    sort: Option<SortKeys>,
    /// Add a histogram of the delays
    #[arg(short = 'H', long)]
    histogram: bool,
    /// The same, with buckets of this kind [default: log]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    hist_mode: Option<HistogramMode>,
    /// Explain this many of the longest delays: who woke the thread, and who ran instead
    #[arg(long, value_name = "N", default_value_t = 0)]
    worst: usize,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    stacks: StackFlags,
    #[command(flatten)]
    pub(super) source: SourceFlags,
}

#[derive(Clone, Debug)]
struct SortKeys(Vec<SortKey>);

#[derive(Clone, Copy, Debug, ValueEnum)]
enum HistogramMode {
    Log,
    Linear,
}

impl Flags {
    pub(super) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        ensure!(
            self.stacks.call_graph.is_none() || self.worst > 0,
            "only the worst delays have stacks, so add --worst N to -g"
        );
        let mut options = LatencyOptions::default();
        options.by_thread = self.pids;
        options.sort = self.sort.map(|keys| keys.0).unwrap_or_default();
        let mode = self.hist_mode.or(self.histogram.then_some(HistogramMode::Log));
        options.histogram = mode.map(|mode| match mode {
            HistogramMode::Log => HistogramScale::Logarithmic,
            HistogramMode::Linear => HistogramScale::Linear,
        });
        options.worst = self.worst;
        options.json = self.json;
        self.source.pid.extend(self.processes);
        self.source.show(Some(&self.stacks), self.json, global, |session, selection| {
            options.selection = selection;
            Ok(sched::write_latency(session, &options, TextOutput::paged(global)?)?)
        })
    }
}

fn process(text: &str) -> Result<u32, &'static str> {
    task_id(text).or(Err("put a command after --, or a process's number after -p"))
}

fn sort_keys(text: &str) -> Result<SortKeys, String> {
    let key = |word: &str| match word.to_lowercase().as_str() {
        "avg" => Ok(SortKey::Average),
        "max" => Ok(SortKey::Maximum),
        "switch" => Ok(SortKey::Count),
        "runtime" => Ok(SortKey::Runtime),
        "pid" => Ok(SortKey::Tid),
        _ => Err(format!("`{word}` is no key; they are avg, max, switch, runtime and pid")),
    };
    let words = text.split([',', ' ']).filter(|word| !word.is_empty());
    words.map(key).collect::<Result<_, _>>().map(SortKeys)
}
