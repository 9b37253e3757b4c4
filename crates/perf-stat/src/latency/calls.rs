//! Pairs entries with returns, thread by thread.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::stack::CallStack;
use crate::durations::Histogram;

/// A return may have taken its address off the stack.
const RETURN_ADDRESS_BYTES: u64 = 8;
/// A thread with more calls open has abandoned most of them, as by `longjmp`.
const MAX_OPEN: usize = 4096;

/// A thread, and for an idle task its CPU.
pub(super) type Task = (i32, u32);

pub(super) enum Hit {
    Entry(Task, Point, Option<Box<CallStack>>),
    Return(Task, Point),
    Exit(Task),
    Lost,
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) function: usize,
    pub(super) time: u64,
    pub(super) stack_pointer: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Timings {
    pub(super) functions: Vec<Tally>,
    /// By duration and start.
    pub(super) slowest: BTreeMap<(u64, u64), SlowCall>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) durations: Histogram,
    pub(super) never_returned: u64,
    /// Returns whose entry was not seen, and calls that were open when hits were lost.
    pub(super) unpaired: u64,
}

#[derive(Debug)]
pub(super) struct SlowCall {
    pub(super) function: usize,
    pub(super) tid: i32,
    pub(super) comm: String,
    /// Its stack's functions, innermost first.
    pub(super) frames: Vec<String>,
}

type OpenCall = (Point, Option<Box<CallStack>>);

pub(super) struct Calls {
    open: HashMap<Task, Vec<OpenCall>>,
    timings: Timings,
    slowest_kept: usize,
}

impl Calls {
    pub(super) fn new(functions: usize, slowest_kept: usize) -> Self {
        let timings =
            Timings { functions: vec![Tally::default(); functions], ..Timings::default() };
        Self { open: HashMap::default(), timings, slowest_kept }
    }

    pub(super) fn add(&mut self, hit: Hit) {
        match hit {
            Hit::Entry(task, point, stack) => self.enter(task, point, stack),
            Hit::Return(task, point) => self.leave(task, point),
            Hit::Exit(task) => self.timings.abandon(self.open.remove(&task).into_iter().flatten()),
            // An open call could otherwise be paired with the return of a later one.
            Hit::Lost => {
                for (entry, _) in self.open.drain().flat_map(|(_, calls)| calls) {
                    self.timings.functions[entry.function].unpaired += 1;
                }
            }
        }
    }

    pub(super) fn finish(mut self) -> Timings {
        self.timings.abandon(self.open.into_values().flatten());
        self.timings
    }

    fn enter(&mut self, task: Task, point: Point, mut stack: Option<Box<CallStack>>) {
        let open = self.open.entry(task).or_default();
        if let Some(stack) = &mut stack {
            stack.complete_from(open.iter().rev().filter_map(|(_, outer)| outer.as_deref()));
        }
        if open.len() >= MAX_OPEN {
            self.timings.abandon(open.drain(MAX_OPEN / 2..));
        }
        open.push((point, stack));
    }

    fn leave(&mut self, task: Task, point: Point) {
        let is_its_entry = |(entry, _): &OpenCall| {
            let popped = point
                .stack_pointer
                .zip(entry.stack_pointer)
                .map(|(after, before)| after.wrapping_sub(before));
            entry.function == point.function
                && popped.is_none_or(|bytes| bytes <= RETURN_ADDRESS_BYTES)
        };
        let open = self.open.entry(task).or_default();
        let Some(position) = open.iter().rposition(is_its_entry) else {
            self.timings.functions[point.function].unpaired += 1;
            return;
        };
        self.timings.abandon(open.drain(position + 1..));
        let (entry, stack) = open.remove(position);
        let duration = point.time.saturating_sub(entry.time);
        self.timings.functions[point.function].durations.add(duration);
        let (slowest, rank) = (&mut self.timings.slowest, (duration, entry.time));
        let is_kept = slowest.len() < self.slowest_kept
            || slowest.first_key_value().is_some_and(|(&fastest, _)| rank >= fastest);
        if let Some(stack) = stack.filter(|_| is_kept) {
            let (frames, comm) = (stack.names().collect(), stack.comm);
            slowest.insert(rank, SlowCall { function: point.function, tid: task.0, comm, frames });
            if slowest.len() > self.slowest_kept {
                slowest.pop_first();
            }
        }
    }
}

impl Timings {
    fn abandon(&mut self, calls: impl Iterator<Item = OpenCall>) {
        calls.for_each(|(entry, _)| self.functions[entry.function].never_returned += 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_ends_open_calls_and_makes_no_duration() {
        let point = |time| Point { function: 0, time, stack_pointer: Some(64) };
        let mut calls = Calls::new(1, 0);
        calls.add(Hit::Entry((1, 0), point(10), None));
        calls.add(Hit::Lost);
        calls.add(Hit::Return((1, 0), point(9000)));
        calls.add(Hit::Entry((1, 0), point(9100), None));
        calls.add(Hit::Return((1, 0), point(9105)));
        let tally = &calls.finish().functions[0];
        assert_eq!(
            (tally.durations.count(), tally.durations.percentile(100), tally.unpaired),
            (1, Some(5), 2)
        );
    }
}
