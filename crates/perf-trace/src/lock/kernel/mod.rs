//! Waits for the kernel's locks, from `lock:contention_begin` to `lock:contention_end`.

mod names;
mod rows;

use std::io;

use foldhash::HashMap;
use perf_session::{Analysis, Batch, BatchItem, BatchSample};
use perfdata_format::{Record, RecordKind};

use self::rows::KernelRows;
use super::contention::Findings;
use super::events::{WaitEvents, integer_field};
use super::gaps::{GapFilter, Passed};
use super::stacks::ThreadStack;
use super::tally::Unpaired;
use super::waiter::Waiter;
use super::{ContentionOptions, LockError};

// The bits of `contention_begin`'s flags, as its format names them.
const SPIN: u64 = 1 << 0;
const READ: u64 = 1 << 1;
const WRITE: u64 = 1 << 2;
const RT: u64 = 1 << 3;
const PERCPU: u64 = 1 << 4;
const MUTEX: u64 = 1 << 5;

/// perf's name for each combination.
const TYPES: [(u64, &str); 12] = [
    (0, "semaphore"),
    (SPIN, "spinlock"),
    (SPIN | READ, "rwlock:R"),
    (SPIN | WRITE, "rwlock:W"),
    (READ, "rwsem:R"),
    (WRITE, "rwsem:W"),
    (RT, "rt-mutex"),
    (RT | READ, "rwlock-rt:R"),
    (RT | WRITE, "rwlock-rt:W"),
    (PERCPU | READ, "pcpu-sem:R"),
    (PERCPU | WRITE, "pcpu-sem:W"),
    (MUTEX, "mutex"),
];

/// A thread and a lock. An interrupt can wait for one lock while its thread waits for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct WaitKey {
    tid: i32,
    /// Each CPU's idle task is thread 0.
    idle_cpu: Option<u32>,
    address: u64,
}

struct Wait {
    start: u64,
    address: u64,
    lock_type: &'static str,
    thread: Waiter,
    place: ThreadStack,
}

enum Event {
    Begin(WaitKey, Wait),
    End(WaitKey, u64),
}

pub(super) struct KernelAnalysis<'o> {
    events: WaitEvents,
    filter: GapFilter<Event>,
    open: HashMap<WaitKey, Wait>,
    rows: KernelRows<'o>,
    unpaired: Unpaired,
}

pub(super) fn type_names() -> [&'static str; TYPES.len()] {
    TYPES.map(|(_, name)| name)
}

impl<'o> KernelAnalysis<'o> {
    pub(super) fn new(
        events: WaitEvents,
        options: &'o ContentionOptions,
    ) -> Result<Self, LockError> {
        Ok(Self {
            events,
            filter: GapFilter::new(),
            open: HashMap::default(),
            rows: KernelRows::new(options, options.chosen_types(&type_names())?),
            unpaired: Unpaired::default(),
        })
    }

    pub(super) fn finish(mut self) -> Findings {
        while let Some(passed) = self.filter.next_held() {
            self.pair(passed);
        }
        let mut open = Vec::from_iter(self.open.into_values());
        open.sort_by_key(|wait| wait.start);
        for wait in open {
            self.rows.add(&wait, self.filter.latest, false);
        }
        let unpaired = Unpaired { discarded: self.filter.discarded, ..self.unpaired };
        Findings { rows: self.rows.finish(), left_out: Vec::new(), unpaired }
    }

    fn event_of(&self, sample: &BatchSample<'_>) -> Option<Event> {
        let (time, address) = (sample.time?, integer_field(sample, "lock_addr")?);
        let idle_cpu = sample.cpu.filter(|_| sample.tid == 0);
        let key = WaitKey { tid: sample.tid, idle_cpu, address };
        if sample.event.index == self.events.end {
            return Some(Event::End(key, time));
        }
        let lock_type = type_name(integer_field(sample, "flags")?);
        let (thread, place) = (Waiter::of(sample), ThreadStack::of(sample));
        Some(Event::Begin(key, Wait { start: time, address, lock_type, thread, place }))
    }

    fn pair(&mut self, passed: Passed<Event>) {
        match passed {
            Passed::Event(Event::Begin(key, wait)) => {
                // A mutex's waiter begins anew each time that it starts or stops spinning.
                let goes_on = wait.lock_type == "mutex" && self.open.contains_key(&key);
                if !goes_on && self.open.insert(key, wait).is_some() {
                    self.unpaired.beginnings_without_end += 1;
                }
            }
            Passed::Event(Event::End(key, time)) => match self.open.remove(&key) {
                Some(wait) => self.rows.add(&wait, time, true),
                None => self.unpaired.ends_without_beginning += 1,
            },
            Passed::Gap => self.unpaired.beginnings_without_end += self.open.drain().len() as u64,
        }
    }
}

impl Analysis for KernelAnalysis<'_> {
    const SIDE_RECORDS: &'static [RecordKind] = &[RecordKind::LOST];

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        for item in batch.items() {
            match item {
                BatchItem::Sample(sample) if self.events.include(&sample) => {
                    self.filter.add_sample(&sample, self.event_of(&sample));
                }
                BatchItem::SideRecord(side) if matches!(side.record, Record::Lost(_)) => {
                    self.filter.add_loss(&side);
                }
                _ => {}
            }
        }
        while let Some(passed) = self.filter.next_due() {
            self.pair(passed);
        }
        Ok(())
    }
}

fn type_name(flags: u64) -> &'static str {
    let flags = if flags & MUTEX == 0 { flags } else { MUTEX };
    TYPES.iter().find(|&&(known, _)| known == flags).map_or("unknown", |&(_, name)| name)
}
