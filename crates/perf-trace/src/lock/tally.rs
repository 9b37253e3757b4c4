//! Sums of waits.

use super::Figure;
use super::stacks::StackTimes;

/// Some waits, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Waits {
    pub(super) count: u64,
    pub(super) total: u64,
    longest: u64,
    shortest: Option<u64>,
}

/// All that is known of the waits of one row.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) finished: Waits,
    /// Those that lasted until their thread or the recording ended.
    pub(super) unfinished: Waits,
    pub(super) waiters: StackTimes,
    pub(super) releasers: StackTimes,
}

/// The events that are part of no row, as their other halves are missing.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Unpaired {
    pub(super) ends_without_beginning: u64,
    /// Waits that were going on when records were lost, or whose end is missing for another reason.
    pub(super) beginnings_without_end: u64,
    /// Events from the time of a loss.
    pub(super) discarded: u64,
    pub(super) lost: u64,
}

impl Waits {
    pub(super) fn add(&mut self, duration: u64) {
        self.merge(Self { count: 1, total: duration, longest: duration, shortest: Some(duration) });
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.longest = self.longest.max(other.longest);
        self.shortest = self.shortest.into_iter().chain(other.shortest).min();
    }

    pub(super) fn figure(&self, figure: Figure) -> u64 {
        match figure {
            Figure::Contended => self.count,
            Figure::Total => self.total,
            Figure::Longest => self.longest,
            Figure::Shortest => self.shortest.unwrap_or(0),
            Figure::Mean => self.total.checked_div(self.count).unwrap_or(0),
        }
    }
}

impl Tally {
    pub(super) fn add(&mut self, duration: u64, is_finished: bool) {
        if is_finished { self.finished.add(duration) } else { self.unfinished.add(duration) }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.finished.merge(other.finished);
        self.unfinished.merge(other.unfinished);
        self.waiters.merge(other.waiters);
        self.releasers.merge(other.releasers);
    }

    /// The finished and the unfinished together.
    pub(super) fn all(&self) -> Waits {
        let mut all = self.finished;
        all.merge(self.unfinished);
        all
    }

    /// The time waited that no recorded release accounts for.
    pub(super) fn unreleased(&self) -> u64 {
        self.all().total.saturating_sub(self.releasers.total())
    }
}
