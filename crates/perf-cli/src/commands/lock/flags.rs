//! The flags of `lock contention`, and the options that they stand for.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::{ArgAction, Args};
use event_spec::CallGraph;
use perf_record::{BufferSize, Target};
use perf_trace::lock::{ContentionOptions, Figure, Grouping, TextOptions};

use super::scopes::scope;
use crate::target_flags::{choose_target, task_id};
use crate::unsupported::flag_message;

pub(super) const WHY_NOT_SOME_CPUS: &str =
    "a wait can begin on one CPU and end on another, so leave out -C";

/// As in perf, these can come before the subcommand too.
#[derive(Debug, Args)]
pub(super) struct CommonFlags {
    /// The recording, or - for standard input [default: perf.data, or standard input if that is a pipe]
    #[arg(short, long, value_name = "FILE")]
    pub(super) input: Option<PathBuf>,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    pub(super) force: bool,
    /// The file to write, or - for standard output [default: - with --user or --json, else standard error]
    #[arg(long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Print only the rows, and errors
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// Show every stack of every row; twice, also what is being done
    #[arg(short, long, action = ArgAction::Count)]
    pub(super) verbose: u8,
    /// Look for binaries under this folder; with ",flat", by their last name alone
    #[arg(long, value_name = "DIR", help_heading = "Names")]
    pub(super) symfs: Option<PathBuf>,
    /// A copy of the recorded kernel's /proc/kallsyms
    #[arg(long, value_name = "FILE", help_heading = "Names")]
    pub(super) kallsyms: Option<PathBuf>,
    /// The recorded kernel's vmlinux
    #[arg(long, value_name = "FILE", help_heading = "Names")]
    pub(super) vmlinux: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct ContentionFlags {
    /// Show programs' own locks, instead of the kernel's
    #[arg(long)]
    pub(super) user: bool,
    /// Write JSON
    #[arg(long, conflicts_with_all = ["field", "field_separator"])]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) common: CommonFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    pub(super) live: LiveFlags,
    #[command(flatten)]
    refused: RefusedFlags,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Table")]
struct TableFlags {
    /// A row for each thread
    #[arg(short, long, conflicts_with = "lock_addr")]
    threads: bool,
    /// A row for each lock (the default with --user)
    #[arg(short, long)]
    lock_addr: bool,
    /// Sort by contended, wait_total, wait_max, wait_min or avg_wait
    #[arg(short, long, default_value = "wait_total")]
    key: Figure,
    /// The columns, from the same [default: all but wait_min]
    #[arg(short = 'F', long, value_name = "KEY,...", value_delimiter = ',')]
    field: Vec<Figure>,
    /// Show only so many rows
    #[arg(short = 'E', long, value_name = "N")]
    entries: Option<usize>,
    /// Part the columns with this, and give times in nanoseconds
    #[arg(short = 'x', long, value_name = "SEPARATOR")]
    field_separator: Option<String>,
    /// Look at only so many of each stack's innermost frames
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_stack: Option<u32>,
    /// Pass over so many of them, before the kernel's locking code
    #[arg(long, value_name = "N", default_value_t = 0)]
    stack_skip: usize,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
struct FilterFlags {
    /// Only these types of lock, such as mutex, spinlock or rwsem:W
    #[arg(short = 'Y', long, value_name = "TYPE,...", value_delimiter = ',')]
    type_filter: Vec<String>,
    /// Only the locks with these names or addresses
    #[arg(short = 'L', long, value_name = "LOCK,...", value_delimiter = ',')]
    lock_filter: Vec<String>,
    /// Only waits whose stacks have a function with one of these in its name
    #[arg(short = 'S', long, value_name = "TEXT,...", value_delimiter = ',')]
    callstack_filter: Vec<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Live")]
pub(super) struct LiveFlags {
    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    pub(super) workload: Vec<OsString>,
    /// These running processes
    #[arg(short, long, value_delimiter = ',', value_parser = task_id, conflicts_with = "tid")]
    pid: Vec<u32>,
    /// These running threads
    #[arg(long, value_delimiter = ',', value_parser = task_id)]
    tid: Vec<u32>,
    /// The whole system
    #[arg(short, long, conflicts_with_all = ["pid", "tid"])]
    all_cpus: bool,
    /// Run live, as perf does with this flag, but on the tracepoints and with no BPF program
    #[arg(short = 'b', long)]
    use_bpf: bool,
    /// Take stacks by unwind[,BYTES], dwarf[,BYTES] or fp[,FRAMES] [default: unwind,16384]
    #[arg(long, value_name = "METHOD")]
    pub(super) call_graph: Option<CallGraph>,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, value_name = "SIZE")]
    pub(super) mmap_pages: Option<BufferSize>,
}

/// perf's other flags.
#[derive(Debug, Args)]
struct RefusedFlags {
    #[arg(short = 'C', long, hide = true)]
    cpu: Option<String>,
    #[arg(short = 'o', long, hide = true)]
    lock_owner: bool,
    #[arg(short = 'D', long, hide = true)]
    dump_raw_trace: bool,
    #[arg(long, hide = true)]
    lock_cgroup: bool,
    #[arg(short = 'G', long, hide = true)]
    cgroup_filter: Option<String>,
    #[arg(short = 'J', long, hide = true)]
    inject_delay: Option<String>,
    #[arg(short = 'M', long, hide = true)]
    map_nr_entries: Option<String>,
}

impl CommonFlags {
    /// Takes in those that came before the subcommand.
    pub(super) fn add_earlier(&mut self, earlier: Self) {
        self.force |= earlier.force;
        self.quiet |= earlier.quiet;
        self.verbose = self.verbose.saturating_add(earlier.verbose);
        self.input = self.input.take().or(earlier.input);
        self.output = self.output.take().or(earlier.output);
        self.symfs = self.symfs.take().or(earlier.symfs);
        self.kallsyms = self.kallsyms.take().or(earlier.kallsyms);
        self.vmlinux = self.vmlinux.take().or(earlier.vmlinux);
    }

    pub(super) fn are_for_reading(&self) -> bool {
        let paths = [&self.input, &self.output, &self.symfs, &self.kallsyms, &self.vmlinux];
        self.force || paths.iter().any(|path| path.is_some())
    }
}

impl ContentionFlags {
    pub(super) fn options(&self) -> anyhow::Result<ContentionOptions> {
        self.refused.check()?;
        let Self { table, filters, .. } = self;
        let mut options = ContentionOptions::new(scope(self.user));
        if table.threads {
            options.grouping = Grouping::Thread;
        } else if table.lock_addr {
            options.grouping = Grouping::Lock;
        }
        options.order = table.key;
        options.max_rows = table.entries;
        options.max_stack = table.max_stack.map(|frames| frames as usize);
        options.stack_skip = table.stack_skip;
        options.types.clone_from(&filters.type_filter);
        options.locks.clone_from(&filters.lock_filter);
        options.functions.clone_from(&filters.callstack_filter);
        options.check()?;
        Ok(options)
    }

    pub(super) fn text_options(&self) -> anyhow::Result<TextOptions> {
        let separator = self.table.field_separator.as_ref();
        ensure!(
            separator.is_none_or(|text| !text.is_empty() && !text.contains([':', '+'])),
            "types and callers have : and + in them, so give -x another separator, as in -x,"
        );
        ensure!(
            separator.is_none() || self.common.verbose == 0,
            "-x has no column for the stacks of -v; --json has them all"
        );
        let mut options = TextOptions::default();
        if !self.table.field.is_empty() {
            options.figures.clone_from(&self.table.field);
        }
        if !options.figures.contains(&self.table.key) {
            options.figures.push(self.table.key);
        }
        options.separator = separator.cloned();
        options.only_rows = self.common.quiet;
        options.all_stacks = self.common.verbose > 0;
        Ok(options)
    }

    /// Whether anything looks beyond the kernel's frames.
    pub(super) fn needs_user_stacks(&self) -> bool {
        let has_filter = !self.filters.callstack_filter.is_empty();
        self.user || self.json || self.common.verbose > 0 || has_filter || self.table.stack_skip > 0
    }
}

impl LiveFlags {
    /// What to look at, unless that is a recording.
    pub(super) fn target(&self) -> Option<Target> {
        let has_workload = !self.workload.is_empty();
        let target = choose_target(&self.pid, &self.tid, self.all_cpus || !has_workload);
        let is_live = target != Target::System || self.all_cpus || self.use_bpf;
        is_live.then_some(target)
    }
}

impl RefusedFlags {
    fn check(&self) -> anyhow::Result<()> {
        ensure!(self.cpu.is_none(), WHY_NOT_SOME_CPUS);
        ensure!(
            !self.lock_owner,
            "-o is perf's --lock-owner, and perf-cli does not find the owners of the kernel's locks. \
             --user always shows who released a program's lock, and --output names a file to write"
        );
        let others = [
            ("--dump-raw-trace", self.dump_raw_trace),
            ("--lock-cgroup", self.lock_cgroup),
            ("--cgroup-filter", self.cgroup_filter.is_some()),
            ("--inject-delay", self.inject_delay.is_some()),
            ("--map-nr-entries", self.map_nr_entries.is_some()),
        ];
        match others.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) => bail!(flag_message("lock contention", flag)),
            None => Ok(()),
        }
    }
}
