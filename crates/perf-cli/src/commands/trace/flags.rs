//! The flags of `trace`.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, ArgGroup, Args, ValueEnum};
use event_spec::CallGraph;
use perf_events::CpuList;
use perf_record::BufferSize;
use perf_trace::syscall::{StringLimit, SummaryOptions, Trace};

use crate::commands::record;
use crate::event_flags::EventFlags;
use crate::name_flags::NameFlags;
use crate::target_flags::{task_id, user_id};

/// The flags that say how to record, and so mean nothing for a file.
const LIVE: [&str; 12] = [
    "workload",
    "all_cpus",
    "no_inherit",
    "delay",
    "mmap_pages",
    "call_graph",
    "string_limit",
    "bpf_summary",
    "filter",
    "uid",
    "cgroup",
    "pf",
];

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(subcommand_value_name = "SUBCOMMAND", group(ArgGroup::new("switches").multiple(true)))]
#[command(mut_arg("event", |event| event.visible_alias("expr").help(
    "System calls, globs, groups and other events, as in 'open*,network' or '!futex'"
)))]
pub(crate) struct Flags {
    #[command(subcommand)]
    pub(super) subcommand: Option<Subcommand>,
    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub(super) workload: Vec<OsString>,
    /// Read a recording of `trace record`, or - for standard input
    #[arg(short, long, value_name = "FILE", conflicts_with_all = LIVE)]
    pub(super) input: Option<PathBuf>,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    pub(super) force: bool,
    /// The file to write, or - for standard output [default: standard error; for JSON, standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Write a JSON object on each line
    #[arg(long)]
    pub(super) json: bool,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, value_name = "SIZE")]
    pub(super) mmap_pages: Option<BufferSize>,
    /// Wait this long before tracing
    #[arg(short = 'D', long, value_name = "MS")]
    pub(super) delay: Option<u32>,
    /// Show the events as they were opened
    #[arg(short, long, action = ArgAction::Count)]
    pub(super) verbose: u8,
    /// Print only the trace, and errors
    #[arg(short, long)]
    pub(super) quiet: bool,

    #[command(flatten)]
    pub(super) events: EventFlags<false>,
    /// Show system calls even though -e names only other events
    #[arg(long, overrides_with = "no_syscalls")]
    pub(super) syscalls: bool,
    /// Show no system calls, but only page faults or other events
    #[arg(long)]
    pub(super) no_syscalls: bool,
    /// Show page faults too
    #[arg(short = 'F', long, value_name = "KIND", num_args = 0..=1, ignore_case = true)]
    #[arg(default_missing_value = "maj")]
    pub(super) pf: Option<Faults>,
    /// Keep nothing until this event of -e happens
    #[arg(long, value_name = "EVENT", group = "switches")]
    pub(super) switch_on: Option<String>,
    /// Keep nothing after this event of -e, until the one of --switch-on
    #[arg(long, value_name = "EVENT", group = "switches")]
    pub(super) switch_off: Option<String>,
    /// Show those two events too
    #[arg(long, requires = "switches")]
    pub(super) show_on_off_events: bool,

    /// These running processes; with -i, show only these
    #[arg(short, long, value_delimiter = ',', value_parser = task_id, help_heading = "Target")]
    #[arg(conflicts_with_all = ["tid", "all_cpus"])]
    pub(super) pid: Vec<u32>,
    /// The same for threads
    #[arg(short, long, value_delimiter = ',', value_parser = task_id, help_heading = "Target")]
    #[arg(conflicts_with = "all_cpus")]
    pub(super) tid: Vec<u32>,
    /// The whole system (the default with no command, -p, -t or -i)
    #[arg(short, long, help_heading = "Target")]
    pub(super) all_cpus: bool,
    /// The calls that begin on these CPUs, as in 0,2-3; of the whole system, unless -p or -t is given
    #[arg(short = 'C', long, help_heading = "Target")]
    pub(super) cpu: Option<CpuList>,
    /// The running processes of this user, by name or number, and those that they start
    #[arg(short, long, value_name = "USER", value_parser = user_id, help_heading = "Target")]
    #[arg(conflicts_with_all = ["pid", "tid", "cgroup"])]
    pub(super) uid: Option<u32>,
    /// All that runs in this cgroup
    #[arg(short = 'G', long, value_name = "NAME", help_heading = "Target")]
    #[arg(conflicts_with_all = ["pid", "tid"])]
    pub(super) cgroup: Vec<String>,
    /// Do not follow new threads and children
    #[arg(long, conflicts_with = "all_cpus", help_heading = "Target")]
    pub(super) no_inherit: bool,
    /// Leave out these processes
    #[arg(long, value_name = "PID,...", value_delimiter = ',', value_parser = task_id)]
    #[arg(help_heading = "Target")]
    pub(super) filter_pids: Vec<u32>,

    #[command(flatten)]
    pub(super) lines: LineFlags,
    #[command(flatten)]
    pub(super) summary: SummaryFlags,
    #[command(flatten)]
    pub(super) names: NameFlags,

    /// Changes nothing: events are always put in the order of their times
    #[arg(long, help_heading = "Tuning")]
    sort_events: bool,
    /// Changes nothing: a process's mappings are always read to their end
    #[arg(long, value_name = "MS", help_heading = "Tuning")]
    proc_map_timeout: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Faults {
    /// Those that wait for a disk
    Maj,
    /// The others
    Min,
    /// Both
    All,
}

#[derive(Debug, clap::Subcommand)]
pub(super) enum Subcommand {
    /// Record system calls into perf.data, for `trace -i`
    Record(Box<RecordFlags>),
}

