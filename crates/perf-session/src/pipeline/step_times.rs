//! Where a run's time went, which tells how much more cores would help.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// Each step's time, summed over the threads. Only that of `working` is shared out among them.
#[derive(Default)]
pub(super) struct StepTimes {
    pub(super) ordering: StepTime,
    pub(super) filtering: StepTime,
    pub(super) working: StepTime,
    pub(super) committing: StepTime,
}

/// In nanoseconds.
#[derive(Default)]
pub(super) struct StepTime(AtomicU64);

impl StepTimes {
    /// `cargo xtask bench` reads this line.
    pub(super) fn log(&self) {
        let [ordering, filtering, working, committing] =
            [&self.ordering, &self.filtering, &self.working, &self.committing]
                .map(|time| time.0.load(Ordering::Relaxed) as f64 / 1e6);
        log::trace!(
            "milliseconds by step: ordering {ordering:.1}, filters {filtering:.1}, \
             workers {working:.1}, commit {committing:.1}"
        );
    }
}

impl StepTime {
    #[inline]
    pub(super) fn count<T>(&self, step: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = step();
        self.0.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }
}
