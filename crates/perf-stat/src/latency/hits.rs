//! Reads the hits from a session, in order.

use std::io;

use perf_record::RegisterSet;
use perf_session::{Analysis, Batch, BatchItem, BatchOptions, BatchSample};
use perfdata_format::{Record, RecordKind};

use super::Functions;
use super::calls::{Calls, Hit, Key, Point, Task};
use super::functions::Subject;
use super::span::Span;
use super::stack::CallStack;
use super::system_calls::SystemCalls;

/// Timing may go on for days, and recursion brings ever new stacks.
const MAX_STACKS: usize = 10_000;
/// `PERF_SAMPLE_REGS_ABI_32`.
const ABI_32: u64 = 1;

pub(super) struct HitReader<'f> {
    pub(super) calls: Calls,
    /// The hits of 32-bit programs, whose system calls have other numbers.
    pub(super) foreign_hits: u64,
    subject: &'f Subject,
    with_stacks: bool,
    stack_pointer: RegisterSet,
}

impl<'f> HitReader<'f> {
    pub(super) fn new(functions: &'f Functions) -> Self {
        Self {
            calls: Calls::new(functions.names.len(), functions.slowest),
            foreign_hits: 0,
            subject: &functions.subject,
            with_stacks: functions.slowest > 0,
            stack_pointer: RegisterSet::stack_pointer(),
        }
    }

    fn of_function(&mut self, sample: &BatchSample<'_>) {
        let registers = sample.recorded().regs_user;
        let point = Point {
            stack_pointer: registers.and_then(|registers| self.stack_pointer.value_in(registers)),
            ..point(sample, sample.event.index / 2)
        };
        self.calls.add(if sample.event.index.is_multiple_of(2) {
            Hit::Entry(task(sample), point, self.stack(sample))
        } else {
            Hit::Return(task(sample), point)
        });
    }

    fn of_system_call(&mut self, sample: &BatchSample<'_>, system_calls: &SystemCalls) {
        let is_32_bit = sample.recorded().regs_user.is_some_and(|it| it.abi() == ABI_32);
        if is_32_bit && usize::BITS == 64 {
            self.foreign_hits += 1;
            return;
        }
        let Some(position) = system_calls.position(sample) else { return };
        let (key, point) = (Key::Task(task(sample)), point(sample, position));
        self.calls.add(if sample.event.index == 0 {
            Hit::Start(key, point, self.stack(sample))
        } else {
            Hit::End(key, point)
        });
    }

    /// A tracepoint that is both start and end first ends what its last hit began.
    fn of_span(&mut self, sample: &BatchSample<'_>, span: &Span) {
        let key = |is_end| {
            if span.is_paired_by_fields() {
                span.key(sample, is_end).map(Key::Fields)
            } else {
                Some(Key::Task(task(sample)))
            }
        };
        if sample.event.index == span.events.len() - 1
            && let Some(key) = key(true)
        {
            self.calls.add(Hit::End(key, point(sample, 0)));
        }
        if sample.event.index == 0
            && let Some(key) = key(false)
        {
            self.calls.add(Hit::Start(key, point(sample, 0), self.stack(sample)));
        }
    }

    fn stack(&self, sample: &BatchSample<'_>) -> Option<Box<CallStack>> {
        self.with_stacks.then(|| Box::new(CallStack::of(sample)))
    }
}

/// Each CPU's idle task is thread 0.
fn task(sample: &BatchSample<'_>) -> Task {
    (sample.tid, sample.cpu.filter(|_| sample.tid == 0).unwrap_or(0))
}

fn point(sample: &BatchSample<'_>, function: usize) -> Point {
    Point { function, time: sample.time.unwrap_or(0), stack_pointer: None }
}

impl Analysis for HitReader<'_> {
    const SIDE_RECORDS: &'static [RecordKind] = &[RecordKind::EXIT, RecordKind::LOST];

    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        options.no_names = !self.with_stacks;
        options.max_stacks = Some(MAX_STACKS);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        for item in batch.items() {
            match item {
                BatchItem::Sample(sample) => match self.subject {
                    Subject::Probed { .. } => self.of_function(&sample),
                    Subject::SystemCalls(calls) => self.of_system_call(&sample, calls),
                    Subject::Span(span) => self.of_span(&sample, span),
                },
                BatchItem::SideRecord(side) => match side.record {
                    Record::Exit(task) => self.calls.add(Hit::Exit((task.tid, 0))),
                    Record::Lost(_) => self.calls.add(Hit::Lost),
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(())
    }
}
