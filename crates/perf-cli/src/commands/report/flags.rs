//! The flags of `report`.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ColorChoice};
use perf_report::{CallGraph, FunctionPattern, HealthFormat, Options, TaskDetail, View};

use super::view_flags::ViewFlags;
use crate::annotate_flags::AnnotateFlags;
use crate::data_set_flags::DataSetFlags;
use crate::exact_flags::ExactFlags;
use crate::input::InputFlags;
use crate::reading::{HeaderFlags, ReadingFlags};
use crate::satisfied_flags::SatisfiedNameFlags;
use crate::switch_flags::SwitchFlags;
use crate::table_flags::TableFlags;
use crate::wall_flags::WallFlags;

#[derive(Debug, Args)]
#[command(mut_arg("modules", |modules| modules.short('m')))]
#[command(mut_arg("dsos", |dsos| dsos.short('d')), mut_arg("fields", |fields| fields.short('F')))]
pub(crate) struct Flags {
    #[command(flatten)]
    pub(super) input: InputFlags,
    /// Show only the rows of functions whose names have this text
    #[arg(value_name = "TEXT", conflicts_with = "symbol_filter")]
    symbol_text: Option<String>,
    /// The same
    #[arg(long, value_name = "TEXT", help_heading = "Filters")]
    symbol_filter: Option<String>,
    /// Only the times when so many of the workload's threads were running, such as 1 or 2,8-16
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = range, help_heading = "Filters")]
    parallelism: Vec<RangeInclusive<u32>>,
    /// Only the CPUs of this socket
    #[arg(long, value_name = "N", conflicts_with = "cpu", help_heading = "Filters")]
    pub(super) socket_filter: Option<i32>,
    #[command(flatten)]
    pub(super) switch: SwitchFlags,
    /// How to show stacks: graph, fractal, flat, folded or none; a least percentage, and then the
    /// most entries; caller or callee; function, srcline or address; branch; percent, period or count
    /// [default: graph,0.5]
    #[arg(short = 'g', long, value_name = "WORD,...", num_args = 0..=1, default_missing_value = "")]
    call_graph: Option<CallGraph>,
    /// Start stacks from their callers
    #[arg(short = 'G', long)]
    inverted: bool,
    /// Leave out the samples and frames that are in no known function
    #[arg(short = 'U', long, conflicts_with_all = ["stats", "health"])]
    hide_unresolved: bool,
    /// Add a column with the function of the stack that matches this
    #[arg(short, long, value_name = "REGEX", conflicts_with_all = ["stats", "health"])]
    parent: Option<FunctionPattern>,
    /// Leave out the samples that have no such parent
    #[arg(short = 'x', long, conflicts_with_all = ["stats", "health"])]
    exclude_other: bool,
    /// The length of a slice for --sort time, in s, ms, us or ns [default: 100ms]
    #[arg(long, value_name = "TIME", value_parser = time_quantum)]
    time_quantum: Option<Duration>,
    /// Write times to the nanosecond
    #[arg(long)]
    ns: bool,
    /// Write source files with their folders
    #[arg(long)]
    full_source_path: bool,
    #[command(flatten)]
    wall: WallFlags,
    /// Part the columns with this, in place of padding
    #[arg(short = 't', long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    field_separator: Option<String>,
    /// Count the records of each type, in place of the table
    #[arg(long, conflicts_with_all = OF_ROWS, conflicts_with_all = ["weight_by", "wall", "wakers", "hide_idle", "itrace", "exact"])]
    stats: bool,
    /// Dump every record, and then count them, in place of the table
    #[arg(short = 'D', long, conflicts_with_all = ["stats", "health", "json", "tasks", "mmaps", "sort", "call_graph", "weight_by", "wall", "wakers", "hide_idle"], conflicts_with_all = OF_ROWS, conflicts_with_all = OF_TEXT_TABLES)]
    dump_raw_trace: bool,
    /// Leave out the types and events that have no records (the default)
    #[arg(long)]
    skip_empty: bool,
    /// With --stats, list those too
    #[arg(long, overrides_with = "skip_empty", requires = "stats")]
    no_skip_empty: bool,
    /// Lead with shares of elapsed time, of a recording made with --switch-events
    #[arg(long, conflicts_with = "stats")]
    latency: bool,
    /// End with what each thread counted, of a recording made with -s
    #[arg(short = 'T', long, conflicts_with_all = ["stats", "wall", "wakers", "hide_idle"])]
    threads: bool,
    /// With -T, a line for each thread (normal), or for each of its events (raw)
    #[arg(long, value_name = "STYLE", value_parser = ["normal", "raw"], requires = "threads")]
    pretty: Option<String>,
    /// Take the records in the file's order, and not by time
    #[arg(long)]
    pub(super) disable_order: bool,
    /// List the recorded threads as a tree, in place of the table
    #[arg(long, conflicts_with_all = NOT_FOR_TASKS, conflicts_with_all = OF_ROWS, conflicts_with_all = OF_TEXT_TABLES)]
    tasks: bool,
    /// List them with their mappings
    #[arg(long, conflicts_with_all = NOT_FOR_TASKS, conflicts_with_all = OF_ROWS, conflicts_with_all = OF_TEXT_TABLES)]
    mmaps: bool,
    /// Say how good the data is and what would mend it, in place of the table
    #[arg(long, conflicts_with_all = ["stats", "sort", "show_nr_samples", "show_total_period", "percent_limit", "no_group", "call_graph", "field_separator", "weight_by", "wall", "wakers", "hide_idle"], conflicts_with_all = OF_ROWS, conflicts_with_all = OF_TEXT_TABLES)]
    health: bool,
    /// Write the table, or that account, as JSON
    #[arg(long, conflicts_with_all = ["stats", "header", "header_only", "show_info", "field_separator"], conflicts_with_all = OF_TEXT_TABLES)]
    pub(super) json: bool,
    /// Whether to colour text: always, never, or auto for on a terminal
    #[arg(long, value_name = "WHEN", num_args = 0..=1, default_missing_value = "always", conflicts_with = "json")]
    stdio_color: Option<ColorChoice>,
    /// Leave out the comment lines and warnings
    #[arg(short, long)]
    pub(super) quiet: bool,
    #[command(flatten)]
    pub(super) header: HeaderFlags,
    #[command(flatten)]
    pub(super) reading: ReadingFlags,
    #[command(flatten)]
    pub(super) exact: ExactFlags,
    #[command(flatten)]
    pub(super) table: TableFlags,
    #[command(flatten)]
    pub(super) annotate: AnnotateFlags,
    #[command(flatten)]
    pub(super) data_sets: DataSetFlags,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    _satisfied: SatisfiedNameFlags,
}

