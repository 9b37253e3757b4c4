//! `perf-cli c2c report`.

use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;

use clap::{ArgAction, Args};
use perf_report::{CallGraph, Coalesce, Contention, NodeDetail, SharingOptions, SharingReport};
use perf_session::{Recording, Scrutiny, Summary};
use perfdata_format::{RecordKind, SampleType};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::name_flags::NameFlags;
use crate::reading::MAX_JOBS;
use crate::text_output::TextOutput;

#[derive(Debug, Args)]
pub(super) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Rank lines by all, local or remote HITMs, or by peer snoops: tot, lcl, rmt or peer [default: tot, on arm64 peer]
    #[arg(short, long, value_name = "KIND", value_parser = contention)]
    display: Option<Contention>,
    /// Give each offset a row for each of these: pid, tid, iaddr and dso [default: iaddr]
    #[arg(short, long, value_name = "FIELD,...", value_parser = coalesce, value_delimiter = ',')]
    #[arg(action = ArgAction::Set)]
    coalesce: Vec<Coalesce>,
    /// Show each node's shares of a row; given twice, its CPUs
    #[arg(short = 'N', long, action = ArgAction::Count)]
    node_info: u8,
    /// How to show recorded stacks: graph or none, a least percentage, caller or callee, and percent, period or count
    #[arg(short = 'g', long, value_name = "HOW", value_parser = call_graph, num_args = 0..=1)]
    #[arg(default_missing_value = "caller")]
    call_graph: Option<CallGraph>,
    /// Take each pair of cache lines as one, as a processor that prefetches the other half does
    #[arg(long)]
    double_cl: bool,
    /// Also list the lines with under 0.1% of the contention
    #[arg(long)]
    show_all: bool,
    /// Cut no names short
    #[arg(long)]
    full_symbols: bool,
    /// Leave out source lines
    #[arg(long)]
    no_source: bool,
    /// Show only the totals
    #[arg(long)]
    stats: bool,
    /// Print text (the default)
    #[arg(long = "stdio")]
    _stdio: bool,
    /// How many threads to use [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_JOBS as i64))]
    jobs: Option<u16>,
    /// Say more about what is done, such as where names are looked for
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    names: NameFlags,
}

impl Flags {
    pub(super) fn run(self, outer_verbose: u8, global: &GlobalFlags) -> anyhow::Result<()> {
        messages::set_verbosity(self.verbose.saturating_add(outer_verbose), false);
        let mut reading = perf_session::Options::default();
        reading.jobs = self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
        reading.scrutiny = Scrutiny::Losses;
        reading.trace = Some(crate::reading::each_traced_access_once());
        reading.symbols = self.names.options(global)?;
        let report = self.input.with_session(reading, HealthNotes::OnlyLosses, |session| {
            let recording = session.recording().clone();
            let (report, summary) = SharingReport::collect(session, &self.options())?;
            if let Some(lack) = self.lack(&recording, &summary) {
                log::warn!("{lack}");
            }
            Ok(report)
        })?;
        let mut out = BufWriter::new(TextOutput::paged(global)?);
        if self.stats {
            report.write_totals(&mut out)?;
        } else {
            report.write_text(&mut out)?;
        }
        Ok(out.flush()?)
    }

    fn options(&self) -> SharingOptions {
        let mut options = SharingOptions::default();
        options.contention = self.display;
        if !self.coalesce.is_empty() {
            options.coalesce.clone_from(&self.coalesce);
        }
        options.node_detail = match self.node_info {
            0 => NodeDetail::Number,
            1 => NodeDetail::Shares,
            _ => NodeDetail::Cpus,
        };
        options.call_graph = self.call_graph;
        options.double_lines = self.double_cl;
        options.shows_all = self.show_all;
        options.full_symbols = self.full_symbols;
        options.no_source = self.no_source || self.stats;
        options
    }

    /// The gravest thing that the recording lacks. As in perf, that is no failure.
    fn lack(&self, recording: &Recording, summary: &Summary) -> Option<&'static str> {
        let features = &recording.metadata.features;
        let has = |fields| {
            let mut events = recording.events.iter().filter(|event| !event.is_dummy());
            events.any(|event| event.attr.sample_type.contains(fields))
        };
        let has_latencies = has(SampleType::WEIGHT) || has(SampleType::WEIGHT_STRUCT);
        let has_trace = summary.record_counts().contains_key(&RecordKind::AUXTRACE_INFO);
        Some(if has_trace && !recording.is_trace_handled {
            "the recording has a hardware trace, which is not decoded from a pipe. Save it, and name \
             the file with -i"
        } else if !has(SampleType::ADDR | SampleType::DATA_SRC) {
            "the samples have no data addresses or no data sources; record with `perf-cli c2c record`"
        } else if summary.events.iter().all(|event| event.samples == 0) {
            "the recording has no samples. Record for longer, or more often with -F or --count"
        } else if !has(SampleType::CPU) || features.numa_nodes.is_none() || !has_latencies {
            "the recording lacks CPUs, nodes or latencies, so those columns are empty; \
             `perf-cli c2c record` records them"
        } else if self.call_graph.is_some_and(|graph| Some(graph) != "none".parse().ok())
            && !has(SampleType::CALLCHAIN)
        {
            "the recording has no stacks to show; record with `perf-cli c2c record -g`"
        } else {
            return None;
        })
    }
}

fn contention(text: &str) -> Result<Contention, &'static str> {
    match text {
        "tot" => Ok(Contention::Hitm),
        "lcl" => Ok(Contention::LocalHitm),
        "rmt" => Ok(Contention::RemoteHitm),
        "peer" => Ok(Contention::Peer),
        _ => Err("give tot, lcl, rmt or peer"),
    }
}

fn coalesce(text: &str) -> Result<Coalesce, &'static str> {
    match text.trim() {
        "pid" => Ok(Coalesce::Process),
        "tid" => Ok(Coalesce::Thread),
        "iaddr" => Ok(Coalesce::Instruction),
        "dso" => Ok(Coalesce::Dso),
        _ => Err("give some of pid, tid, iaddr and dso"),
    }
}

fn call_graph(text: &str) -> Result<CallGraph, &'static str> {
    text.parse().ok().filter(|&graph| SharingOptions::can_show(graph)).ok_or(
        "give any of: graph or none; a least percentage; caller or callee; percent, period or count",
    )
}
