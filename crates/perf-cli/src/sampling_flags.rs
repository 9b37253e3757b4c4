//! The flags with which a view records for itself. Its filters for events, CPUs and tasks then say
//! what to record.

use std::ffi::OsString;
use std::str::FromStr;

use anyhow::Context;
use clap::Args;
use event_spec::{CallGraph, Catalogue, EventList, Rate};
use perf_events::Host;
use perf_record::{BufferSize, Options, Plan, Target};

use crate::global_flags::GlobalFlags;
use crate::reading::ReadingFlags;

#[derive(Debug, Args)]
#[command(next_help_heading = "Recording")]
pub(crate) struct SamplingFlags {
    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub(crate) workload: Vec<OsString>,
    /// Record the whole system
    #[arg(short, long, conflicts_with_all = ["pid", "tid"])]
    pub(crate) all_cpus: bool,
    /// Samples a second, or max [default: 4000]
    #[arg(short = 'F', long, conflicts_with = "count")]
    freq: Option<Frequency>,
    /// Take a sample once in this many events
    #[arg(long)]
    count: Option<u64>,
    /// Record stacks by unwind[,BYTES], fp[,FRAMES], dwarf[,BYTES] or lbr
    #[arg(id = "stack_method", long = "call-graph", value_name = "METHOD")]
    pub(crate) call_graph: Option<CallGraph>,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, value_name = "SIZE")]
    mmap_pages: Option<BufferSize>,
    /// Read no frames from Python, Java and Go, and leave Node.js and .NET as they are
    #[arg(long)]
    no_runtime_stacks: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Frequency {
    Hertz(u64),
    Highest,
}

impl FromStr for Frequency {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            text if text.eq_ignore_ascii_case("max") => Ok(Self::Highest),
            text => text.parse().map(Self::Hertz).or(Err("give samples a second, or max")),
        }
    }
}

impl Frequency {
    pub(crate) fn rate(self, host: &Host) -> Rate {
        match self {
            Self::Hertz(hertz) => Rate::Frequency(hertz),
            Self::Highest => Rate::Frequency(host.max_sample_rate),
        }
    }
}

impl SamplingFlags {
    /// Whether any of them says how to record.
    pub(crate) fn has_settings(&self) -> bool {
        self.freq.is_some()
            || self.count.is_some()
            || self.call_graph.is_some()
            || self.mmap_pages.is_some()
            || self.no_runtime_stacks
    }

    /// Adds to `options`, and takes from `reading` the filters that now say what to record.
    /// `confine` is given the events.
    pub(crate) fn plan(
        &self,
        reading: &mut ReadingFlags,
        mut options: Options,
        global: &GlobalFlags,
        confine: impl FnOnce(&mut EventList) -> anyhow::Result<()>,
    ) -> anyhow::Result<Plan> {
        let host = Host::detect()?;
        let mut events = EventList::new(Catalogue::of_this_machine());
        reading.events.drain(..).try_for_each(|text| events.add(&text))?;
        confine(&mut events)?;
        let ids = |ids: &mut Vec<i32>| {
            let ids: Result<_, _> = ids.drain(..).map(u32::try_from).collect();
            ids.ok().context("no process or thread has a negative number")
        };
        options.cpus = reading.cpu.take();
        options.target = if !reading.pid.is_empty() {
            Target::Processes(ids(&mut reading.pid)?)
        } else if !reading.tid.is_empty() {
            Target::Threads(ids(&mut reading.tid)?)
        } else if self.all_cpus || self.workload.is_empty() {
            Target::System
        } else {
            Target::Workload
        };
        options.rate =
            self.freq.map(|frequency| frequency.rate(&host)).or(self.count.map(Rate::Period));
        options.call_graph = self.call_graph.unwrap_or(options.call_graph);
        options.sample_fields |= perfdata_format::SampleType::CPU;
        options.weight_field.clone_from(&reading.weight_by);
        options.buffer_size = self.mmap_pages;
        options.no_runtime_stacks = self.no_runtime_stacks;
        options.build_id_dir = global.build_id_dir_or_default();
        Ok(Plan::new(events, options, host)?)
    }
}
