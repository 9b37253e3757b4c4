//! The sums of each thread, and the table's rows that are made of them.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::LatencyOptions;
use crate::sched::scheduler::Scheduler;
use crate::sched::threads::{ByThread, Thread};

/// What the rows are sorted by, the largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKey {
    /// The mean delay.
    Average,
    /// The longest delay.
    Maximum,
    /// The number of delays.
    Count,
    /// The time on a CPU.
    Runtime,
    /// The thread's number.
    Tid,
}

const USUAL_ORDER: [SortKey; 4] =
    [SortKey::Average, SortKey::Maximum, SortKey::Count, SortKey::Runtime];

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) runtime: u64,
    was_charged: bool,
    pub(super) count: u64,
    pub(super) delay: u64,
    pub(super) max_delay: u64,
    /// When the longest delay ended, or zero if none had a length.
    pub(super) max_end: u64,
}

pub(super) struct Row<'t> {
    /// The first of its threads.
    pub(super) thread: &'t Thread,
    pub(super) thread_count: usize,
    pub(super) totals: Totals,
}

impl Totals {
    #[inline]
    pub(super) fn add_runtime(&mut self, nanoseconds: u64) {
        self.runtime = self.runtime.saturating_add(nanoseconds);
        self.was_charged = true;
    }

    #[inline]
    pub(super) fn add_delay(&mut self, length: u64, end: u64) {
        let delay =
            Self { count: 1, delay: length, max_delay: length, max_end: end, ..Self::default() };
        self.merge(&delay);
    }

    #[inline]
    pub(super) fn merge(&mut self, other: &Self) {
        self.runtime = self.runtime.saturating_add(other.runtime);
        self.count += other.count;
        self.delay = self.delay.saturating_add(other.delay);
        if other.max_delay > self.max_delay {
            (self.max_delay, self.max_end) = (other.max_delay, other.max_end);
        }
    }

    pub(super) fn average(&self) -> u64 {
        self.delay.checked_div(self.count).unwrap_or(0)
    }

    pub(super) fn max_start(&self) -> u64 {
        self.max_end - self.max_delay
    }
}

impl Row<'_> {
    fn key(&self, key: SortKey) -> u64 {
        match key {
            SortKey::Average => self.totals.average(),
            SortKey::Maximum => self.totals.max_delay,
            SortKey::Count => self.totals.count,
            SortKey::Runtime => self.totals.runtime,
            SortKey::Tid => self.thread.tid as u64,
        }
    }
}

/// The rows in order. As in perf, there is none for threads that were never seen to come on a CPU.
pub(super) fn collect<'t>(
    totals: &ByThread<Totals>,
    scheduler: &'t Scheduler<'_>,
    options: &LatencyOptions,
) -> Vec<Row<'t>> {
    let mut rows = Vec::new();
    for (id, thread) in scheduler.threads.iter() {
        let totals = totals.get(id).copied().unwrap_or_default();
        let is_seen =
            totals.was_charged || scheduler.whereabouts(id).is_some_and(|it| it.is_seen());
        if is_seen && thread.is_selected && !thread.is_idle() {
            rows.push(Row { thread, thread_count: 1, totals });
        }
    }
    rows.sort_by_key(|row| row.thread.tid);
    if !options.by_thread {
        rows = merge_by_name(rows);
    }
    rows.retain(|row| row.totals.count > 0);
    let keys = if options.sort.is_empty() { &USUAL_ORDER[..] } else { &options.sort };
    rows.sort_by(|one, other| {
        let orders = keys.iter().map(|&key| one.key(key).cmp(&other.key(key)));
        orders.fold(Ordering::Equal, Ordering::then)
    });
    rows.reverse();
    rows
}

pub(super) fn sum(rows: &[Row<'_>]) -> Totals {
    let mut sum = Totals::default();
    rows.iter().for_each(|row| sum.merge(&row.totals));
    sum
}

fn merge_by_name(rows: Vec<Row<'_>>) -> Vec<Row<'_>> {
    let mut by_name = BTreeMap::<&str, Row<'_>>::new();
    for row in rows {
        let merge = |known: &mut Row<'_>| {
            known.thread_count += 1;
            known.totals.merge(&row.totals);
        };
        by_name.entry(&row.thread.name).and_modify(merge).or_insert(row);
    }
    by_name.into_values().collect()
}
