//! Which runs of intervals to merge.
//!
//! Twenty of about one size become one, so a sample is rewritten only two or three times. At the
//! defaults a file has ten seconds, then three minutes, then an hour.

use std::ops::Range;
use std::time::Duration;

use crate::folder::Kept;

const GROUP_SIZE: u64 = 20;
/// A reader of a few minutes has to go through the whole files that have them.
const LONGEST_RUN: Duration = Duration::from_secs(2 * 3600);
/// A merge must not take so long that intervals pile up behind it.
const LARGEST_RUN: u64 = 32 << 20;
/// A run is removed whole, so it has at most one part in so many of the time that is kept.
const RUNS_KEPT: u32 = 4;

/// The most that a merged run may have.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    time: Duration,
    bytes: u64,
}

impl Limits {
    pub(crate) fn new(keep: Duration, spare_bytes: u64) -> Self {
        Self { time: (keep / RUNS_KEPT).min(LONGEST_RUN), bytes: spare_bytes.min(LARGEST_RUN) }
    }
}

/// The oldest group that is full, or that can grow no more.
pub(crate) fn due(kept: &[Kept], limits: Limits) -> Option<Range<usize>> {
    let (mut start, mut bytes) = (0, 0);
    for (position, next) in kept.iter().enumerate() {
        let first = &kept[start];
        let fits = first.run.can_join(&next.run)
            && !(first.is_damaged || next.is_damaged)
            && first.run.time_until_end_of(&next.run) <= limits.time
            && bytes + next.run.bytes <= limits.bytes;
        if !fits && position - start > 1 {
            return Some(start..position);
        }
        if !fits || tier(next) != tier(first) {
            (start, bytes) = (position, 0);
        }
        bytes += next.run.bytes;
        if (position + 1 - start) as u64 == GROUP_SIZE {
            return Some(start..position + 1);
        }
    }
    None
}

/// 0 for a single interval, 1 for up to a group of those, and so on.
fn tier(kept: &Kept) -> u32 {
    kept.run.intervals().saturating_sub(1).checked_ilog(GROUP_SIZE).map_or(0, |log| log + 1)
}
