//! A thread that waited.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use perf_session::{BatchSample, Thread};

/// It stays the same when it is renamed, and differs from others that had its number.
#[derive(Clone, Debug)]
pub(super) struct Waiter {
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) birth: u64,
    pub(super) comm: Arc<[u8]>,
}

impl Waiter {
    pub(super) fn of(sample: &BatchSample<'_>) -> Self {
        let Thread { pid, tid, birth, comm, .. } = sample.thread();
        Self { pid, tid, birth, comm }
    }
}

impl PartialEq for Waiter {
    fn eq(&self, other: &Self) -> bool {
        (self.tid, self.birth) == (other.tid, other.birth)
    }
}

impl Eq for Waiter {}

impl Hash for Waiter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.tid, self.birth).hash(state);
    }
}
