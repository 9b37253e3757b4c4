//! The last stage of an endless recording, which makes intervals of its records.

use std::sync::{Arc, Mutex, PoisonError};
use std::{io, mem};

use code_image::BuildId;
use foldhash::HashSet;
use perf_session::ProcessSnapshot;
use perfdata_format::{
    Container, FileIdentity, Framer, Metadata, RawRecord, Record, RecordBuffer, RecordKind,
    RuntimeNote,
};
use runtime_stacks::FunctionId;

use super::cgroups::CgroupNames;
use super::{Interval, IntervalRecords};
use crate::Clock;
use crate::mapped_files::Holder;
use crate::runtimes::RuntimeStacks;
use crate::stages::{Closing, Records, Signal, Stage};

/// An interval ends early with this many bytes of records, which some 15,000 brief processes make.
const LARGEST_INTERVAL: usize = 12 << 20;
/// Each takes about a kilobyte in the recorder, and none can be forgotten.
const MOST_RUNTIME_FUNCTIONS: usize = 50_000;
/// A reader that never catches up puts off the closing of files for no more intervals than this.
const MOST_BUSY_CUTS: u32 = 16;
/// Two readings of the clocks differ by less, unless the time of day was set.
const CLOCK_JITTER_NANOS: u64 = 5_000_000;

pub(crate) struct Cutter {
    metadata: Metadata,
    framer: Framer,
    clock: Option<Clock>,
    /// As of the interval's start. The lock is never taken: a stage must be `Sync`, and this is not.
    snapshot: Mutex<ProcessSnapshot>,
    current: Contents,
    cgroups: CgroupNames,
    holder: Option<Arc<Holder>>,
    runtimes: Option<Arc<RuntimeStacks>>,
    /// Each interval shares them until it has been read.
    symbols: Arc<symbolizer::Options>,
    busy_cuts: u32,
    deliver: Box<dyn FnMut(Interval) + Send + Sync>,
}

/// What has come since the last interval ended.
#[derive(Default)]
struct Contents {
    records: Vec<u8>,
    /// Where in those each round ends.
    round_ends: Vec<usize>,
    samples: u64,
    /// Those that were sampled, and those that passed their mappings on to a child.
    needed_processes: HashSet<i32>,
    needed_functions: HashSet<FunctionId>,
}

impl Cutter {
    pub(crate) fn new(
        metadata: Metadata,
        clock: Option<Clock>,
        holder: Option<Arc<Holder>>,
        runtimes: Option<Arc<RuntimeStacks>>,
        symbols: symbolizer::Options,
        deliver: Box<dyn FnMut(Interval) + Send + Sync>,
    ) -> Self {
        Self {
            framer: Framer::new(&metadata),
            snapshot: Mutex::new(ProcessSnapshot::new(&metadata)),
            current: Contents::default(),
            cgroups: CgroupNames::default(),
            metadata,
            clock,
            holder,
            runtimes,
            symbols: Arc::new(symbols),
            busy_cuts: 0,
            deliver,
        }
    }

    fn add(&mut self, record: RawRecord<'_>) {
        let current = &mut self.current;
        match (record.kind(), record.parse()) {
            (_, Ok(Record::Sample(sample))) => {
                current.samples += 1;
                current.needed_processes.extend(sample.pid);
                let chain = sample.callchain.unwrap_or_default();
                current.needed_functions.extend(chain.iter().filter_map(FunctionId::at));
                self.cgroups.note_sample(sample.cgroup.unwrap_or(0));
            }
            (RecordKind::FORK, Ok(Record::Fork(task))) => {
                current.needed_processes.insert(task.ppid);
            }
            (_, Ok(Record::Cgroup(cgroup))) => return self.cgroups.add(&cgroup),
            _ => {}
        }
        current.records.extend_from_slice(record.bytes());
    }

