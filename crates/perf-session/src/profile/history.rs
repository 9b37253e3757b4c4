//! A sample's last branches as its stack: see [`Unit::Histories`](super::Unit::Histories).

use std::ops::AddAssign;

use perfdata_format::Branch;

use super::branch_kinds::BranchKinds;
use super::branch_rows::frame_of;
use super::rows::Batch;
use super::worker::RowWriter;
use super::{Entry, Profile};
use crate::Sample;

/// What is known of the branches that one frame of a history stands for.
#[derive(Clone, Copy, Debug, Default)]
pub struct BranchSums {
    /// How many arrived at it.
    pub arrivals: u32,
    /// How many of those were mispredicted.
    pub mispredicted: u32,
    /// How many aborted a transaction.
    pub aborts: u32,
    /// The kinds that any of them had.
    pub kinds: BranchKinds,
    /// How many left from it.
    pub departures: u32,
    /// The further rounds of a loop that those stand for, which have no frames of their own.
    pub folded_rounds: u32,
    /// The cycles that led up to those that left.
    pub cycles: u64,
}

impl AddAssign for BranchSums {
    fn add_assign(&mut self, other: Self) {
        self.arrivals = self.arrivals.saturating_add(other.arrivals);
        self.mispredicted = self.mispredicted.saturating_add(other.mispredicted);
        self.aborts = self.aborts.saturating_add(other.aborts);
        self.kinds |= other.kinds;
        self.departures = self.departures.saturating_add(other.departures);
        self.folded_rounds = self.folded_rounds.saturating_add(other.folded_rounds);
        self.cycles = self.cycles.saturating_add(other.cycles);
    }
}

impl Profile {
    /// One for each frame of an entry's stack, if the profile is of histories.
    #[doc(hidden)]
    pub fn branch_sums(&self, entry: &Entry) -> &[BranchSums] {
        self.branch_sums.get(entry.stack.clone()).unwrap_or_default()
    }
}

impl RowWriter<'_> {
    /// Appends the target and the source of each branch, from the newest.
    pub(super) fn push_history(&mut self, sample: &Sample<'_>, batch: &mut Batch) {
        let branches = sample.fields.branch_stack.iter().flat_map(|stack| stack.iter());
        let branches = branches.take(self.options.max_stack.unwrap_or(usize::MAX));
        // The hardware leaves the entries that it has not yet filled at zero.
        let branches: Vec<_> = branches.filter(|branch| branch.from != 0).collect();
        for (branch, folded_rounds) in without_loops(&branches) {
            let arrival = BranchSums {
                arrivals: 1,
                mispredicted: branch.mispredicted.into(),
                aborts: branch.abort.into(),
                kinds: BranchKinds::of(&branch),
                ..BranchSums::default()
            };
            let departure = BranchSums {
                departures: 1,
                folded_rounds,
                cycles: branch.cycles.into(),
                ..BranchSums::default()
            };
            for (address, sums) in [(branch.to, arrival), (branch.from, departure)] {
                self.push_frame(sample, frame_of(sample, address), &mut batch.stacks);
                // Of a place with inlined functions, the outermost has the sums.
                if batch.branch_sums.len() < batch.stacks.len() {
                    batch.branch_sums.resize(batch.stacks.len() - 1, BranchSums::default());
                    batch.branch_sums.push(sums);
                }
            }
        }
    }
}

/// Leaves out each run of branches that repeats the run before it, or starts to and is then cut off.
/// The first branch of the run that stays is given with the number of such rounds.
fn without_loops(mut rest: &[Branch]) -> Vec<(Branch, u32)> {
    let mut kept: Vec<(Branch, u32)> = Vec::with_capacity(rest.len());
    while let Some(next) = rest.first() {
        let is_repeated = |&start: &usize| {
            kept[start..].iter().zip(rest).all(|((earlier, _), later)| earlier.from == later.from)
        };
        let start = kept.iter().position(|(earlier, _)| earlier.from == next.from);
        let length = match start.filter(is_repeated) {
            Some(start) => {
                kept[start].1 += 1;
                kept.len() - start
            }
            None => {
                kept.push((*next, 0));
                1
            }
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    kept
}
