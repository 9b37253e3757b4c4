//! Ages, on a clock that nobody can set. So a time of day that jumps removes nothing.

use std::time::{Duration, SystemTime};

use nix::time::ClockId;

/// In seconds since the boot, and negative if it was before.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment(f64);

impl Moment {
    pub(crate) fn now() -> Self {
        Self(ClockId::CLOCK_BOOTTIME.now().map_or(0.0, |time| Duration::from(time).as_secs_f64()))
    }

    /// Only the time of day tells the age of what an earlier agent has left.
    pub(crate) fn at(time: SystemTime) -> Self {
        Self(Self::now().0 - time.elapsed().unwrap_or_default().as_secs_f64())
    }

    pub(crate) fn is_older_than(self, age: Duration) -> bool {
        Self::now().0 - self.0 > age.as_secs_f64()
    }

    pub(crate) fn order(self, other: Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}
