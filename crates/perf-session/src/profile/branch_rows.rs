//! Turns each branch of a sample into a row: see [`Unit::Branches`](super::Unit::Branches).
//!
//! A sample has dozens, and its neighbours mostly have the same. So a batch gets one row for each
//! distinct branch, and a repeat costs one look-up by its raw addresses.

use foldhash::HashMap;
use perfdata_format::{Branch, CpuMode};

use super::aspect::{Aspect, PlacedBranch};
use super::rows::{Batch, Head, Row};
use super::worker::RowWriter;
use super::{PlaceId, Weight};
use crate::{Frame, Sample};

const ONE_BRANCH: Weight = Weight { samples: 1, period: 1 };

/// The branches that have rows in one batch.
#[derive(Default)]
pub(super) struct KnownBranches {
    /// Numbers for what the branches of a sample share: their address space, and the rest of their head.
    settings: HashMap<(usize, Head), u32>,
    /// The position of each one's row.
    rows: HashMap<BranchKey, u32>,
}

#[derive(PartialEq, Eq, Hash)]
struct BranchKey {
    from: u64,
    to: u64,
    block_start: u64,
    /// The setting's number, the cycles and the flags.
    rest: u64,
}

impl KnownBranches {
    pub(super) fn clear(&mut self) {
        self.settings.clear();
        self.rows.clear();
    }
}

/// The end of a branch. Nothing says whose code an address is that no mapping holds.
pub(super) fn frame_of(sample: &Sample<'_>, address: u64) -> Frame {
    let frame = sample.frame_at(address);
    sample.locate(frame).map_or(Frame { mode: CpuMode::CPUMODE_UNKNOWN, ..frame }, |_| frame)
}

impl RowWriter<'_> {
    /// `head` is the sample's own.
    pub(super) fn push_branches(&mut self, sample: &Sample<'_>, head: Head, batch: &mut Batch) {
        let Some(stack) = &sample.fields.branch_stack else { return };
        let settings = &mut batch.known_branches.settings;
        let next_number = settings.len() as u32;
        let shared = (sample.context_key(), Head { sampled: PlaceId(0), ..head });
        let setting = u64::from(*settings.entry(shared).or_insert(next_number));
        let has_blocks = self.options.aspects.contains(&Aspect::BlockStart);

        let mut branches = stack.iter().peekable();
        while let Some(branch) = branches.next() {
            self.branch_counts.add(&branch);
            let block_start = branches.peek().filter(|_| has_blocks).map_or(0, |older| older.to);
            let flags =
                [branch.mispredicted, branch.predicted, branch.in_transaction, branch.abort];
            let flags = u64::from(flags.iter().fold(0u8, |bits, &flag| bits << 1 | u8::from(flag)));
            let rest = setting << 32 | u64::from(branch.cycles) << 8 | flags;
            let key = BranchKey { from: branch.from, to: branch.to, block_start, rest };
            match batch.known_branches.rows.get(&key) {
                Some(&row) => batch.rows[row as usize].weight += ONE_BRANCH,
                None => self.push_new_branch(sample, head, branch, key, batch),
            }
        }
    }

    #[inline(never)]
    fn push_new_branch(
        &mut self,
        sample: &Sample<'_>,
        head: Head,
        branch: Branch,
        key: BranchKey,
        batch: &mut Batch,
    ) {
        if self.hides_branch(sample, &branch) {
            return;
        }
        let mut place =
            |address| self.plain_place(sample, frame_of(sample, address), self.options.by_address);
        let (source, target) = (place(branch.from), place(branch.to));
        let block_start = (key.block_start != 0).then(|| place(key.block_start));
        let aspects = self.aspects(sample, Some(&PlacedBranch { branch, source, block_start }));
        let head = Head { sampled: target, aspects, ..head };

        // What a JIT has at an address depends on the time.
        let is_jit = |&address: &u64| {
            sample.locate(sample.frame_at(address)).is_some_and(|at| at.dso().is_jit)
        };
        if ![key.from, key.to, key.block_start].iter().any(is_jit) {
            batch.known_branches.rows.insert(key, batch.rows.len() as u32);
        }
        batch.stacks.push(target);
        batch.rows.push(Row {
            hash: head.hash_with(&[target]),
            head,
            stack: batch.stacks.len() - 1..batch.stacks.len(),
            weight: ONE_BRANCH,
            time: sample.fields.time,
        });
    }

    /// How much a sample's branches come to.
    pub(super) fn weight_of_branches(&mut self, sample: &Sample<'_>) -> Weight {
        let branches = sample.fields.branch_stack.iter().flat_map(|stack| stack.iter());
        branches.filter(|branch| !self.hides_branch(sample, branch)).map(|_| ONE_BRANCH).sum()
    }

    fn hides_branch(&mut self, sample: &Sample<'_>, branch: &Branch) -> bool {
        let ends = [branch.from, branch.to];
        self.options.no_unnamed
            && !ends.into_iter().all(|address| self.is_named(sample, frame_of(sample, address)))
    }
}
