//! `perf-cli report`.

use std::io::{BufWriter, Write};
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ColorChoice};
use perf_report::{Browser, CallGraph, HealthFormat, Options, ParentPattern, Report, TaskDetail};
use perf_session::Session;

use crate::annotate_flags::AnnotateFlags;
use crate::configured_flags::shown_call_graph;
use crate::data_set_flags::DataSetFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::interrupts::Interrupts;
use crate::messages::{self, HealthNotes};
use crate::reading::{HeaderFlags, ReadingFlags};
use crate::table_flags::TableFlags;
use crate::text_output::TextOutput;
use crate::wall_flags::WallFlags;

#[derive(Debug, Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')), mut_arg("fields", |fields| fields.short('F')))]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// How to show stacks: graph, fractal, flat, folded or none; a least percentage, and then the
    /// most entries; caller or callee; function, srcline or address; percent, period or count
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
    parent: Option<ParentPattern>,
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
    #[arg(long, conflicts_with_all = ["weight_by", "wall", "wakers", "hide_idle"])]
    stats: bool,
    /// Dump every record, and then count them, in place of the table
    #[arg(short = 'D', long, conflicts_with_all = ["stats", "health", "json", "tasks", "mmaps", "sort", "call_graph", "weight_by", "wall", "wakers", "hide_idle"], conflicts_with_all = OF_TEXT_TABLES)]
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
    /// List the recorded threads as a tree, in place of the table
    #[arg(long, conflicts_with_all = NOT_FOR_TASKS, conflicts_with_all = OF_TEXT_TABLES)]
    tasks: bool,
    /// List them with their mappings
    #[arg(long, conflicts_with_all = NOT_FOR_TASKS, conflicts_with_all = OF_TEXT_TABLES)]
    mmaps: bool,
    /// Say how good the data is and what would mend it, in place of the table
    #[arg(long, conflicts_with_all = ["stats", "sort", "show_nr_samples", "show_total_period", "percent_limit", "no_group", "call_graph", "field_separator", "weight_by", "wall", "wakers", "hide_idle"], conflicts_with_all = OF_TEXT_TABLES)]
    health: bool,
    /// Write the table, or that account, as JSON
    #[arg(long, conflicts_with_all = ["stats", "header", "header_only", "show_info", "field_separator"], conflicts_with_all = OF_TEXT_TABLES)]
    json: bool,
    /// Whether to colour text: always, never, or auto for on a terminal
    #[arg(long, value_name = "WHEN", num_args = 0..=1, default_missing_value = "always", conflicts_with = "json")]
    stdio_color: Option<ColorChoice>,
    /// Leave out the comment lines and warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    header: HeaderFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    annotate: AnnotateFlags,
    #[command(flatten)]
    data_sets: DataSetFlags,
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
    "time",
    "pid",
    "tid",
    "comms",
    "dsos",
    "symbols",
];

const HEADER_HINT: &str =
    "# To display the perf.data header info, please use --header/--header-only options.\n#";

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

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<()> {
        let mut options = self.options()?;
        self.input.data_sets = Some(self.data_sets.clone());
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
        self.reading.check_stored(&self.input, &of_records)?;
        if options.for_browser {
            self.reading.split_unnamed_by_default();
        }
        let mut out = BufWriter::with_capacity(64 << 10, TextOutput::paged(global)?);
        let notes = if self.health { HealthNotes::OnlyLosses } else { HealthNotes::All };
        self.input.with_session(self.reading.options(global, self.quiet)?, notes, |session| {
            if !self.header.write(session.recording(), &mut out)? {
                return Ok(out.flush()?);
            }
            self.reading.check(session.recording())?;
            if options.call_graph.is_none() && !self.json {
                options.call_graph = shown_call_graph(&global.settings, session.recording());
            }
            options.check(session.recording())?;
            if self.stats && self.no_skip_empty {
                return Ok(perf_report::write_statistics_with_zeros(session, &mut out)?);
            }
            if self.stats {
                return Ok(perf_report::write_statistics(session, &mut out)?);
            }
            if self.tasks || self.mmaps {
                let detail = if self.mmaps { TaskDetail::Mappings } else { TaskDetail::Names };
                return Ok(perf_report::write_tasks(session, detail, &mut out)?);
            }
            if !(self.header.header
                || self.quiet
                || self.json
                || self.health
                || options.for_browser
                || session.recording().stored.is_some())
            {
                writeln!(out, "{HEADER_HINT}")?;
            }
            // What native filters print goes straight to standard output.
            out.flush()?;
            if self.dump_raw_trace {
                let recording = session.recording().clone();
                let summary =
                    perf_script::write_raw_dump(session, &self.input.file(), None, &mut out)?;
                perf_report::write_counts(&recording, &summary, &mut out)?;
                return Ok(out.flush()?);
            }
            if self.health {
                let format = if self.json { HealthFormat::Json } else { HealthFormat::Text };
                perf_report::write_health(session, format, &mut out)?;
                return Ok(());
            }
            self.show(session, &options, &mut out)
        })
    }

    fn show(&self, session: Session, options: &Options, out: impl Write) -> anyhow::Result<()> {
        let recording = session.recording().clone();
        let (report, summary) = Report::collect(session, options)?;
        if self.json {
            report.write_json(out)?;
        } else if !options.for_browser {
            report.write_text(out)?;
        } else if !report.is_empty() {
            let (interrupts, _messages) = (Interrupts::catch()?, messages::hold());
            Browser::new(report, &self.annotate.options()).run(|| interrupts.caught() != 0)?;
        }
        self.reading.warn_of_omissions(&recording, &summary);
        Ok(())
    }

    fn options(&self) -> anyhow::Result<Options> {
        let needs_text = self.json
            || self.stats
            || self.dump_raw_trace
            || self.stdio_color.is_some()
            || self.threads
            || self.tasks
            || self.mmaps
            || self.health
            || self.header.is_wanted()
            || self.call_graph.is_some_and(CallGraph::divides_functions)
            || self.field_separator.is_some();
        let mut options = self.table.options(&self.reading, needs_text)?;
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
