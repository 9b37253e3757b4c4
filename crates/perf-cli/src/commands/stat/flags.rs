//! The flags of `stat` and `stat record`, and the options that they stand for.

use std::ffi::OsString;
use std::fs::File;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::{ArgAction, Args, value_parser};
use event_spec::EventList;
use perf_record::{Control, Options, Schedule, Target};
use perf_stat::{Breakdown, Metrics, Printer, Runs, default_events, detailed_events};
use perfdata_format::AttrFlags;

use super::cgroups;
use super::metric_flags::MetricFlags;
use super::output_flags::{AggregationFlags, OutputFlags};
use crate::event_flags::EventFlags;
use crate::pmu_names;
use crate::target_flags::TargetFlags;

#[derive(Debug, Args)]
pub(crate) struct CountFlags {
    /// The program to run, and its arguments. Counting ends when it does
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub(super) workload: Vec<OsString>,
    /// Also count the data caches; twice, the other caches and TLBs; thrice, prefetches
    #[arg(short, long, action = ArgAction::Count)]
    detailed: u8,
    /// Count nothing, and only time the command
    #[arg(short, long, conflicts_with_all = ["event", "detailed", "metrics", "topdown", "td_level", "transaction"])]
    null: bool,
    /// Count only user space
    #[arg(long, conflicts_with = "all_kernel")]
    all_user: bool,
    /// Count only the kernel
    #[arg(long)]
    all_kernel: bool,
    /// Count every event in each of these cgroups, given by name or by regular expression
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "cgroup")]
    for_each_cgroup: Vec<String>,
    /// Count on this kind of core alone, as in core or atom
    #[arg(long, value_name = "TYPE")]
    cputype: Option<String>,
    /// Count on this PMU, and not on the others of its family
    #[arg(long, value_name = "PMU")]
    pmu_filter: Option<String>,
    /// Changes nothing: the counts are the same from whichever CPU they are read
    #[arg(long, overrides_with = "no_affinity")]
    affinity: bool,
    /// Changes nothing: this process never moves itself to read a counter
    #[arg(long)]
    no_affinity: bool,
    /// Scale up the count of an event that ran for part of the time (the default)
    #[arg(long, overrides_with = "no_scale")]
    scale: bool,
    /// Leave such a count as it is
    #[arg(long)]
    no_scale: bool,
    /// Run the command this many times, or with 0 until Ctrl-C, and give the mean
    #[arg(short, long, value_name = "N", default_value_t = 1, requires = "workload")]
    pub(super) repeat: usize,
    /// With -r, also list the time of each run
    #[arg(long, conflicts_with_all = ["field_separator", "json_output"])]
    table: bool,
    /// Run this shell command before each run
    #[arg(long, value_name = "COMMAND")]
    pub(super) pre: Option<OsString>,
    /// Run this shell command after each run
    #[arg(long, value_name = "COMMAND")]
    pub(super) post: Option<OsString>,
    /// Write all pending data to disk before each run
    #[arg(short = 'S', long)]
    pub(super) sync: bool,
    /// Write the counts of each interval of this many milliseconds
    #[arg(short = 'I', long, value_name = "MS", value_parser = milliseconds)]
    pub(super) interval_print: Option<Duration>,
    /// Stop after this many intervals
    #[arg(long, value_name = "N", requires = "interval_print", value_parser = value_parser!(u32).range(1..))]
    interval_count: Option<u32>,
    /// Clear the terminal before each interval
    #[arg(long, requires = "interval_print", conflicts_with_all = ["output", "log_fd"])]
    interval_clear: bool,
    /// Write the totals after the intervals. Without -I, start each line of CSV with `summary`
    #[arg(long)]
    pub(super) summary: bool,
    /// Do not start those lines of CSV with `summary`
    #[arg(long, requires = "summary")]
    pub(super) no_csv_summary: bool,
    /// Stop after this many milliseconds
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    timeout: Option<Duration>,
    /// Wait this long before counting, or with -1 for --control
    #[arg(short = 'D', long, value_name = "MS", allow_negative_numbers = true)]
    delay: Option<Schedule>,
    /// Take the commands enable, disable, ping and stop from fifo:PATH[,ACKS] or fd:N[,ACKS]
    #[arg(long, value_name = "PIPES")]
    control: Option<Control>,
    /// Say why the kernel refused an event; twice, also what is opened
    #[arg(short, long, action = ArgAction::Count)]
    pub(super) verbose: u8,
    #[command(flatten)]
    events: EventFlags,
    #[command(flatten)]
    metrics: MetricFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    lines: AggregationFlags,
    #[command(flatten)]
    pub(super) output: OutputFlags,
}

/// What one run counts.
pub(super) struct Choice {
    pub(super) events: EventList,
    pub(super) metrics: Metrics,
    pub(super) options: Options,
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    let count = text.trim().parse::<u32>().ok().filter(|&count| count > 0);
    count.map(|count| Duration::from_millis(count.into())).ok_or("give milliseconds, from 1")
}

