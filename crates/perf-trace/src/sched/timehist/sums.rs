//! What the summary adds up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::sched::stay::{Figure, State, Wait};
use crate::sched::threads::{ByThread, Thread, ThreadId, Threads, entry};

#[derive(Default)]
pub(super) struct Sums {
    threads: ByThread<ThreadSums>,
    idle: Vec<IdleSums>,
    /// The times of the first and the last switch.
    span: Option<(u64, u64)>,
}

#[derive(Default)]
pub(super) struct ThreadSums {
    /// Its stays, those whose length a gap has spoilt included.
    pub(super) count: u64,
    pub(super) runs: Statistics,
    pub(super) asleep: u64,
    pub(super) uninterruptible: u64,
    pub(super) preempted: u64,
    pub(super) delay: u64,
    pub(super) migrations: u64,
}

#[derive(Default)]
pub(super) struct IdleSums {
    pub(super) count: u64,
    pub(super) time: u64,
    /// The time and the count, by the functions of the stack that ran before.
    stacks: BTreeMap<Vec<String>, (u64, u64)>,
}

#[derive(Default)]
pub(super) struct Statistics {
    count: u64,
    pub(super) total: u64,
    pub(super) min: u64,
    pub(super) max: u64,
    mean: f64,
    /// Of the distances from the mean.
    squares: f64,
}

impl Sums {
    #[inline]
    pub(super) fn note_time(&mut self, time: u64) {
        self.span.get_or_insert((time, time)).1 = time;
    }

    pub(super) fn add_stay(&mut self, thread: ThreadId, run: Figure, wait: &Wait) {
        let sums = self.threads.entry(thread);
        sums.count += 1;
        if run != Figure::Spoilt {
            sums.runs.add(run.known().unwrap_or(0));
        }
        add(&mut sums.delay, wait.delay);
        match wait.left_as {
            Some(State::RUNNABLE) => add(&mut sums.preempted, wait.off_cpu),
            Some(State::UNINTERRUPTIBLE) => add(&mut sums.uninterruptible, wait.off_cpu),
            _ => add(&mut sums.asleep, wait.off_cpu),
        }
    }

    #[inline]
    pub(super) fn add_idle(&mut self, cpu: u32, run: Figure) {
        let sums = entry(&mut self.idle, cpu);
        sums.count += 1;
        add(&mut sums.time, run);
    }

    pub(super) fn add_idle_stack(&mut self, cpu: u32, functions: Vec<String>, nanoseconds: u64) {
        let (time, count) = entry(&mut self.idle, cpu).stacks.entry(functions).or_default();
        *time = time.saturating_add(nanoseconds);
        *count += 1;
    }

    pub(super) fn add_migration(&mut self, thread: ThreadId) {
        self.threads.entry(thread).migrations += 1;
    }

    /// The threads that had a stay, by process and number.
    pub(super) fn threads<'t>(&self, threads: &'t Threads<'_>) -> Vec<(&'t Thread, &ThreadSums)> {
        let ran = self.threads.iter().filter(|(_, sums)| sums.count > 0);
        let mut rows: Vec<_> = ran.map(|(id, sums)| (&threads[id], sums)).collect();
        rows.sort_by_key(|(thread, _)| (thread.pid.unwrap_or(thread.tid), thread.tid));
        rows
    }

    pub(super) fn idle(&self, cpu: u32) -> Option<&IdleSums> {
        self.idle.get(cpu as usize).filter(|sums| sums.count > 0)
    }

    pub(super) fn switches(&self) -> u64 {
        let of_threads = self.threads.iter().map(|(_, sums)| sums.count);
        of_threads.chain(self.idle.iter().map(|sums| sums.count)).sum()
    }

    pub(super) fn run_time(&self) -> u64 {
        self.threads.iter().map(|(_, sums)| sums.runs.total).fold(0, u64::saturating_add)
    }

    pub(super) fn duration(&self) -> u64 {
        self.span.map_or(0, |(first, last)| last.saturating_sub(first))
    }
}

impl IdleSums {
    /// The functions, time and count of each stack, the longest first.
    pub(super) fn stacks(&self) -> Vec<(&[String], u64, u64)> {
        let all =
            self.stacks.iter().map(|(functions, &(time, count))| (&functions[..], time, count));
        let mut stacks: Vec<_> = all.collect();
        stacks.sort_by_key(|&(_, time, _)| Reverse(time));
        stacks
    }
}

impl Statistics {
    /// Welford's method.
    fn add(&mut self, value: u64) {
        self.count += 1;
        self.total = self.total.saturating_add(value);
        self.min = if self.count == 1 { value } else { self.min.min(value) };
        self.max = self.max.max(value);
        let distance = value as f64 - self.mean;
        self.mean += distance / self.count as f64;
        self.squares += distance * (value as f64 - self.mean);
    }

    pub(super) fn mean(&self) -> u64 {
        self.mean as u64
    }

    /// The standard error of the mean as a percentage of it, which perf calls `stddev`.
    pub(super) fn relative_error(&self) -> f64 {
        if self.count < 2 || self.mean == 0.0 {
            return 0.0;
        }
        let count = self.count as f64;
        100.0 * (self.squares / (count - 1.0) / count).sqrt() / self.mean
    }
}

#[inline]
fn add(sum: &mut u64, figure: Figure) {
    *sum = sum.saturating_add(figure.known().unwrap_or(0));
}
