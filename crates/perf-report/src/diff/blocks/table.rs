//! Two profiles' blocks, in the form of `perf diff --compute cycles`.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::{Block, BlockKey, BlockProfile};
use crate::model::percent;

const CHANGE_WIDTH: usize = 70;
const SPREAD_WIDTH: usize = 17;
const DSO_HEADING: &str = "Shared Object";

/// What [`BlockProfile::write_changes`] shows.
#[derive(Clone, Copy, Debug, Default)]
#[doc(hidden)]
pub struct BlockTableOptions {
    /// Adds each change's standard error, and a histogram of the later cycles.
    pub show_spread: bool,
    /// Leaves out the comment lines.
    pub quiet: bool,
}

struct Row<'p> {
    key: &'p BlockKey,
    /// Of its function, in the earlier profile.
    period: u64,
    before: &'p Block,
    after: &'p Block,
}

impl BlockProfile {
    /// Lists the blocks that both have, of the functions that this one has samples in.
    pub fn write_changes(
        &self,
        later: &Self,
        options: BlockTableOptions,
        mut out: impl Write,
    ) -> io::Result<()> {
        let rows = self.blocks.iter().filter_map(|(key, before)| {
            let period = *self.periods.get(&key.function)?;
            Some(Row { key, period, before, after: later.blocks.get(key)? })
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| {
            (Reverse(row.period), &row.key.function, Reverse(row.change().abs()))
        });

        let dso_width =
            rows.iter().map(|row| row.after.dso.len()).fold(DSO_HEADING.len(), usize::max);
        let line = |[baseline, change, spread, dso, symbol]: [&str; 5]| {
            let spread = if options.show_spread {
                format!("{spread:>SPREAD_WIDTH$}  ")
            } else {
                String::new()
            };
            format!("{baseline:>8}  {change:>CHANGE_WIDTH$}  {spread}{dso:dso_width$}  {symbol}")
        };
        if !options.quiet {
            let change = "[Program Block Range] Cycles Diff";
            let headings = line(["Baseline", change, "stddev/Hist", DSO_HEADING, "Symbol"]);
            let dots = [8, CHANGE_WIDTH, SPREAD_WIDTH, dso_width, 6].map(|width| ".".repeat(width));
            let dots = line(dots.each_ref().map(String::as_str));
            writeln!(out, "# Event '{}'\n#\n# {headings}\n# {dots}\n#", self.event_name)?;
        }
        for row in rows {
            let baseline = format!("{:.2}%", percent(row.period, self.total));
            let change = format!("{} {:4}", row.range(), row.change());
            let level = if row.after.is_kernel { 'k' } else { '.' };
            let symbol = format!("[{level}] {}", row.key.function);
            writeln!(
                out,
                "  {}",
                line([&baseline, &change, &row.spread(), &row.after.dso, &symbol])
            )?;
        }
        out.flush()
    }
}

impl Row<'_> {
    /// As in perf, each mean is first cut to whole cycles.
    fn change(&self) -> i64 {
        self.after.cycles.mean() as i64 - self.before.cycles.mean() as i64
    }

    fn range(&self) -> String {
        let BlockKey { function, start, end } = self.key;
        match &self.after.lines {
            Some([first, last]) => format!("[{first} -> {last}]"),
            None => format!("[{function}+{start} -> {function}+{end}]"),
        }
    }

    fn spread(&self) -> String {
        if self.change() == 0 {
            return String::new();
        }
        let (before, after) = (&self.before.cycles, &self.after.cycles);
        let error = (before.variance_of_mean() + after.variance_of_mean()).sqrt();
        let share = 100.0 * error / (after.mean() - before.mean()).abs();
        format!("±{share:5.1}% {} ", after.histogram())
    }
}
