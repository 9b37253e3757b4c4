//! The flags of `perf-cli diff`, and the recordings that they name.

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use perf_report::{Computation, DiffKey};

use crate::data_set_flags::{DataSetFlags, label};
use crate::input::InputFlags;
use crate::page_flags::PageFlags;
use crate::reading::ReadingFlags;
use crate::satisfied_flags::SatisfiedNameFlags;
use crate::table_flags::percentage;

// As in perf, -C is for names of threads.
#[derive(Debug, Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')), mut_arg("cpu", |cpu| cpu.short(None)))]
#[command(mut_arg("comms", |comms| comms.short('C')))]
#[command(mut_arg("modules", |modules| modules.short('m')))]
pub(crate) struct Flags {
    /// The earlier recording
    #[arg(default_value = "perf.data.old")]
    before: PathBuf,
    /// The later one
    #[arg(default_value = "perf.data")]
    after: PathBuf,
    /// Further ones, each compared with the earliest
    #[arg(conflicts_with = "flamegraph")]
    pub(super) later: Vec<PathBuf>,
    /// One data set for both sides, which the --baseline flags tell apart
    #[arg(short, long, value_name = "DIR", conflicts_with_all = ["before", "after"], requires = "baseline")]
    input: Option<PathBuf>,
    /// Count a sample for every function of its stack
    #[arg(long)]
    pub(super) children: bool,
    /// Compare costs, as shares of the earlier total, and not each recording's own shares
    #[arg(long)]
    pub(super) absolute: bool,
    /// Whether shares are of all samples (the default), or of those that the filters keep
    #[arg(long, value_name = "WHOLE", value_parser = ["absolute", "relative"])]
    pub(super) percentage: Option<String>,
    /// What to show of a change: delta-abs, delta, ratio, wdiff:WEIGHT,WEIGHT, or cycles for
    /// each block of code in recordings made with -b
    #[arg(short, long, value_name = "KIND", default_value = "delta-abs", value_parser = comparison)]
    pub(super) compute: Comparison,
    /// With -c cycles, add each change's standard error and a histogram of the later cycles
    #[arg(long)]
    pub(super) cycles_hist: bool,
    /// What tells rows apart: comm, dso and symbol [default: symbol, in whatever file]
    #[arg(short, long, value_name = "KEY,...", value_delimiter = ',')]
    pub(super) sort: Vec<DiffKey>,
    /// Sort by this recording's column, where the earliest is 0
    #[arg(short, long, value_name = "N")]
    pub(super) order: Option<usize>,
    /// Leave out the rows that the earliest recording lacks
    #[arg(short, long)]
    pub(super) baseline_only: bool,
    /// Add each recording's periods
    #[arg(short, long)]
    pub(super) period: bool,
    /// Add the arithmetic
    #[arg(short = 'F', long)]
    pub(super) formula: bool,
    /// Part the columns with this, in place of padding
    #[arg(short = 't', long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    pub(super) field_separator: Option<String>,
    /// Leave out the functions that changed by less than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value = "0")]
    pub(super) percent_limit: f64,
    /// Exit with status 1 if a function rose by more percentage points than this, beyond noise,
    /// or if lost samples could hide that
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub(super) fail_above: Option<f64>,
    /// Also draw a differential flame graph into this file, or a page if it ends in .html; - writes it in place of the table
    #[arg(long, value_name = "FILE")]
    pub(super) flamegraph: Option<PathBuf>,
    #[command(flatten)]
    pub(super) page: PageFlags,
    /// First dump every record of each recording
    #[arg(short = 'D', long, conflicts_with_all = ["flamegraph", "fail_above"])]
    pub(super) dump_raw_trace: bool,
    /// Read files that belong to another user
    #[arg(short, long)]
    force: bool,
    /// Leave out the comment lines and warnings
    #[arg(short, long)]
    pub(super) quiet: bool,
    #[command(flatten)]
    pub(super) reading: ReadingFlags,
    #[command(flatten)]
    _satisfied: SatisfiedNameFlags,
    #[command(flatten)]
    data_sets: DataSetFlags,
    #[command(flatten)]
    baseline: BaselineFlags,
}

#[derive(Debug, Args)]
#[group(id = "baseline")]
#[command(next_help_heading = "Data sets")]
struct BaselineFlags {
    /// For the earlier side, in place of any --where with this key
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    baseline_where: Vec<(String, String)>,
    /// For the earlier side, in place of --since and --until
    #[arg(long, value_name = "TIME")]
    baseline_since: Option<String>,
    /// Likewise
    #[arg(long, value_name = "TIME")]
    baseline_until: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Functions(Computation),
    BlockCycles,
}

fn comparison(text: &str) -> Result<Comparison, String> {
    if text.trim().eq_ignore_ascii_case("cycles") {
        return Ok(Comparison::BlockCycles);
    }
    text.parse().map(Comparison::Functions).map_err(|advice| format!("{advice}; or cycles"))
}

impl Flags {
    /// The inputs in order. What is merged goes with the later ones, or with the one that is both.
    pub(super) fn sides(&self) -> Vec<InputFlags> {
        let BaselineFlags { baseline_where, baseline_since, baseline_until } = &self.baseline;
        let mut earlier = self.data_sets.clone();
        earlier.labels.retain(|(key, _)| baseline_where.iter().all(|(other, _)| other != key));
        earlier.labels.extend(baseline_where.iter().cloned());
        if baseline_since.is_some() || baseline_until.is_some() {
            (earlier.since, earlier.until) = (baseline_since.clone(), baseline_until.clone());
        }
        if self.input.is_none() {
            earlier.merge.clear();
        }
        let later =
            [&self.after].into_iter().chain(&self.later).map(|it| (it, self.data_sets.clone()));
        let input = |(path, flags)| {
            let mut input = InputFlags::new(self.input.as_ref().unwrap_or(path), self.force);
            input.data_sets = Some(flags);
            input
        };
        [(&self.before, earlier)].into_iter().chain(later).map(input).collect()
    }
}

/// Both sides may have one name.
pub(super) fn describe(input: &InputFlags) -> String {
    input.name() + &input.data_sets.as_ref().map(DataSetFlags::describe_filters).unwrap_or_default()
}