/// The flags that lay a table out as text.
const OF_TEXT_TABLES: &[&str] = &[
    "hierarchy",
    "fields",
    "column_widths",
    "show_cpu_utilization",
    "threads",
    "latency",
    "group",
    "group_sort_idx",
];

/// The flags that choose among the rows of a table, or the samples of those alone.
const OF_ROWS: &[&str] = &[
    "symbol_text",
    "symbol_filter",
    "parallelism",
    "switch_on",
    "switch_off",
    "ignore_callees",
    "raw_trace",
];

/// The other views, and what chooses samples, of which a list of threads reads none.
const NOT_FOR_TASKS: &[&str] = &[
    "stats",
    "health",
    "json",
    "sort",
    "call_graph",
    "parent",
    "hide_unresolved",
    "weight_by",
    "wall",
    "wakers",
    "hide_idle",
    "cpu",
    "socket_filter",
    "time",
    "pid",
    "tid",
    "comms",
    "dsos",
    "symbols",
];

/// What a report is of.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    /// The sums of the samples.
    Table,
    /// The number of records of each type.
    Statistics {
        lists_zeros: bool,
    },
    /// Every record.
    Dump,
    Tasks(TaskDetail),
    Health(HealthFormat),
}

/// A number without a unit is of nanoseconds, as in perf.
fn time_quantum(text: &str) -> Result<Duration, &'static str> {
    const HINT: &str = "give a whole number above zero and s, ms, us or ns, such as 10ms";
    let digits = text.trim_end_matches(char::is_alphabetic);
    let count = digits.trim().parse().ok().filter(|&count| count > 0).ok_or(HINT)?;
    match &text[digits.len()..] {
        "s" => Ok(Duration::from_secs(count)),
        "ms" => Ok(Duration::from_millis(count)),
        "us" => Ok(Duration::from_micros(count)),
        "ns" | "" => Ok(Duration::from_nanos(count)),
        _ => Err(HINT),
    }
}

