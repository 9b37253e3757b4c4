//! Sorts branches by their type, their direction and how far they go.

use std::ops::{AddAssign, BitOrAssign};

use perfdata_format::Branch;

const SHAPES: [&str; 4] = ["COND_FWD", "COND_BWD", "CROSS_4K", "CROSS_2M"];
const KIND_COUNT: usize = SHAPES.len() + Branch::KIND_NAMES.len();
const FORWARD: BranchKinds = BranchKinds(1);
const BACKWARD: BranchKinds = BranchKinds(1 << 1);
const CROSSES_PAGE: BranchKinds = BranchKinds(1 << 2);
const CROSSES_HUGE_PAGE: BranchKinds = BranchKinds(1 << 3);
const CONDITIONAL: BranchKinds = BranchKinds(1 << (SHAPES.len() + 1));

/// A set of the kinds that perf's statistics list. A branch whose type was not recorded has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchKinds(u32);

/// How many branches were of each kind.
#[derive(Clone, Debug, Default)]
pub struct BranchCounts {
    counts: [u64; KIND_COUNT],
    /// Of those that have a type.
    total: u64,
}

impl BranchKinds {
    #[inline]
    pub(super) fn of(branch: &Branch) -> Self {
        let position = branch.kind_position();
        if position == 0 || branch.from == 0 {
            return Self::default();
        }
        let mut kinds = Self(1 << (SHAPES.len() + position));
        if kinds == CONDITIONAL {
            kinds |= if branch.to > branch.from { FORWARD } else { BACKWARD };
        }
        let distance = branch.from ^ branch.to;
        if distance >> 21 != 0 {
            kinds |= CROSSES_HUGE_PAGE;
        } else if distance >> 12 != 0 {
            kinds |= CROSSES_PAGE;
        }
        kinds
    }

    /// As a frame of a history lists them: directions, other types, and then distances.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let types = (SHAPES.len()..KIND_COUNT).filter(|&position| 1 << position != CONDITIONAL.0);
        let positions = (0..2).chain(types).chain(2..SHAPES.len());
        positions.filter(move |position| self.0 >> position & 1 != 0).map(name_at)
    }
}

impl BitOrAssign for BranchKinds {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BranchCounts {
    #[inline]
    pub(super) fn add(&mut self, branch: &Branch) {
        let mut bits = BranchKinds::of(branch).0;
        self.total += u64::from(bits != 0);
        while bits != 0 {
            self.counts[bits.trailing_zeros() as usize] += 1;
            bits &= bits - 1;
        }
    }

    /// Each kind that any branch had, with its percentage of the branches that have a type.
    pub fn shares(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let counted = self.counts.iter().enumerate().filter(|(_, count)| **count > 0);
        counted.map(|(at, &count)| (name_at(at), 100.0 * count as f64 / self.total as f64))
    }
}

impl AddAssign<&Self> for BranchCounts {
    fn add_assign(&mut self, other: &Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.total += other.total;
    }
}

fn name_at(position: usize) -> &'static str {
    SHAPES.get(position).unwrap_or_else(|| &Branch::KIND_NAMES[position - SHAPES.len()])
}
