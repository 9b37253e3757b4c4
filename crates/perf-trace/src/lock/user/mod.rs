//! Waits for programs' own locks, from their `futex` calls.
//!
//! ```text
//! records ─▶ GapFilter ─▶ Processes: which futex ─▶ OpenWaits: how long, ─▶ Locks ─▶ LockNames
//!                         Clues, classify: why      and on whom             sums     variables
//! ```

mod classify;
mod clues;
mod futex;
mod history;
mod locks;
mod memory;
mod names;
mod sleepers;
mod tracker;
mod wait_type;
mod waits;

use std::io;

use perf_session::{Analysis, Batch, BatchItem, BatchSample, Session, SideRecord};
use perfdata_format::{CpuMode, Record, RecordKind};

use self::futex::FutexCall;
pub(super) use self::locks::LeftOut;
use self::locks::Locks;
use self::memory::{Change, Region};
use self::names::LockNames;
pub(super) use self::names::UserLock;
pub(super) use self::sleepers::Sleepers;
use self::tracker::{Event, Tracker};
use self::wait_type::WaitType;
use super::contention::Findings;
use super::events::{WaitEvents, integer_field};
use super::gaps::GapFilter;
use super::stacks::ThreadStack;
use super::tally::Unpaired;
use super::waiter::Waiter;
use super::{ContentionOptions, LockError};

pub(super) struct UserAnalysis<'o> {
    events: WaitEvents,
    filter: GapFilter<Event>,
    tracker: Tracker<'o>,
    names: LockNames,
    is_live: bool,
}

pub(super) fn type_names() -> [&'static str; WaitType::ALL.len()] {
    WaitType::ALL.map(WaitType::name)
}

impl<'o> UserAnalysis<'o> {
    /// `sleepers` are given if the analysis is live.
    pub(super) fn new(
        events: WaitEvents,
        options: &'o ContentionOptions,
        sleepers: Option<Sleepers>,
        session: &mut Session,
    ) -> Result<Self, LockError> {
        let locks = Locks::new(options, &options.chosen_types(&type_names())?);
        let session_options = session.options_mut();
        // The interpreter's frames tell its locks apart, and addresses those of a stripped program.
        session_options.interpreter_frames = true;
        session_options.symbols.split_unnamed = true;
        let symbols = session_options.symbols.clone();
        let names = LockNames::new(session.recording(), symbols);
        let is_live = sleepers.is_some();
        let tracker = Tracker::new(options, locks, sleepers.unwrap_or_default());
        Ok(Self { events, filter: GapFilter::new(), tracker, names, is_live })
    }

    pub(super) fn finish(mut self) -> Findings {
        let end = if self.is_live { crate::sleepers::now() } else { self.filter.latest };
        while let Some(passed) = self.filter.next_held() {
            self.tracker.add(passed);
        }
        let waits = self.tracker.finish(end);
        let unpaired = Unpaired { discarded: self.filter.discarded, ..waits.unpaired };
        let (rows, left_out) = waits.locks.finish(&self.names);
        Findings { rows, left_out, unpaired }
    }

    fn event_of(&self, sample: &BatchSample<'_>) -> Option<Event> {
        let (time, field) = (sample.time?, |name| integer_field(sample, name));
        if sample.event.index == self.events.end {
            return Some(Event::Leave { time, tid: sample.tid, result: field("ret")? as i64 });
        }
        let call = FutexCall {
            address: field("uaddr")?,
            op: field("op")? as u32,
            value: field("val")? as u32,
            second_address: field("uaddr2")?,
        };
        Some(Event::Enter {
            time,
            thread: Waiter::of(sample),
            call,
            place: ThreadStack::of(sample),
        })
    }

    fn add_record(&mut self, side: &SideRecord<'_>) {
        let change = match &side.record {
            Record::Lost(_) => return self.filter.add_loss(side),
            Record::Fork(task) => Change::Fork(*task),
            Record::Exit(task) => Change::Exit(*task),
            Record::Comm(comm) if comm.is_exec => Change::Exec { pid: comm.pid },
            Record::Mmap(mmap) if mmap.cpu_mode == CpuMode::USER => {
                Change::Map { pid: mmap.pid, region: Box::new(Region::of(mmap)) }
            }
            _ => return,
        };
        self.filter.add_record(side.time, Event::Change { time: side.time, change });
    }
}

impl Analysis for UserAnalysis<'_> {
    const SIDE_RECORDS: &'static [RecordKind] = &[
        RecordKind::LOST,
        RecordKind::FORK,
        RecordKind::EXIT,
        RecordKind::COMM,
        RecordKind::MMAP,
        RecordKind::MMAP2,
    ];

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        for item in batch.items() {
            match item {
                BatchItem::Sample(sample) if self.events.include(&sample) => {
                    self.filter.add_sample(&sample, self.event_of(&sample));
                }
                BatchItem::SideRecord(side) => self.add_record(&side),
                _ => {}
            }
        }
        while let Some(passed) = self.filter.next_due() {
            self.tracker.add(passed);
        }
        Ok(())
    }
}
