//! The flags for the rows and columns of `report` and `top`.

use std::io::{self, IsTerminal};

use clap::Args;
use perf_report::{Fields, FunctionPattern, Options};

use crate::reading::ReadingFlags;
use crate::text_output::{may_colour, terminal_width};

#[derive(Debug, Args)]
#[command(next_help_heading = "Table")]
pub(crate) struct TableFlags {
    /// Write text, also on a terminal
    #[arg(long, overrides_with = "tui")]
    stdio: bool,
    /// Open the browser (the default on a terminal)
    #[arg(long)]
    tui: bool,
    /// What tells rows apart: comm, pid, tgid, dso, symbol, srcline, srcfile, cpu, cgroup, trace,
    /// time, parent, a tracepoint's field, and more that a wrong key lists. With overhead among
    /// them, rows are in the order of the list
    #[arg(short, long, value_name = "KEY,...", value_parser = Fields::sort_list)]
    pub(crate) sort: Option<Fields>,
    /// The columns: sort keys, overhead, overhead_children, overhead_sys, overhead_us, sample,
    /// period, latency, latency_children, weight. A + before the list adds to the usual ones
    #[arg(long, value_name = "FIELD,...")]
    fields: Option<Fields>,
    /// Give each sort key a level of rows, which divide the row above them
    #[arg(short = 'H', long)]
    hierarchy: bool,
    /// The width of each column of text, to which names are cut; 0 leaves one as it is
    #[arg(short = 'w', long, value_name = "WIDTH,...", value_delimiter = ',', action = clap::ArgAction::Set)]
    column_widths: Vec<u16>,
    /// Add columns with the shares in the kernel and in user space
    #[arg(long, visible_alias = "showcpuutilization")]
    show_cpu_utilization: bool,
    /// Count a sample for every function of its stack too (the default)
    #[arg(long)]
    children: bool,
    /// Count a sample only for the function that it fell in
    #[arg(long, overrides_with = "children")]
    no_children: bool,
    /// Add a column with the number of samples
    #[arg(short = 'n', long)]
    show_nr_samples: bool,
    /// Add a column with the sum of the samples' periods
    #[arg(long)]
    show_total_period: bool,
    /// Leave out the rows and branches whose share is below this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    percent_limit: Option<f64>,
    /// Whether shares are of all samples (the default), or of those that the filters keep
    #[arg(long, value_name = "WHOLE", value_parser = ["absolute", "relative"])]
    percentage: Option<String>,
    /// Show events side by side, also if none were recorded as a group
    #[arg(long)]
    group: bool,
    /// Give each member of a group a table of its own
    #[arg(long, overrides_with = "group")]
    no_group: bool,
    /// Order the rows of a group by this member, counting from 0
    #[arg(long, value_name = "N", conflicts_with = "no_group")]
    group_sort_idx: Option<usize>,
    /// Read at most this many frames of a stack
    #[arg(long, value_name = "N")]
    max_stack: Option<usize>,
    /// Count a sample for the outermost function of its stack that matches this, without its callees
    #[arg(long, value_name = "REGEX")]
    ignore_callees: Option<FunctionPattern>,
    /// Show the fields of tracepoints as they were recorded, in place of their texts
    #[arg(long)]
    raw_trace: bool,
}

impl TableFlags {
    /// `needs_text` says that another flag has asked for what only text has.
    pub(crate) fn options(
        &self,
        reading: &ReadingFlags,
        needs_text: bool,
    ) -> anyhow::Result<Options> {
        let needs_text = needs_text || self.hierarchy || !self.column_widths.is_empty();
        let has_terminal = io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        anyhow::ensure!(!self.tui || has_terminal, "--tui needs a terminal; --stdio writes text");
        anyhow::ensure!(!self.tui || !needs_text, "another flag asks for text, so leave --tui out");
        let mut options = Options::default();
        options.sort.clone_from(&self.sort);
        options.fields.clone_from(&self.fields);
        options.column_widths = self.column_widths.iter().map(|&width| width.into()).collect();
        options.hierarchy = self.hierarchy;
        options.show_cpu_modes = self.show_cpu_utilization;
        options.no_children = self.no_children;
        options.no_inline = reading.no_inline;
        options.max_stack = self.max_stack;
        options.ignore_callees.clone_from(&self.ignore_callees);
        options.raw_trace = self.raw_trace;
        options.show_samples = self.show_nr_samples;
        options.show_period = self.show_total_period;
        options.percent_limit = self.percent_limit;
        options.relative_shares = self.percentage.as_deref() == Some("relative");
        options.group_sort_index = self.group_sort_idx.unwrap_or(0);
        options.split_groups = self.no_group;
        options.join_events = self.group;
        options.colour = may_colour();
        options.terminal_width = terminal_width();
        options.for_browser = has_terminal && !self.stdio && !needs_text;
        Ok(options)
    }
}

pub(crate) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("give a percentage, such as 5 or 0.5")
}
