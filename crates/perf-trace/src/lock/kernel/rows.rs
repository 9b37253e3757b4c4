//! Filters the kernel's waits, and adds each to its row.

use foldhash::HashMap;
use perf_session::{CodeKind, Stack, StackFrame};

use super::Wait;
use super::names::KernelNames;
use crate::lock::contention::{Row, Subject};
use crate::lock::stacks::name_with_offset;
use crate::lock::tally::Tally;
use crate::lock::waiter::Waiter;
use crate::lock::{ContentionOptions, Grouping};

/// As in perf, waits whose kernel stacks differ within so many frames have a row each.
const TELLING_FRAMES: usize = 8;

#[derive(PartialEq, Eq, Hash)]
enum RowKey {
    /// With the numbers of the frames from the caller on.
    Caller(&'static str, Vec<usize>),
    Thread(Waiter),
    Lock(u64),
}

pub(super) struct KernelRows<'o> {
    options: &'o ContentionOptions,
    types: Vec<&'static str>,
    names: Option<KernelNames>,
    rows: Vec<Row>,
    positions: HashMap<RowKey, usize>,
}

impl<'o> KernelRows<'o> {
    pub(super) fn new(options: &'o ContentionOptions, types: Vec<&'static str>) -> Self {
        Self { options, types, names: None, rows: Vec::new(), positions: HashMap::default() }
    }

    pub(super) fn add(&mut self, wait: &Wait, end: u64, is_finished: bool) {
        if self.names.is_none() {
            self.names = KernelNames::of(&wait.place.stack);
        }
        if !self.keeps(wait) {
            return;
        }
        let next = self.rows.len();
        let position = *self.positions.entry(self.key_of(wait)).or_insert(next);
        if position == next {
            self.rows.push(Row { subject: self.subject_of(wait), tally: Tally::default() });
        }
        let row = &mut self.rows[position];
        let duration = end.saturating_sub(wait.start);
        row.tally.add(duration, is_finished);
        row.tally.waiters.add(&wait.place, duration);
    }

    pub(super) fn finish(self) -> Vec<Row> {
        self.rows
    }

    fn keeps(&self, wait: &Wait) -> bool {
        let Self { options, types, .. } = self;
        let keeps_lock = || options.keeps_lock(Some(wait.address), self.name_of(wait).as_deref());
        (types.is_empty() || types.contains(&wait.lock_type))
            && options.keeps_stack(&wait.place.stack)
            && (options.locks.is_empty() || keeps_lock())
    }

    fn key_of(&self, wait: &Wait) -> RowKey {
        match self.options.grouping {
            Grouping::Caller => {
                let mut frames = self.callers(&wait.place.stack);
                let caller = frames.next();
                let in_kernel = frames.take_while(|frame| frame.kind == CodeKind::Kernel);
                let frames = caller.into_iter().chain(in_kernel);
                RowKey::Caller(wait.lock_type, frames.map(|frame| frame.number).collect())
            }
            Grouping::Thread => RowKey::Thread(wait.thread.clone()),
            Grouping::Lock => RowKey::Lock(wait.address),
        }
    }

    fn subject_of(&self, wait: &Wait) -> Subject {
        match self.options.grouping {
            Grouping::Caller => {
                let caller = self.callers(&wait.place.stack).next();
                let caller = caller.map_or_else(|| "Unknown".into(), name_with_offset);
                Subject::Caller { lock_type: wait.lock_type, caller }
            }
            Grouping::Thread => Subject::of_thread(&wait.thread),
            Grouping::Lock => {
                // The row has both the readers and the writers.
                let lock_type = wait.lock_type.split(':').next().unwrap_or_default();
                Subject::KernelLock { lock_type, address: wait.address, name: self.name_of(wait) }
            }
        }
    }

    /// The frames that tell a row, from the code that asked for the lock outwards.
    fn callers<'s>(&self, stack: &'s Stack) -> impl Iterator<Item = &'s StackFrame> + use<'s> {
        let frames = || stack.frames.iter().map(|frame| &**frame).filter(|frame| !frame.is_inlined);
        let is_locking =
            |frame: &&StackFrame| self.names.as_ref().is_some_and(|names| names.is_locking(frame));
        let skipped = self.options.stack_skip;
        let caller = skipped.saturating_add(frames().skip(skipped).take_while(is_locking).count());
        let depth = self.options.max_stack.unwrap_or(TELLING_FRAMES.max(caller.saturating_add(1)));
        frames().take(depth).skip(caller)
    }

    fn name_of(&self, wait: &Wait) -> Option<String> {
        self.names.as_ref()?.variable_at(wait.address)
    }
}
