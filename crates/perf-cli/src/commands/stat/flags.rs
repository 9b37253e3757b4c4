//! The flags of `stat`, and the options that they stand for.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;
use clap::{ArgAction, Args, value_parser};
use event_spec::EventList;
use perf_record::{Control, Options, Schedule, Target};
use perf_stat::{Breakdown, Printer, Runs, Style, default_events, detailed_events};
use perfdata_format::AttrFlags;

use crate::event_flags::EventFlags;
use crate::target_flags::TargetFlags;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The program to run, and its arguments. Counting ends when it does
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub(super) workload: Vec<OsString>,
    /// Also count the data caches; twice, the other caches and TLBs; thrice, prefetches
    #[arg(short, long, action = ArgAction::Count)]
    detailed: u8,
    /// Count nothing, and only time the command
    #[arg(short, long, conflicts_with_all = ["event", "detailed"])]
    null: bool,
    /// Count only user space
    #[arg(long, conflicts_with = "all_kernel")]
    all_user: bool,
    /// Count only the kernel
    #[arg(long)]
    all_kernel: bool,
    /// Run the command this many times, or with 0 until Ctrl-C, and give the mean
    #[arg(short, long, value_name = "N", default_value_t = 1, requires = "workload")]
    pub(super) repeat: usize,
    /// Write the counts of each interval of this many milliseconds
    #[arg(short = 'I', long, value_name = "MS", value_parser = milliseconds)]
    pub(super) interval_print: Option<Duration>,
    /// Stop after this many intervals
    #[arg(long, value_name = "N", requires = "interval_print", value_parser = value_parser!(u32).range(1..))]
    pub(super) interval_count: Option<u32>,
    /// Stop after this many milliseconds
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    pub(super) timeout: Option<Duration>,
    /// Wait this long before counting, or with -1 for --control
    #[arg(short = 'D', long, value_name = "MS", allow_negative_numbers = true)]
    delay: Option<Schedule>,
    /// Take the commands enable, disable, ping and stop from fifo:PATH[,ACKS] or fd:N[,ACKS]
    #[arg(long, value_name = "PIPES")]
    control: Option<Control>,
    /// Give each CPU a line
    #[arg(short = 'A', long, conflicts_with = "per_thread")]
    no_aggr: bool,
    /// Give each thread of -p or -t a line
    #[arg(long)]
    per_thread: bool,
    /// Write fields with this between them
    #[arg(short = 'x', long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    field_separator: Option<String>,
    /// Write a JSON object for each line
    #[arg(short, long, alias = "json", conflicts_with = "field_separator")]
    json_output: bool,
    /// Write numbers without separators of thousands (the default)
    #[arg(long)]
    no_big_num: bool,
    /// Write to this file, and not to standard error
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Add to that file
    #[arg(long, requires = "output")]
    pub(super) append: bool,
    /// Say why the kernel refused an event
    #[arg(short, long, action = ArgAction::Count)]
    pub(super) verbose: u8,
    #[command(flatten)]
    events: EventFlags,
    #[command(flatten)]
    target: TargetFlags,
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    let count = text.trim().parse::<u32>().ok().filter(|&count| count > 0);
    count.map(|count| Duration::from_millis(count.into())).ok_or("give milliseconds, from 1")
}

impl Flags {
    pub(super) fn options(&self) -> anyhow::Result<Options> {
        let mut options = Options::default();
        self.target.apply(&mut options, !self.workload.is_empty());
        options.schedule = self.delay.clone().unwrap_or_default();
        options.control.clone_from(&self.control);
        options.event_flags.set(AttrFlags::EXCLUDE_KERNEL, self.all_user);
        options.event_flags.set(AttrFlags::EXCLUDE_USER, self.all_kernel);
        let attaches = matches!(options.target, Target::Processes(_) | Target::Threads(_));
        ensure!(
            !self.no_aggr || options.target == Target::System,
            "-A is for whole CPUs; add -a or -C"
        );
        ensure!(
            !self.per_thread || attaches && options.cpus.is_none(),
            "--per-thread is for running threads on any CPU; give -p or -t, and no -C"
        );
        Ok(options)
    }

    pub(super) fn events(&self, options: &Options) -> anyhow::Result<EventList> {
        let defaults = if self.null { String::new() } else { default_events(&options.target) };
        let mut events = self.events.resolve(&defaults)?;
        if self.detailed > 0 {
            events.add(&detailed_events(self.detailed))?;
        }
        Ok(events)
    }

    pub(super) fn runs(&self) -> Runs {
        let mut runs = Runs::default();
        (runs.breakdown, runs.repeat) = (self.breakdown(), Some(self.repeat));
        (runs.interval, runs.interval_count) = (self.interval_print, self.interval_count);
        runs.timeout = self.timeout;
        runs
    }

    fn breakdown(&self) -> Breakdown {
        match (self.no_aggr, self.per_thread) {
            (true, _) => Breakdown::Cpu,
            (_, true) => Breakdown::Thread,
            _ => Breakdown::None,
        }
    }

    pub(super) fn printer(&self) -> Printer {
        let mut printer = Printer::default();
        printer.is_default_set = !self.events.has_events;
        printer.style = match self.field_separator.as_deref() {
            Some(r"\t") => Style::Csv("\t".into()),
            Some(separator) => Style::Csv(separator.into()),
            None if self.json_output => Style::Json,
            None => Style::Text,
        };
        printer
    }

    pub(super) fn subject(&self, options: &Options) -> String {
        let list = |ids: &[u32]| ids.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        match (&options.target, &options.cpus) {
            (Target::Processes(pids), _) => format!("process id '{}'", list(pids)),
            (Target::Threads(tids), _) => format!("thread id '{}'", list(tids)),
            (Target::System, Some(cpus)) if !self.target.all_cpus => format!("'CPU(s) {cpus}'"),
            (Target::System, _) => "'system wide'".to_owned(),
            _ => format!("'{}'", self.workload.join(" ".as_ref()).display()),
        }
    }
}
