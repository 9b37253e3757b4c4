//! Puts records in time order.
//!
//! Each CPU's buffer is in order, and the recorder empties them in turn, marking the end of each
//! pass with `FINISHED_ROUND`. While it reads one buffer the others fill, so a pass can hold a
//! record older than some in the pass before, but none older than the pass before that:
//!
//! ```text
//! round 1:  cpu0 [1 2 3]   cpu1 [2 5]     nothing is released
//! round 2:  cpu0 [4 6 7]   cpu1 [8 9]     up to 5 is released
//! round 3:  cpu0 [8 10]    cpu1 [11]      up to 9 is released
//! ```
//!
//! Since most records follow one that is no later, what waits is runs of records, which are merged.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use perfdata_format::{Block, RawRecord};

use super::residency::Residency;

/// Neighbouring records that are in order. The order of the fields is that of the records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    /// Of its first record.
    time: u64,
    block: u64,
    start: u32,
    end: u32,
}

pub(super) struct HeldBlock {
    pub(super) block: Block,
    /// Its index in the batch with this number, if it has been added to one.
    pub(super) in_batch: Cell<Option<(u64, u32)>>,
    /// Its runs, and one more while it is being read.
    holders: u32,
}

#[derive(Default)]
pub(super) struct Queue {
    /// The blocks from number `first_block` on. One is dropped with its last run.
    blocks: VecDeque<Option<HeldBlock>>,
    first_block: u64,
    residency: Residency,
    runs: BinaryHeap<Reverse<Run>>,
    /// The run that may still grow, and the time of its last record.
    open_run: Option<(Run, u64)>,
    /// The latest time that has been waiting since the queue was last empty.
    latest: u64,
    /// What that was at the end of the previous round.
    horizon: u64,
    /// The time up to which records are being released.
    limit: Option<u64>,
}

impl Queue {
    /// Takes the block whose records are pushed next.
    pub(super) fn open_block(&mut self, block: Block) {
        self.residency.hold(&block);
        self.blocks.push_back(Some(HeldBlock { block, in_batch: Default::default(), holders: 1 }));
    }

    /// The block that is open.
    pub(super) fn current(&self) -> Option<&HeldBlock> {
        self.blocks.back()?.as_ref()
    }

    pub(super) fn close_block(&mut self) {
        self.close_run();
        self.let_go(self.blocks.len() - 1);
    }

    /// Adds a record of the open block. Nothing may be left to [`pop`](Self::pop).
    #[inline]
    pub(super) fn push(&mut self, start: u32, end: u32, time: u64) {
        match &mut self.open_run {
            Some((run, last)) if run.end == start && *last <= time => {
                (run.end, *last) = (end, time)
            }
            _ => {
                self.close_run();
                let block = self.first_block + self.blocks.len() as u64 - 1;
                self.open_run = Some((Run { time, block, start, end }, time));
            }
        }
    }

    /// The time of the record that was added last, if that is in the open block.
    pub(super) fn last_pushed_time(&self) -> Option<u64> {
        self.open_run.map(|(_, last)| last)
    }

    pub(super) fn finish_round(&mut self) {
        self.close_run();
        if !self.runs.is_empty() {
            self.limit = Some(std::mem::replace(&mut self.horizon, self.latest));
        }
    }

    /// Releases a whole block as it is. Nothing may be left to [`pop`](Self::pop).
    pub(super) fn release_in_order(&mut self, block: Block) {
        let time = block.record_at(0).and_then(|first| first.sorting_time()).unwrap_or(0);
        let end = block.bytes().len() as u32;
        self.open_block(block);
        self.push(0, end, time);
        self.close_block();
        self.release_all();
    }

    pub(super) fn release_all(&mut self) {
        self.limit = Some(u64::MAX);
    }

    /// The time of the record that [`pop`](Self::pop) would give.
    pub(super) fn next_time(&mut self) -> Option<u64> {
        let limit = self.limit?;
        let time = self.runs.peek().map(|first| first.0.time).filter(|&time| time <= limit);
        if time.is_none() {
            self.limit = None;
        }
        time
    }

    /// Passes the next released record to `visit`, with its position, and says whether there was one.
    #[inline(always)]
    pub(super) fn pop(&mut self, visit: impl FnOnce(&HeldBlock, u32, RawRecord<'_>)) -> bool {
        let Some(limit) = self.limit else { return false };
        let Some(mut first) = self.runs.peek_mut().filter(|first| first.0.time <= limit) else {
            self.limit = None;
            return false;
        };
        let Run { block, start, end, .. } = first.0;
        let index = (block - self.first_block) as usize;
        let held = self.blocks[index].as_ref();
        let record = held.and_then(|held| held.block.record_at(start));
        // Which record follows is settled first, as all the work on that one waits for it.
        let next = held.zip(record).and_then(|(held, record)| {
            let next = Some(start + record.bytes().len() as u32).filter(|&next| next < end)?;
            Some((next, held.block.record_at(next)?.sorting_time().unwrap_or(0)))
        });
        match next {
            Some(next) => {
                (first.0.start, first.0.time) = next;
                drop(first);
            }
            None => _ = PeekMut::pop(first),
        }
        if let Some((held, record)) = held.zip(record) {
            visit(held, start, record);
        }
        if next.is_none() {
            self.let_go(index);
        }
        true
    }

    /// The records that have not been released, a run at a time.
    pub(super) fn waiting(&self) -> impl Iterator<Item = RawRecord<'_>> {
        let mut runs = Vec::from_iter(self.runs.iter().map(|run| run.0));
        runs.sort_unstable();
        runs.into_iter().flat_map(|Run { block, mut start, end, .. }| {
            let held = self.blocks[(block - self.first_block) as usize].as_ref();
            std::iter::from_fn(move || {
                let record = held?.block.record_at(start).filter(|_| start < end)?;
                start += record.bytes().len() as u32;
                Some(record)
            })
        })
    }

    fn close_run(&mut self) {
        let Some((run, last)) = self.open_run.take() else { return };
        self.latest = if self.runs.is_empty() { last } else { self.latest.max(last) };
        self.runs.push(Reverse(run));
        if let Some(Some(held)) = self.blocks.back_mut() {
            held.holders += 1;
        }
    }

    fn let_go(&mut self, index: usize) {
        let unused = self.blocks[index].take_if(|held| {
            held.holders -= 1;
            held.holders == 0
        });
        if let Some(held) = unused {
            self.residency.let_go(&held.block);
        }
        while self.blocks.pop_front_if(|slot| slot.is_none()).is_some() {
            self.first_block += 1;
        }
    }
}