    fn cut(&mut self) -> io::Result<()> {
        let contents = mem::take(&mut self.current);
        let snapshot = self.snapshot.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut out = RecordBuffer::new(&self.metadata);
        let is_needed_code =
            |start| FunctionId::at(start).is_none_or(|id| contents.needed_functions.contains(&id));
        snapshot.write_part(&contents.needed_processes, is_needed_code, &mut out)?;
        self.cgroups.end_interval(&mut out)?;
        out.bytes.extend_from_slice(&contents.records);

        let mut start = 0;
        for &end in &contents.round_ends {
            snapshot.note(&contents.records[start..end]);
            snapshot.end_round();
            start = end;
        }
        snapshot.note(&contents.records[start..]);
        // While an earlier interval is still to be read, nothing that it may need is let go.
        if Arc::strong_count(&self.symbols) == 1 || self.busy_cuts >= MOST_BUSY_CUTS {
            self.busy_cuts = 0;
            self.holder.iter().for_each(|holder| holder.close_unused(&mapped_builds(snapshot)));
            self.symbols.shared_modules.iter().for_each(|modules| modules.sweep());
        } else {
            self.busy_cuts += 1;
        }

        let (processes, mut is_worn) = (snapshot.processes(), snapshot.is_doubtful());
        self.follow_time_of_day();
        let mut metadata = self.metadata.clone();
        if let Some(stacks) = &self.runtimes {
            RuntimeNote::store(&stacks.runtimes.take_notes(), &mut metadata.features);
            is_worn |= stacks.runtimes.function_count() > MOST_RUNTIME_FUNCTIONS;
        }
        let unread = Some(self.framer.block(out.bytes));
        (self.deliver)(Interval {
            samples: contents.samples,
            processes,
            is_worn,
            records: IntervalRecords { metadata, container: Container::File(0..0), unread },
            symbols: Arc::clone(&self.symbols),
        });
        Ok(())
    }

    /// The samples' clock never jumps. The time of day does when it is set, and after a suspend.
    fn follow_time_of_day(&mut self) {
        let reference = self.metadata.features.clock_reference.as_mut();
        let Some((reference, clock)) = reference.zip(self.clock) else { return };
        let (before, wall_time, after) = (clock.now(), Clock::REALTIME.now(), clock.now());
        let expected = reference.wall_time.wrapping_add(before.wrapping_sub(reference.clock_time));
        if wall_time.abs_diff(expected) > CLOCK_JITTER_NANOS + after.saturating_sub(before) {
            (reference.wall_time, reference.clock_time) = (wall_time, after);
        }
    }
}

/// The files that living processes have mapped.
fn mapped_builds(snapshot: &ProcessSnapshot) -> HashSet<BuildId> {
    let mut builds = HashSet::default();
    snapshot.for_each_mapping(
        |start| FunctionId::at(start).is_none(),
        |mmap| {
            let id = match mmap.identity {
                Some(FileIdentity::BuildId(id)) => Some(id),
                _ => mmap.added_id,
            };
            builds.extend(id.and_then(BuildId::new));
        },
    );
    builds
}

impl Stage for Cutter {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        records.iter().for_each(|record| self.add(record));
        Ok(())
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::EndOfPreamble | Signal::EndOfRound => {
                self.current.round_ends.push(self.current.records.len());
                self.cgroups.end_round();
                Ok(())
            }
            Signal::Flush if self.current.records.len() >= LARGEST_INTERVAL => self.cut(),
            Signal::Rotate => self.cut(),
            Signal::Flush | Signal::Installed => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>, closing: &mut Closing) -> io::Result<()> {
        RuntimeNote::store(&closing.runtime_notes, &mut self.metadata.features);
        if let Some(children) = &closing.busy_children {
            children.store(&mut self.metadata.features);
        }
        self.runtimes = None;
        // The records of the last rounds are settled too, as no more can come before them.
        self.current.round_ends.extend([self.current.records.len(); 2]);
        self.cut()
    }
}
