//! Which part of a recording a view shows.

use std::ops::RangeInclusive;

/// The threads, CPUs and time to show. Whatever is left empty selects all.
///
/// All samples are still read, as a thread is woken and given a CPU in the samples of others. So
/// leave the selection of the [`Session`](perf_session::Session) empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only the threads of these processes.
    pub pids: Vec<i32>,
    /// Only these threads.
    pub tids: Vec<i32>,
    /// Only the children of this process, and theirs.
    pub descendants_of: Option<i32>,
    /// Only these CPUs.
    pub cpus: Vec<u32>,
    /// Only this time, in nanoseconds on the recording's clock.
    pub time: Option<RangeInclusive<u64>>,
}

impl Selection {
    pub(super) fn has_all_threads(&self) -> bool {
        self.pids.is_empty() && self.tids.is_empty() && self.descendants_of.is_none()
    }

    pub(super) fn has_thread(&self, pid: Option<i32>, tid: i32, is_descendant: bool) -> bool {
        (self.pids.is_empty() || pid.is_some_and(|pid| self.pids.contains(&pid)))
            && (self.tids.is_empty() || self.tids.contains(&tid))
            && (self.descendants_of.is_none() || is_descendant)
    }

    #[inline]
    pub(super) fn has_cpu(&self, cpu: u32) -> bool {
        self.cpus.is_empty() || self.cpus.contains(&cpu)
    }

    #[inline]
    pub(super) fn has_time(&self, time: u64) -> bool {
        self.time.as_ref().is_none_or(|range| range.contains(&time))
    }

    /// The part of the time from `start` to `end` that is selected.
    #[inline]
    pub(super) fn clip(&self, start: u64, end: u64) -> Option<(u64, u64)> {
        let Some(range) = &self.time else { return Some((start, end)) };
        (start <= *range.end() && end >= *range.start())
            .then(|| (start.max(*range.start()), end.min(*range.end())))
    }
}
