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

use std::collections::VecDeque;

use perfdata_format::Block;

/// Where a record is. Old files have no rounds and are sorted whole, so this is kept small.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    time: u64,
    block: u32,
    pub(super) position: u32,
}

pub(super) struct HeldBlock {
    pub(super) block: Block,
    /// Its index in the batch with this number, if it has been added to one.
    pub(super) in_batch: Option<(u64, u32)>,
    entries_left: u32,
}

#[derive(Default)]
pub(super) struct Queue {
    /// The blocks from number `first_block` on. One is dropped with its last entry.
    blocks: VecDeque<Option<HeldBlock>>,
    first_block: u32,
    waiting: Vec<Entry>,
    released: VecDeque<Entry>,
    /// The latest time that was waiting at the end of the previous round.
    horizon: u64,
}

impl Queue {
    /// Adds a record of the block that the next [`hold`](Self::hold) supplies. One with no time
    /// waits for no other.
    #[inline]
    pub(super) fn push(&mut self, position: u32, time: Option<u64>) {
        let block = self.first_block.wrapping_add(self.blocks.len() as u32);
        match time {
            Some(time) => self.waiting.push(Entry { time, block, position }),
            None => self.released.push_back(Entry { time: 0, block, position }),
        }
    }

    /// Keeps the block of the last `entries` records that were pushed.
    pub(super) fn hold(&mut self, block: Block, entries: u32) {
        if entries > 0 {
            self.blocks.push_back(Some(HeldBlock { block, in_batch: None, entries_left: entries }));
        }
    }

    pub(super) fn finish_round(&mut self) {
        let horizon = self.horizon;
        if let Some(latest) = self.release_up_to(horizon) {
            self.horizon = latest;
        }
    }

    pub(super) fn release_all(&mut self) {
        self.release_up_to(u64::MAX);
    }

    /// Passes the next released record's entry and block to `visit`.
    #[inline]
    pub(super) fn pop<T>(&mut self, visit: impl FnOnce(Entry, &mut HeldBlock) -> T) -> Option<T> {
        let entry = self.released.pop_front()?;
        let slot = &mut self.blocks[entry.block.wrapping_sub(self.first_block) as usize];
        let held = slot.as_mut()?;
        let result = visit(entry, held);
        held.entries_left -= 1;
        if held.entries_left == 0 {
            *slot = None;
            while self.blocks.pop_front_if(|slot| slot.is_none()).is_some() {
                self.first_block = self.first_block.wrapping_add(1);
            }
        }
        Some(result)
    }

    /// Gives the latest time that was waiting.
    fn release_up_to(&mut self, limit: u64) -> Option<u64> {
        // The sort is stable, and merges the runs that are already in order.
        self.waiting.sort_by_key(|entry| entry.time);
        let latest = self.waiting.last()?.time;
        let count = self.waiting.partition_point(|entry| entry.time <= limit);
        self.released.extend(self.waiting.drain(..count));
        Some(latest)
    }
}
