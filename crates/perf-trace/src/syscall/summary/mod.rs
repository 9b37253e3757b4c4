//! The calls of each thread, added up.

mod output;

use std::borrow::Cow;
use std::collections::BTreeMap;

use perf_stat::Histogram;

use super::call::{self, Call, CallEnd};
use super::errno::ErrorNumber;

/// How many calls each thread made of each kind, and how long they took.
#[derive(Debug, Default)]
pub struct Summary {
    /// In the order in which they began.
    pub(super) threads: Vec<ThreadSums>,
    pub(super) lost_records: u64,
    /// Set if the kernel made the sums, which lost records then do not affect.
    pub(super) lost_calls: Option<u64>,
}

/// How to write a [`Summary`]. The default is a table for each thread.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// Writes one table for all threads.
    pub total: bool,
    /// Lists each call's errors by name. JSON always has them.
    pub errors: bool,
    /// Shows no more rows of a table.
    pub max_rows: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ThreadSums {
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) comm: Vec<u8>,
    calls: BTreeMap<Cow<'static, str>, CallSums>,
    unfinished: BTreeMap<Cow<'static, str>, Unfinished>,
    /// The entries of `exit` and `exit_group`.
    last_calls: u64,
    pub(super) major_faults: u64,
    pub(super) minor_faults: u64,
    /// Its nanoseconds on a CPU, if they were followed.
    pub(super) run_time: u64,
}

/// The calls of one kind that have returned.
#[derive(Clone, Debug, Default)]
pub(super) struct CallSums {
    count: u64,
    errors: BTreeMap<ErrorNumber, u64>,
    /// Of those whose entry was seen too.
    histogram: Histogram,
    total: u64,
    squares: f64,
}

/// The calls of one kind that were not seen to return.
#[derive(Clone, Copy, Debug, Default)]
struct Unfinished {
    count: u64,
    /// How long the oldest had gone on, if that is known.
    longest: Option<u64>,
}

/// Of some calls that took about equally long.
#[derive(Clone, Copy)]
pub(super) struct Durations {
    pub(super) total: u64,
    pub(super) least: u64,
    pub(super) greatest: u64,
    pub(super) squares: f64,
}

impl Summary {
    /// How many records did not reach the trace, as a buffer was full.
    pub fn lost_records(&self) -> u64 {
        self.lost_records
    }
}

impl ThreadSums {
    pub(super) fn new(pid: i32, tid: i32, comm: &[u8]) -> Self {
        Self { pid, tid, comm: comm.to_vec(), ..Self::default() }
    }

    pub(super) fn add(&mut self, call: &Call) {
        match call.end {
            CallEnd::Returned { .. } => {
                let durations = call.duration().map(Durations::of_one);
                self.sums_of(call.name, call.number).add(1, call.error(), durations);
            }
            CallEnd::NeverReturns => self.add_last_call(),
            CallEnd::Unfinished { .. } | CallEnd::Lost => {
                self.add_unfinished(call::label(call.name, call.number), call.least_duration())
            }
        }
    }

    pub(super) fn sums_of(&mut self, name: Option<&'static str>, number: i64) -> &mut CallSums {
        self.calls.entry(call::label(name, number)).or_default()
    }

    pub(super) fn add_last_call(&mut self) {
        self.last_calls += 1;
    }

    pub(super) fn add_unfinished(&mut self, label: Cow<'static, str>, so_far: Option<u64>) {
        self.unfinished.entry(label).or_default().merge(Unfinished { count: 1, longest: so_far });
    }

    /// Entries and exits, which perf calls events.
    fn events(&self) -> u64 {
        let of_returned = self.calls.values().map(|sums| sums.count + sums.histogram.count());
        let of_unfinished = self.unfinished.values().map(|calls| calls.count);
        of_returned.chain(of_unfinished).sum::<u64>() + self.last_calls
    }

    fn is_empty(&self) -> bool {
        self.events() == 0 && self.major_faults == 0 && self.minor_faults == 0 && self.run_time == 0
    }

    fn merge(&mut self, other: &Self) {
        for (label, sums) in &other.calls {
            self.calls.entry(label.clone()).or_default().merge(sums);
        }
        for (label, &calls) in &other.unfinished {
            self.unfinished.entry(label.clone()).or_default().merge(calls);
        }
        self.last_calls += other.last_calls;
        self.major_faults += other.major_faults;
        self.minor_faults += other.minor_faults;
        self.run_time = self.run_time.saturating_add(other.run_time);
    }
}

impl CallSums {
    pub(super) fn add(&mut self, count: u64, error: Option<ErrorNumber>, timed: Option<Durations>) {
        self.count += count;
        if let Some(error) = error {
            *self.errors.entry(error).or_default() += count;
        }
        // The kernel's sum may have been read before its first call was in it.
        if let Some(Durations { total, least, greatest, squares }) = timed.filter(|_| count > 0) {
            self.histogram.add_alike(count, total / count, (least.min(greatest), greatest));
            self.total = self.total.saturating_add(total);
            self.squares += squares;
        }
    }

    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        for (&error, count) in &other.errors {
            *self.errors.entry(error).or_default() += count;
        }
        self.histogram.merge(&other.histogram);
        self.total = self.total.saturating_add(other.total);
        self.squares += other.squares;
    }

    fn mean(&self) -> Option<f64> {
        let timed = self.histogram.count();
        (timed > 0).then(|| self.total as f64 / timed as f64)
    }

    /// The standard error of the mean, in percent of it, which perf calls `stddev`.
    fn relative_error(&self) -> f64 {
        let (timed, mean) = (self.histogram.count() as f64, self.mean().unwrap_or(0.0));
        if timed < 2.0 || mean == 0.0 {
            return 0.0;
        }
        let variance = (self.squares - timed * mean * mean).max(0.0) / (timed - 1.0);
        100.0 * (variance / timed).sqrt() / mean
    }
}

impl Unfinished {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.longest = self.longest.max(other.longest);
    }
}

impl Durations {
    fn of_one(duration: u64) -> Self {
        let squares = (duration as f64).powi(2);
        Self { total: duration, least: duration, greatest: duration, squares }
    }
}
