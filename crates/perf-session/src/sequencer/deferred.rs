//! Holds samples back until the user part of their call chain arrives.
//!
//! With `--call-graph fp,defer` a sample taken in the kernel ends its chain with a cookie, and the
//! kernel writes the user frames once, under that cookie, when the thread returns to user space.

use std::collections::BTreeMap;

use perfdata_format::chain_marks::CONTEXT_USER_DEFERRED;
use perfdata_format::{Block, Sample};

/// The cookie that a sample's chain ends with, if it is incomplete.
pub(crate) fn cookie(sample: &Sample<'_>) -> Option<u64> {
    let mut last = sample.callchain?.iter().rev();
    let cookie = last.next()?;
    (last.next()? == CONTEXT_USER_DEFERRED).then_some(cookie)
}

pub(super) struct HeldSample {
    pub(super) block: Block,
    pub(super) position: u32,
    pub(super) event: usize,
    pub(super) cookie: u64,
}

#[derive(Default)]
pub(super) struct Deferred {
    by_thread: BTreeMap<i32, Vec<HeldSample>>,
}

impl Deferred {
    pub(super) fn hold(&mut self, tid: i32, sample: HeldSample) {
        self.by_thread.entry(tid).or_default().push(sample);
    }

    pub(super) fn release(&mut self, tid: i32) -> Vec<HeldSample> {
        self.by_thread.remove(&tid).unwrap_or_default()
    }

    /// The samples of threads that never returned to user space, oldest first.
    pub(super) fn release_all(&mut self) -> Vec<HeldSample> {
        let mut samples: Vec<_> =
            std::mem::take(&mut self.by_thread).into_values().flatten().collect();
        samples.sort_by_key(|sample| {
            sample.block.record_at(sample.position).and_then(|record| record.time())
        });
        samples
    }
}
