//! Pairs entries with returns, which nest, and starts with ends, which do not.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::stack::CallStack;
use crate::durations::Histogram;

/// A return may have taken its address off the stack.
const RETURN_ADDRESS_BYTES: u64 = 8;
/// A thread with more calls open has abandoned most of them, as by `longjmp`.
const MAX_OPEN: usize = 4096;
/// With more starts open, most will have no end.
const MAX_STARTED: usize = 1 << 18;

/// A thread, and for an idle task its CPU.
pub(super) type Task = (i32, u32);

/// What a start has in common with its end.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Key {
    Task(Task),
    /// The names and values of some fields.
    Fields(String),
}

pub(super) enum Hit {
    Entry(Task, Point, Option<Box<CallStack>>),
    Return(Task, Point),
    /// It takes the place of an earlier one with its key.
    Start(Key, Point, Option<Box<CallStack>>),
    End(Key, Point),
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
    /// The fields that it was paired by.
    pub(super) key: Option<String>,
    /// Its stack's functions, innermost first.
    pub(super) frames: Vec<String>,
}

type OpenCall = (Point, Option<Box<CallStack>>);

pub(super) struct Calls {
    open: HashMap<Task, Vec<OpenCall>>,
    started: HashMap<Key, OpenCall>,
    timings: Timings,
    slowest_kept: usize,
}

impl Calls {
    pub(super) fn new(functions: usize, slowest_kept: usize) -> Self {
        let timings =
            Timings { functions: vec![Tally::default(); functions], ..Timings::default() };
        Self { open: HashMap::default(), started: HashMap::default(), timings, slowest_kept }
    }

    pub(super) fn add(&mut self, hit: Hit) {
        match hit {
            Hit::Entry(task, point, stack) => self.enter(task, point, stack),
            Hit::Return(task, point) => self.leave(task, point),
            Hit::Start(key, point, stack) => self.start(key, (point, stack)),
            Hit::End(key, point) => self.end(key, point),
            Hit::Exit(task) => {
                self.timings.abandon(self.open.remove(&task).into_iter().flatten());
                self.timings.abandon(self.started.remove(&Key::Task(task)).into_iter());
            }
            // An open call could otherwise be paired with the return of a later one.
            Hit::Lost => {
                let open = self.open.drain().flat_map(|(_, calls)| calls);
                for (entry, _) in open.chain(self.started.drain().map(|(_, call)| call)) {
                    self.timings.functions[entry.function].unpaired += 1;
                }
            }
        }
    }

    pub(super) fn finish(mut self) -> Timings {
        self.timings.abandon(self.open.into_values().flatten().chain(self.started.into_values()));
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
        let call = open.remove(position);
        self.complete(call, point, None);
    }

    fn start(&mut self, key: Key, call: OpenCall) {
        if self.started.len() >= MAX_STARTED {
            let mut times = Vec::from_iter(self.started.values().map(|(start, _)| start.time));
            let median = *times.select_nth_unstable(MAX_STARTED / 2).1;
            let older = self.started.extract_if(|_, (start, _)| start.time <= median);
            self.timings.abandon(older.map(|(_, call)| call));
        }
        self.timings.abandon(self.started.insert(key, call).into_iter());
    }

    fn end(&mut self, key: Key, point: Point) {
        match self.started.remove(&key) {
            Some(call) if call.0.function == point.function => {
                let fields = if let Key::Fields(fields) = key { Some(fields) } else { None };
                self.complete(call, point, fields);
            }
            other => {
                self.timings.abandon(other.into_iter());
                self.timings.functions[point.function].unpaired += 1;
            }
        }
    }

    fn complete(&mut self, (entry, stack): OpenCall, point: Point, key: Option<String>) {
        let duration = point.time.saturating_sub(entry.time);
        self.timings.functions[point.function].durations.add(duration);
        let (slowest, rank) = (&mut self.timings.slowest, (duration, entry.time));
        let is_kept = slowest.len() < self.slowest_kept
            || slowest.first_key_value().is_some_and(|(&fastest, _)| rank >= fastest);
        if let Some(stack) = stack.filter(|_| is_kept) {
            let (frames, tid, comm) = (stack.names().collect(), stack.tid, stack.comm);
            slowest.insert(rank, SlowCall { function: point.function, tid, comm, key, frames });
            if slowest.len() > self.slowest_kept {
                slowest.pop_first();
            }
        }
    }
}

impl Tally {
    pub(super) fn is_empty(&self) -> bool {
        self.durations.count() + self.never_returned + self.unpaired == 0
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

    #[test]
    fn an_end_takes_only_the_latest_start_of_its_own_key_and_call() {
        let point = |function, time| Point { function, time, stack_pointer: None };
        let key = |tid| Key::Task((tid, 0));
        let mut calls = Calls::new(2, 0);
        for hit in [
            Hit::Start(key(1), point(0, 10), None),
            Hit::Start(key(1), point(0, 20), None),
            Hit::End(key(2), point(0, 21)),
            Hit::End(key(1), point(0, 25)),
            Hit::End(key(1), point(0, 99)),
            Hit::Start(key(1), point(0, 100), None),
            Hit::End(key(1), point(1, 200)),
            Hit::Start(key(1), point(0, 300), None),
            Hit::Lost,
            Hit::End(key(1), point(0, 900)),
        ] {
            calls.add(hit);
        }
        let tallies = calls.finish().functions;
        let Tally { durations, never_returned, unpaired } = &tallies[0];
        assert_eq!((durations.count(), durations.percentile(100)), (1, Some(5)));
        assert_eq!((*never_returned, *unpaired, tallies[1].unpaired), (2, 4, 1));
    }
}
