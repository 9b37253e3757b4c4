//! What the text of a report says about branches, besides their rows.

use std::io::{self, Write};

use perf_session::{BranchCounts, BranchSums};

use crate::model::percent;

/// What follows the name of a frame in a history, such as ` (COND_BWD predicted:50.0%)`.
pub(super) fn frame_note(sums: &BranchSums) -> String {
    let mut words: Vec<_> = sums.kinds.names().map(str::to_owned).collect();
    let share = |count: u32| percent(count.into(), sums.arrivals.into());
    if sums.mispredicted > 0 {
        words.push(format!("predicted:{:.1}%", 100.0 - share(sums.mispredicted)));
    }
    if sums.aborts > 0 {
        words.push(format!("abort:{:.1}%", share(sums.aborts)));
    }
    for (name, sum) in [("cycles", sums.cycles), ("iter", sums.folded_rounds.into())] {
        let average = sum.checked_div(sums.departures.into()).filter(|&average| average > 0);
        words.extend(average.map(|average| format!("{name}:{average}")));
    }
    if words.is_empty() { String::new() } else { format!(" ({})", words.join(" ")) }
}

/// The share of each kind of branch, if their types were recorded.
pub(super) fn write_statistics(counts: &BranchCounts, out: &mut impl Write) -> io::Result<()> {
    if counts.shares().next().is_some() {
        writeln!(out, "#\n# Branch Statistics:\n#")?;
    }
    counts.shares().try_for_each(|(name, share)| writeln!(out, "{name:>8}: {share:5.1}%"))
}
