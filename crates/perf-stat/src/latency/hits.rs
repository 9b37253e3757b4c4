//! Reads the probes' hits from a session, in order.

use std::io;

use perf_record::RegisterSet;
use perf_session::{Analysis, Batch, BatchItem, BatchOptions, BatchSample};
use perfdata_format::{Record, RecordKind};

use super::calls::{Calls, Hit, Point};
use super::stack::CallStack;

/// Timing may go on for days, and recursion brings ever new stacks.
const MAX_STACKS: usize = 10_000;

pub(super) struct HitReader {
    pub(super) calls: Calls,
    with_stacks: bool,
    stack_pointer: RegisterSet,
}

impl HitReader {
    pub(super) fn new(calls: Calls, with_stacks: bool) -> Self {
        Self { calls, with_stacks, stack_pointer: RegisterSet::stack_pointer() }
    }

    fn hit(&self, sample: &BatchSample<'_>) -> Hit {
        let registers = sample.recorded().regs_user;
        let point = Point {
            function: sample.event.index / 2,
            time: sample.time.unwrap_or(0),
            stack_pointer: registers.and_then(|registers| self.stack_pointer.value_in(registers)),
        };
        // Each CPU's idle task is thread 0.
        let cpu = sample.cpu.filter(|_| sample.tid == 0).unwrap_or(0);
        let task = (sample.tid, cpu);
        if sample.event.index.is_multiple_of(2) {
            Hit::Entry(task, point, self.with_stacks.then(|| Box::new(CallStack::of(sample))))
        } else {
            Hit::Return(task, point)
        }
    }
}

impl Analysis for HitReader {
    const SIDE_RECORDS: &[RecordKind] = &[RecordKind::EXIT, RecordKind::LOST];

    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        options.no_names = !self.with_stacks;
        options.max_stacks = Some(MAX_STACKS);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        for item in batch.items() {
            let hit = match item {
                BatchItem::Sample(sample) => self.hit(&sample),
                BatchItem::SideRecord(side) => match side.record {
                    Record::Exit(task) => Hit::Exit((task.tid, 0)),
                    Record::Lost(_) => Hit::Lost,
                    _ => continue,
                },
                _ => continue,
            };
            self.calls.add(hit);
        }
        Ok(())
    }
}
