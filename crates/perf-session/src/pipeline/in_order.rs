//! Puts batches back in order after threads have worked on them.

use std::collections::BTreeMap;

/// What waits for a step that must see every batch, in order and one at a time.
pub(super) struct InOrder<T> {
    /// By the number of the batch.
    waiting: BTreeMap<u64, T>,
    done: u64,
}

impl<T> InOrder<T> {
    pub(super) fn new() -> Self {
        Self { waiting: BTreeMap::new(), done: 0 }
    }

    pub(super) fn insert(&mut self, number: u64, work: T) {
        self.waiting.insert(number, work);
    }

    /// The next in order, if it has come. No other is due until [`mark_done`](Self::mark_done).
    pub(super) fn take_due(&mut self) -> Option<T> {
        self.waiting.remove(&self.done)
    }

    pub(super) fn mark_done(&mut self) {
        self.done += 1;
    }

    /// How many batches have been through the step.
    pub(super) fn done(&self) -> u64 {
        self.done
    }
}
