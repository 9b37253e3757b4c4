//! Whether our reports and folded stacks have the peers' sums.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Context, Result, ensure};

/// Lighter rows include PLT stubs and the vDSO, which the peers name differently.
const LEAST_SHARE: f64 = 0.5;

/// Checks that our heavy rows, with both shares, are those of a peer.
pub(super) fn check_reports<Lines: Iterator<Item = io::Result<String>>>(
    ours: Lines,
    peers: Vec<Lines>,
) -> Result<()> {
    let ours = heavy_rows(ours)?;
    let peers = peers.into_iter().map(heavy_rows).collect::<Result<Vec<_>>>()?;
    ensure!(!ours.is_empty(), "there are no rows");
    let difference = |a: &[String], b: &[String]| {
        Vec::from_iter(a.iter().filter(|name| !b.contains(name)).cloned())
    };
    let differences = peers.iter().map(|peer| [difference(&ours, peer), difference(peer, &ours)]);
    ensure!(
        peers.contains(&ours),
        "only ours, and only each peer's: {:#?}",
        Vec::from_iter(differences)
    );
    Ok(())
}

/// Checks that every peer has our total weight, and that 99% of it is in the same stacks as one's.
pub(super) fn check_folded<Lines: Iterator<Item = io::Result<String>>>(
    ours: Lines,
    peers: Vec<Lines>,
) -> Result<()> {
    let ours = stacks(ours)?;
    let (total, mut most_shared) = (ours.values().sum::<u64>(), 0);
    for peer in peers {
        let theirs = stacks(peer)?;
        let their_total: u64 = theirs.values().sum();
        ensure!(total > 0 && their_total == total, "the weights are {total} and {their_total}");
        let shared = ours.iter().filter_map(|(stack, weight)| Some(theirs.get(stack)?.min(weight)));
        most_shared = most_shared.max(shared.sum());
    }
    ensure!(most_shared * 100 >= total * 99, "only {most_shared} of {total} is in the same stacks");
    Ok(())
}

/// The rows of named functions, sorted.
fn heavy_rows(lines: impl Iterator<Item = io::Result<String>>) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for line in lines {
        // perf gives a caller the privilege level of the first sample that it was in.
        let line = line?.replacen(" [k] ", " [.] ", 1);
        let row = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let share = row.split_once("% ").and_then(|(share, _)| share.parse::<f64>().ok());
        let name = row.split_once(" [.] ").map_or("", |(_, name)| name);
        if share.is_some_and(|share| share >= LEAST_SHARE)
            && !name.starts_with('0')
            && !name.contains("plt")
        {
            rows.push(row);
        }
    }
    rows.sort();
    Ok(rows)
}

fn stacks(lines: impl Iterator<Item = io::Result<String>>) -> Result<BTreeMap<String, u64>> {
    let parse = |line: io::Result<String>| {
        let line = line?;
        let (stack, weight) = line.rsplit_once(' ').context("a line has no weight")?;
        Ok((stack.to_owned(), weight.parse()?))
    };
    lines.map(parse).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_different_share_or_stack_counts() {
        let lines = |text: &'static str| text.lines().map(|line| Ok(line.to_owned()));
        let reports = |ours, theirs| super::check_reports(lines(ours), vec![lines(theirs)]).is_ok();
        assert!(reports("9.00% 1.00% a [.] f\n0.10% 0.10% a [.] g", " 9.00%  1.00%  a  [.] f "));
        assert!(!reports("9.00% 1.00% a [.] f", "9.00% 1.01% a [.] f"));
        assert!(!reports("", ""));
        let folded = |ours, theirs| super::check_folded(lines(ours), vec![lines(theirs)]).is_ok();
        assert!(folded("a;f 99\na;g 1", "a;f 99\na;h 1"));
        assert!(!folded("a;f 98\na;g 2", "a;f 98\na;h 2"));
        assert!(!folded("a;f 99", "a;f 99\na;h 1"));
    }
}
