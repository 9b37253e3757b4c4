//! Takes the events in order, and works out what each futex call was.

use std::mem;

use foldhash::HashMap;

use super::classify::{Class, classify};
use super::clues::{Clues, Library};
use super::futex::{FutexCall, Operation, WaitOperation};
use super::locks::{Account, Locks};
use super::memory::{Change, Processes};
use super::sleepers::{Sleeper, Sleepers};
use super::waits::{OpenWaits, Wait};
use crate::lock::ContentionOptions;
use crate::lock::gaps::Passed;
use crate::lock::stacks::ThreadStack;
use crate::lock::waiter::Waiter;

pub(super) enum Event {
    Enter { time: u64, thread: Waiter, call: FutexCall, place: ThreadStack },
    Leave { time: u64, tid: i32, result: i64 },
    Change { time: u64, change: Change },
}

pub(super) struct Tracker<'o> {
    options: &'o ContentionOptions,
    processes: Processes,
    /// By the number of a stack.
    clues: HashMap<usize, Clues>,
    /// Those that have not stirred yet.
    sleepers: Sleepers,
    waits: OpenWaits<'o>,
}

impl<'o> Tracker<'o> {
    pub(super) fn new(
        options: &'o ContentionOptions,
        locks: Locks<'o>,
        sleepers: Sleepers,
    ) -> Self {
        let (processes, clues) = Default::default();
        Self { options, processes, clues, sleepers, waits: OpenWaits::new(locks) }
    }

    pub(super) fn add(&mut self, passed: Passed<Event>) {
        match passed {
            Passed::Event(Event::Enter { time, thread, call, place }) => {
                self.sleepers.by_tid.remove(&thread.tid);
                self.enter(time, thread, &call, place);
            }
            Passed::Event(Event::Leave { time, tid, result }) => {
                self.sleepers.by_tid.remove(&tid);
                self.waits.leave(tid, time, result);
            }
            Passed::Event(Event::Change { time, change }) => {
                if let Change::Exit(task) = &change {
                    self.sleepers.by_tid.remove(&task.tid);
                    self.waits.end_thread(task.tid, time);
                }
                self.processes.apply(change);
            }
            Passed::Gap => {
                self.sleepers.by_tid.clear();
                self.waits.forget_all();
            }
        }
    }

    pub(super) fn finish(mut self, end: u64) -> OpenWaits<'o> {
        let Sleepers { since, by_tid } = mem::take(&mut self.sleepers);
        by_tid.into_values().for_each(|sleeper| self.add_sleeper(since, sleeper));
        self.waits.end_all(end);
        self.waits
    }

    fn enter(&mut self, time: u64, thread: Waiter, call: &FutexCall, place: ThreadStack) {
        let process = self.processes.get(thread.pid);
        let futex = process.key(call.address, call.is_private());
        match call.operation() {
            Operation::Wait(operation) => {
                let stack = &place.stack;
                let clues = self.clues.entry(stack.number).or_insert_with(|| Clues::of(stack));
                let class = classify(call, operation, clues, |tid| process.has_thread(tid));
                return self.begin(time, thread, call, class, Some(place));
            }
            Operation::Wake => self.waits.release(&futex, time, &place, call.is_broadcast()),
            Operation::Move => {
                if let Some((moved, place)) = self.waits.take_only_waiter(&futex, time) {
                    let call = FutexCall { address: call.second_address, ..*call };
                    self.begin(
                        time,
                        moved,
                        &call,
                        Class::of_moved_waiter(call.address),
                        Some(place),
                    );
                }
            }
            Operation::Other => {}
        }
        self.waits.enter(thread.tid, None);
    }

    fn add_sleeper(&mut self, since: u64, Sleeper { thread, call, instruction }: Sleeper) {
        let Operation::Wait(operation) = call.operation() else { return };
        let process = self.processes.get(thread.pid);
        let library = process.region_at(instruction).and_then(|code| Library::at_path(&code.path));
        // Without names, glibc's own bitset waits look like those that Rust makes through it.
        let library = library.filter(|_| operation == WaitOperation::Plain).unwrap_or_default();
        let clues = Clues { library, ..Clues::default() };
        let class = classify(&call, operation, &clues, |tid| process.has_thread(tid));
        self.begin(since, thread, &call, class, None);
    }

    fn begin(
        &mut self,
        start: u64,
        thread: Waiter,
        call: &FutexCall,
        class: Class,
        place: Option<ThreadStack>,
    ) {
        let process = self.processes.get(thread.pid);
        let futex = process.key(call.address, call.is_private());
        let (value, has_lock_value) = (call.value, class.has_lock_value);
        let siblings = class.futexes().filter(|&address| address != call.address);
        let siblings = siblings.map(|address| process.key(address, call.is_private())).collect();
        let is_wanted = match &place {
            Some(place) => self.options.keeps_stack(&place.stack),
            None => self.options.functions.is_empty(),
        };
        let account = if is_wanted {
            self.waits.locks.account(class, &futex, &thread, process)
        } else {
            Account::Unwanted
        };
        let tid = thread.tid;
        let wait = Wait { start, thread, futex, siblings, account, place, value, has_lock_value };
        self.waits.enter(tid, Some(wait));
    }
}
