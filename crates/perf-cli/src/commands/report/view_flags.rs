//! The flags that choose what a report adds up.

use clap::{ArgGroup, Args};
use perf_report::View;

/// What takes the place of the table, or changes what a sample weighs.
const OTHER_SUMS: [&str; 9] = [
    "stats",
    "dump_raw_trace",
    "tasks",
    "mmaps",
    "health",
    "weight_by",
    "wall",
    "wakers",
    "hide_idle",
];
/// What needs one row for a sample.
const OF_WHOLE_SAMPLES: [&str; 4] = ["switch_on", "switch_off", "latency", "parallelism"];
/// The table of blocks has its own rows and columns.
const NOT_FOR_BLOCKS: [&str; 12] = [
    "json",
    "sort",
    "fields",
    "hierarchy",
    "column_widths",
    "field_separator",
    "show_nr_samples",
    "show_total_period",
    "show_cpu_utilization",
    "symbol_filter",
    "symbol_text",
    "parent",
];

#[derive(Debug, Args)]
#[command(next_help_heading = "Branches and memory")]
#[command(group(ArgGroup::new("view").conflicts_with_all(OTHER_SUMS)))]
pub(super) struct ViewFlags {
    /// Count the taken branches of a recording made with -b, in place of its samples
    #[arg(short, long, conflicts_with_all = OF_WHOLE_SAMPLES, conflicts_with_all = OTHER_SUMS, conflicts_with = "mem_mode")]
    branch_stack: bool,
    /// Count the samples (the default)
    #[arg(long, overrides_with = "branch_stack")]
    no_branch_stack: bool,
    /// Show the branches that led up to the samples, in place of their stacks
    #[arg(long, group = "view")]
    branch_history: bool,
    /// Rank the runs of code between branches by the cycles that they took
    #[arg(long, group = "view", conflicts_with_all = OF_WHOLE_SAMPLES, conflicts_with_all = NOT_FOR_BLOCKS)]
    total_cycles: bool,
    /// Weigh sampled memory accesses by their latency, and show where they went
    #[arg(long, group = "view")]
    mem_mode: bool,
}

impl ViewFlags {
    pub(super) fn view(&self) -> View {
        let views = [
            (self.total_cycles, View::Blocks),
            (self.branch_history, View::BranchHistories),
            (self.branch_stack, View::Branches),
            (self.mem_mode, View::Accesses),
        ];
        views.into_iter().find(|(is_chosen, _)| *is_chosen).map_or(View::Samples, |(_, view)| view)
    }
}