/// `N` or `N-M`.
fn range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range =
        first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(first, last)| first..=last);
    range.filter(|range| !range.is_empty()).ok_or("give numbers of threads, such as 1 or 2,8-16")
}

impl Flags {
    pub(super) fn subject(&self) -> Subject {
        let health = if self.json { HealthFormat::Json } else { HealthFormat::Text };
        let subjects = [
            (self.stats, Subject::Statistics { lists_zeros: self.no_skip_empty }),
            (self.dump_raw_trace, Subject::Dump),
            (self.mmaps, Subject::Tasks(TaskDetail::Mappings)),
            (self.tasks, Subject::Tasks(TaskDetail::Names)),
            (self.health, Subject::Health(health)),
        ];
        let chosen = subjects.into_iter().find(|(is_chosen, _)| *is_chosen);
        chosen.map_or(Subject::Table, |(_, subject)| subject)
    }

    /// Refuses what a data set cannot answer.
    pub(super) fn check_stored(&self) -> anyhow::Result<()> {
        let of_records = [
            ("--stats", self.stats),
            ("--dump-raw-trace", self.dump_raw_trace),
            ("--tasks", self.tasks),
            ("--mmaps", self.mmaps),
            ("--threads", self.threads),
            ("--health", self.health),
            ("--header", self.header.is_wanted()),
            ("--wakers", self.wall.wakers),
        ];
        self.reading.check_stored(&self.input, &of_records)
    }

    pub(super) fn options(&self) -> anyhow::Result<Options> {
        let needs_text = self.json
            || !matches!(self.subject(), Subject::Table)
            || matches!(self.view.view(), View::BranchHistories | View::Blocks)
            || self.stdio_color.is_some()
            || self.threads
            || self.header.is_wanted()
            || self.call_graph.is_some_and(CallGraph::divides_functions)
            || self.field_separator.is_some();
        let mut options = self.table.options(&self.reading, needs_text)?;
        options.view = self.view.view();
        options.symbol_filter = self.symbol_filter.clone().or_else(|| self.symbol_text.clone());
        options.parallelism.clone_from(&self.parallelism);
        options.thread_counts_by_event = self.pretty.as_deref() == Some("raw");
        options.call_graph = if self.inverted {
            Some(self.call_graph.unwrap_or_default().inverted())
        } else {
            self.call_graph
        };
        options.field_separator.clone_from(&self.field_separator);
        let WallFlags { wall, wakers, hide_idle } = self.wall;
        (options.wall_time, options.wakers, options.no_idle_threads) = (wall, wakers, hide_idle);
        anyhow::ensure!(
            !(wakers && self.json && options.no_children && self.call_graph.is_none()),
            "wakers are shown only in trees and among the children; add -g"
        );
        options.no_unnamed = self.hide_unresolved;
        options.time_quantum = self.time_quantum;
        options.nanoseconds = self.ns;
        options.full_source_paths = self.full_source_path;
        options.parent.clone_from(&self.parent);
        options.only_with_parent = self.exclude_other;
        options.thread_counts = self.threads;
        options.latency = self.latency;
        match self.stdio_color {
            Some(ColorChoice::Always) => options.colour = true,
            Some(ColorChoice::Never) => options.colour = false,
            Some(ColorChoice::Auto) | None => {}
        }
        options.quiet = self.quiet;
        Ok(options)
    }
}