impl CountFlags {
    pub(super) fn choose(&self) -> anyhow::Result<Choice> {
        let mut options = Options::default();
        self.target.apply(&mut options, !self.workload.is_empty());
        options.schedule = self.delay.clone().unwrap_or_default();
        options.control.clone_from(&self.control);
        options.event_flags.set(AttrFlags::EXCLUDE_KERNEL, self.all_user);
        options.event_flags.set(AttrFlags::EXCLUDE_USER, self.all_kernel);

        let defaults =
            if self.is_default_set() { default_events(&options.target) } else { String::new() };
        let mut events = self.events.resolve(&defaults)?;
        if self.detailed > 0 {
            events.add(&detailed_events(self.detailed))?;
        }
        let metrics = self.metrics.plan(&mut events, options.target == Target::System)?;
        self.keep_chosen_pmus(&mut events)?;
        if options.target == Target::Workload && events.needs_whole_cpus() {
            options.target = Target::System;
        }
        if !self.for_each_cgroup.is_empty() {
            events.repeat_for_cgroups(&cgroups::matching(&self.for_each_cgroup)?);
        }
        self.check(&options)?;
        Ok(Choice { events, metrics, options })
    }

    fn keep_chosen_pmus(&self, events: &mut EventList) -> anyhow::Result<()> {
        let catalogue = events.catalogue();
        let core = self.cputype.iter().map(|name| pmu_names::core_type(catalogue, name).cloned());
        let other = self.pmu_filter.iter().map(|name| pmu_names::any(catalogue, name).cloned());
        for pmu in core.chain(other).collect::<anyhow::Result<Vec<_>>>()? {
            events.prefer_pmu(&pmu);
            ensure!(
                self.null || !events.groups().is_empty(),
                "none of the events is one of {}",
                pmu.name
            );
        }
        Ok(())
    }

    fn check(&self, options: &Options) -> anyhow::Result<()> {
        let attaches = matches!(options.target, Target::Processes(_) | Target::Threads(_));
        match self.lines.breakdown() {
            Some((Breakdown::Thread, _)) => ensure!(
                attaches && options.cpus.is_none(),
                "--per-thread is for running threads on any CPU; give -p or -t, and no -C"
            ),
            Some((_, flag)) if options.target != Target::System => {
                bail!("{flag} is for whole CPUs; add -a or -C")
            }
            _ => {}
        }
        ensure!(!self.table || self.repeat != 1, "--table lists several runs; add -r N");
        Ok(())
    }

    fn is_default_set(&self) -> bool {
        !self.events.has_events && !self.metrics.has_metrics() && !self.null
    }

    pub(super) fn runs(&self) -> Runs {
        let mut runs = Runs::default();
        (runs.aggregation, runs.repeat) = (self.lines.aggregation(), Some(self.repeat));
        runs.aggregation.is_unscaled = self.no_scale;
        (runs.interval, runs.interval_count) = (self.interval_print, self.interval_count);
        runs.timeout = self.timeout;
        runs
    }

    pub(super) fn printer(&self, metrics: Metrics, out: &File) -> Printer {
        let mut printer = self.output.printer(out);
        printer.is_default_set = self.is_default_set();
        (printer.metrics, printer.shows_only_metrics) =
            (metrics, self.metrics.shows_only_metrics());
        (printer.has_table, printer.clears_screen) = (self.table, self.interval_clear);
        printer
    }

    pub(super) fn subject(&self, options: &Options) -> String {
        match (&options.target, &options.cpus) {
            (Target::Processes(pids), _) => format!("process id '{}'", with_commas(pids)),
            (Target::Threads(tids), _) => format!("thread id '{}'", with_commas(tids)),
            (Target::System, Some(cpus)) if !self.target.all_cpus => format!("'CPU(s) {cpus}'"),
            (Target::System, _) => "'system wide'".to_owned(),
            _ => format!("'{}'", self.workload.join(" ".as_ref()).display()),
        }
    }

    /// The command that samples `event` on the same target.
    pub(super) fn record_command(&self, options: &Options, event: &str) -> String {
        let mut words = ["perf-cli", "record", "-g", "-e", event].map(str::to_owned).to_vec();
        match &options.target {
            Target::Processes(pids) => words.extend(["-p".to_owned(), with_commas(pids)]),
            Target::Threads(tids) => words.extend(["-t".to_owned(), with_commas(tids)]),
            Target::System => words.push("-a".to_owned()),
            _ => {}
        }
        words.extend(options.cpus.iter().flat_map(|cpus| ["-C".to_owned(), cpus.to_string()]));
        words.extend((!self.workload.is_empty()).then(|| "--".to_owned()));
        words.extend(self.workload.iter().map(|word| word.to_string_lossy().into_owned()));
        shlex::try_join(words.iter().map(String::as_str)).expect("no argument can hold a NUL")
    }
}

fn with_commas(ids: &[u32]) -> String {
    ids.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}
