//! Tells which events a new thread has inherited, which the kernel cannot be asked.
//!
//! A thread's events are opened between two markers. These are inherited like the rest, and report
//! each time that an heir gets a CPU. An heir with the second marker has all the events, and one
//! without the first has none.

use std::collections::{BTreeSet, HashMap};
use std::io;

use event_spec::Event;
use perf_events::{Counter, CpuList, Refusal, Scope};
use perfdata_format::{Attr, AttrFlags, Framer, Metadata, RecordKind, SampleType};

use super::attach::wait_for_each;
use crate::buffers::Buffers;
use crate::{Error, Placement, procfs};

/// Holds about 100 ms of the busiest thread's switches.
const BUFFER_BYTES: usize = 2 << 20;

/// What a thread has of the events that were opened on others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inheritance {
    All,
    /// It started while they were being opened on the thread `from`.
    Part {
        from: u32,
    },
    Nothing,
}

pub(super) struct Witness {
    attr: Attr,
    framer: Framer,
    cpus: CpuList,
    /// By the thread that they were opened on.
    markers: HashMap<u32, Vec<Counter>>,
    /// What it shows to have the marker with this ID.
    meanings: HashMap<u64, Inheritance>,
    /// By thread, the IDs of the markers that it has been seen with.
    sightings: HashMap<u32, BTreeSet<u64>>,
    buffers: Buffers,
    has_missed_something: bool,
}

impl Witness {
    pub(super) fn new(placement: &Placement) -> io::Result<Self> {
        let mut attr = Event::dummy().attr;
        attr.flags |= AttrFlags::INHERIT | AttrFlags::CONTEXT_SWITCH | AttrFlags::SAMPLE_ID_ALL;
        attr.sample_type = SampleType::TID | SampleType::ID;
        let mut metadata = Metadata::default();
        metadata.events.push(perfdata_format::Event::new("", attr.clone(), Vec::new()));

        let cpus = placement.host.online_cpus.clone();
        let mut buffers = Buffers::for_cpus(&attr, cpus.iter())?;
        buffers.map_largest((BUFFER_BYTES / placement.host.page_size).max(1), 1)?;
        Ok(Self {
            attr,
            framer: Framer::new(&metadata),
            cpus,
            markers: HashMap::new(),
            meanings: HashMap::new(),
            sightings: HashMap::new(),
            buffers,
            has_missed_something: false,
        })
    }

    /// Runs `open`, whose events replace any that the thread had, between two markers.
    pub(super) fn watch<T>(
        &mut self,
        tid: u32,
        open: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        for marker in self.markers.remove(&tid).unwrap_or_default() {
            self.meanings.remove(&marker.id());
        }
        self.mark(tid, Inheritance::Part { from: tid });
        let events = open()?;
        self.mark(tid, Inheritance::All);
        self.listen();
        Ok(events)
    }

    fn mark(&mut self, tid: u32, meaning: Inheritance) {
        for cpu in self.cpus.iter() {
            match Counter::open(&self.attr, Scope::Thread { tid, cpu: Some(cpu) }, None) {
                Ok(marker) => {
                    self.has_missed_something |= self.buffers.connect(cpu, &marker).is_err();
                    self.meanings.insert(marker.id(), meaning);
                    self.markers.entry(tid).or_default().push(marker);
                }
                Err(cause) => self.has_missed_something |= cause.refusal() != Refusal::NoSuchThread,
            }
        }
    }

    /// Empties the buffers, which must be done every few milliseconds.
    pub(super) fn listen(&mut self) {
        let Self { buffers, framer, sightings, has_missed_something, .. } = self;
        buffers.drain(|records| {
            for record in framer.records(records) {
                *has_missed_something |= record.kind() == RecordKind::LOST;
                let sample_id = record.sample_id();
                if let Some((tid, marker)) = sample_id.tid.zip(sample_id.id) {
                    sightings.entry(tid as u32).or_default().insert(marker);
                }
            }
        });
    }

    /// A thread shows its markers only once it has had a CPU.
    pub(super) fn wait_until_each_has_run(&mut self, threads: impl Iterator<Item = u32>) {
        let has_run = |tid| {
            procfs::state(tid) != Some('R')
                || procfs::run_time(tid).is_some_and(|time| !time.is_zero())
        };
        let all_have_run = wait_for_each(threads, has_run, || self.listen());
        self.has_missed_something |= !all_have_run;
    }

    pub(super) fn inheritance(&self, tid: u32) -> Inheritance {
        let markers = self.sightings.get(&tid).into_iter().flatten();
        let meanings = || markers.clone().filter_map(|id| self.meanings.get(id)).copied();
        let whole = meanings().find(|&meaning| meaning == Inheritance::All);
        whole.or_else(|| meanings().next()).unwrap_or(Inheritance::Nothing)
    }

    /// Whether any of its answers may have been wrong.
    pub(super) fn has_missed_something(&self) -> bool {
        self.has_missed_something
    }
}
