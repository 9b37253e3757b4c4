//! What was read of each thread, until the samples that it belongs to are unwound.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use foldhash::HashMap;

/// The eBPF program runs just before or just after the kernel stamps a sample. In nanoseconds.
const REACH_OF_CAPTURE: u64 = 1_000_000;
/// A thread that seldom runs is seldom found running.
const REACH_OF_POLL: u64 = 1_000_000_000;

/// How a snapshot came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Taken {
    AtSample,
    WhileRunning,
    WhileAsleep,
}

impl Taken {
    fn reach(self) -> u64 {
        if self == Self::AtSample { REACH_OF_CAPTURE } else { REACH_OF_POLL }
    }
}

struct Snapshot<T> {
    during: RangeInclusive<u64>,
    value: T,
}

/// By thread and by how they were taken, in order of time.
pub(crate) struct Snapshots<T>(HashMap<(i32, Taken), VecDeque<Snapshot<T>>>);

impl<T> Default for Snapshots<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T> Snapshots<T> {
    pub(crate) fn add(&mut self, tid: i32, taken: Taken, during: RangeInclusive<u64>, value: T) {
        self.0.entry((tid, taken)).or_default().push_back(Snapshot { during, value });
    }

    /// The one that is nearest to `time`. A thread that was found asleep tells only of what came before.
    pub(crate) fn find(&self, tid: i32, taken: Taken, time: u64) -> Option<&T> {
        let snapshots = self.0.get(&(tid, taken))?;
        let next = snapshots.partition_point(|snapshot| *snapshot.during.end() < time);
        let distance = |snapshot: &&Snapshot<T>| {
            snapshot
                .during
                .start()
                .saturating_sub(time)
                .max(time.saturating_sub(*snapshot.during.end()))
        };
        let previous = next.checked_sub(1).filter(|_| taken != Taken::WhileAsleep);
        let around = [previous, Some(next)].into_iter().filter_map(|index| snapshots.get(index?));
        let nearest =
            around.min_by_key(distance).filter(|nearest| distance(nearest) <= taken.reach());
        nearest.map(|snapshot| &snapshot.value)
    }

    /// The capture that was made for a sample. At a tracepoint or a probe it is the last one before the
    /// sample: the thread may be held up between the two, and the next hit may follow at once.
    pub(crate) fn captured(&self, tid: i32, time: u64, is_traced: bool) -> Option<&T> {
        if !is_traced {
            return self.find(tid, Taken::AtSample, time);
        }
        let snapshots = self.0.get(&(tid, Taken::AtSample))?;
        let next = snapshots.partition_point(|snapshot| *snapshot.during.start() <= time);
        let last = &snapshots[next.checked_sub(1)?];
        (time.saturating_sub(*last.during.end()) <= REACH_OF_CAPTURE).then_some(&last.value)
    }

    pub(crate) fn forget_before(&mut self, time: u64) {
        self.0.retain(|&(_, taken), snapshots| {
            let oldest = time.saturating_sub(taken.reach());
            let stale = snapshots.partition_point(|snapshot| *snapshot.during.end() < oldest);
            snapshots.drain(..stale);
            !snapshots.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_gets_the_nearest_snapshot_of_its_thread_within_reach() {
        let mut snapshots = Snapshots::default();
        for taken in [Taken::AtSample, Taken::WhileAsleep] {
            snapshots.add(1, taken, 100..=200, 'a');
            snapshots.add(1, taken, 300..=900, 'b');
        }
        let found =
            |taken, times: [u64; 4]| times.map(|time| snapshots.find(1, taken, time).copied());
        let (a, b) = (Some('a'), Some('b'));
        assert_eq!(found(Taken::AtSample, [99, 240, 260, 901 + REACH_OF_CAPTURE]), [a, a, b, None]);
        assert_eq!(found(Taken::WhileAsleep, [99, 240, 260, 901]), [a, b, b, None]);
        let traced = [99, 260, 900].map(|time| snapshots.captured(1, time, true).copied());
        assert_eq!(traced, [None, a, b]);
        assert_eq!(snapshots.find(2, Taken::AtSample, 100), None);

        snapshots.forget_before(201 + REACH_OF_CAPTURE);
        assert_eq!(snapshots.find(1, Taken::AtSample, 100).copied(), b);
    }
}