#[derive(Debug, Args)]
pub(super) struct RecordFlags {
    /// Keep this many bytes of each string and buffer, up to 4096 [default: 64]
    #[arg(long, value_name = "BYTES")]
    pub(super) string_limit: Option<StringLimit>,
    #[command(flatten)]
    pub(super) record: record::Flags,
}

#[derive(Debug, Default, PartialEq, Args)]
#[command(next_help_heading = "Lines")]
pub(super) struct LineFlags {
    /// Show only the calls that took longer than this
    #[arg(long, value_name = "MS", value_parser = milliseconds)]
    duration: Option<Duration>,
    /// Show only the calls that failed
    #[arg(long)]
    failure: bool,
    /// Stop after this many calls and events
    #[arg(long, value_name = "N")]
    pub(super) max_events: Option<NonZeroU64>,
    /// Show this many bytes of each string and buffer, up to 4096; paths are whole [default: 64]
    #[arg(long, value_name = "BYTES")]
    pub(super) string_limit: Option<StringLimit>,
    /// Show each call's stack, by fp[,FRAMES], dwarf[,BYTES] or unwind[,BYTES]
    #[arg(long, value_name = "METHOD")]
    pub(super) call_graph: Option<CallGraph>,
    /// Show at most this many frames; implies --call-graph unwind
    #[arg(long, value_name = "N")]
    max_stack: Option<usize>,
    /// Show only what has at least this many frames; implies --call-graph unwind
    #[arg(long, value_name = "N")]
    min_stack: Option<usize>,
    /// Show the kernel's frames in each call's stack too; implies --call-graph unwind
    #[arg(long)]
    kernel_syscall_graph: bool,
    /// Show a tracepoint's fields as `script` does
    #[arg(long = "libtraceevent_print", conflicts_with = "json")]
    libtraceevent_print: bool,
    /// Show a tracepoint's mask of CPUs as a list, such as 0,2-5
    #[arg(long, conflicts_with = "json")]
    bitmask_list: bool,
    /// Give each entry and exit a line too
    #[arg(long, conflicts_with = "json")]
    print_sample: bool,
    /// Show times on the recording's clock, not from the first call
    #[arg(short = 'T', long, conflicts_with = "json")]
    time: bool,
    /// Show each call's CPU
    #[arg(long, conflicts_with = "json")]
    show_cpu: bool,
    /// Show threads with their names (the default)
    #[arg(long, overrides_with = "no_comm")]
    comm: bool,
    /// Show threads by their numbers alone
    #[arg(long, conflicts_with = "json")]
    no_comm: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Summary", group(ArgGroup::new("summaries").multiple(true)))]
pub(super) struct SummaryFlags {
    /// Show only a summary of each thread's calls
    #[arg(short = 's', long = "summary", group = "summaries", conflicts_with = "with_summary")]
    only: bool,
    /// Show the calls, and then their summary
    #[arg(short = 'S', long, group = "summaries")]
    with_summary: bool,
    /// List each call's errors; by itself, it implies -s
    #[arg(long, group = "summaries")]
    errno_summary: bool,
    /// Give each thread's time on a CPU; by itself, it implies -S
    #[arg(long, group = "summaries")]
    pub(super) sched: bool,
    /// Show a table for each thread, or one for all
    #[arg(long, value_name = "MODE", ignore_case = true, requires = "summaries")]
    summary_mode: Option<SummaryMode>,
    /// Show at most this many rows of a table
    #[arg(long, value_name = "N", requires = "summaries")]
    max_summary: Option<usize>,
    /// Fail if the summary cannot be made in the kernel
    #[arg(long, requires = "summaries", conflicts_with_all = ["delay", "max_events"])]
    #[arg(conflicts_with_all = ["cpu", "cgroup", "pf", "sched", "switches", "no_syscalls"])]
    pub(super) bpf_summary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum SummaryMode {
    Thread,
    Total,
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    let number: Option<f64> = text.trim().parse().ok();
    let duration = number.and_then(|number| Duration::try_from_secs_f64(number / 1e3).ok());
    duration.ok_or("give a number of milliseconds, as in 0.5")
}

impl Flags {
    pub(super) fn summary_options(&self) -> Option<SummaryOptions> {
        let flags = &self.summary;
        let mut options = SummaryOptions::default();
        options.total = flags.summary_mode == Some(SummaryMode::Total);
        options.errors = flags.errno_summary;
        options.max_rows = flags.max_summary;
        (flags.only || flags.with_summary || flags.errno_summary || flags.sched).then_some(options)
    }
}

impl SummaryFlags {
    /// Whether there are to be no lines.
    pub(super) fn is_alone(&self) -> bool {
        self.only || self.errno_summary && !self.with_summary
    }
}

impl LineFlags {
    pub(super) fn has_any(&self) -> bool {
        *self != Self::default()
    }

    pub(super) fn needs_stacks(&self) -> bool {
        self.max_stack.is_some() || self.min_stack.is_some() || self.kernel_syscall_graph
    }

    pub(super) fn options(&self) -> Trace {
        let mut trace = Trace::default();
        trace.longer_than = self.duration;
        trace.only_failures = self.failure;
        trace.max_lines = self.max_events.map(NonZeroU64::get);
        trace.max_frames = self.max_stack;
        trace.min_frames = self.min_stack.unwrap_or(0);
        trace.kernel_frames = self.kernel_syscall_graph;
        trace.use_print_formats = self.libtraceevent_print;
        trace.list_masks = self.bitmask_list;
        trace.show_samples = self.print_sample;
        trace.absolute_times = self.time;
        trace.show_cpu = self.show_cpu;
        trace.no_comm = self.no_comm;
        trace
    }
}
