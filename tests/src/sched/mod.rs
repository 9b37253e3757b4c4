//! Recordings of the scheduler that are written event by event. A real one is of the whole system,
//! so it needs a guest, and no kernel can be made to leave out a chosen event.

mod formats;
mod simulation;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use perfdata_format::{
    Attr, AttrFlags, Comm, CpuCount, CpuMode, Event, EventKind, Lost, Metadata, Record, Sample,
    SampleId, SampleType, Task, Writer,
};

use self::formats::Tracepoint;
pub use self::simulation::simulate;

/// The `prev_state` of a thread that was preempted.
pub const PREEMPTED: i64 = 0x100;
/// The `prev_state` of a thread that sleeps.
pub const ASLEEP: i64 = 1;
/// The `prev_state` of a thread that waits for a disk.
pub const BLOCKED: i64 = 2;

/// A recording that is being written. Times are in nanoseconds, and thread 0 is the idle one.
pub struct SchedRecording {
    writer: Writer<BufWriter<File>>,
    /// By thread: its process and name.
    threads: Vec<(i32, [u8; 16])>,
    /// By CPU, the records of this round. A recorder writes one CPU's after another's.
    buffers: Vec<Vec<Entry>>,
}

struct Entry {
    id: SampleId,
    kind: EntryKind,
}

enum EntryKind {
    Sample(Tracepoint, Vec<u8>),
    Other(Box<Record<'static>>),
}

impl SchedRecording {
    /// Starts the file at `path`, for a machine with so many CPUs.
    pub fn create(path: &Path, cpus: u32) -> Self {
        let mut metadata = Metadata::default();
        for tracepoint in Tracepoint::ALL {
            let mut attr = Attr::default();
            (attr.kind, attr.config, attr.sample_period) =
                (EventKind::TRACEPOINT, tracepoint.id(), 1);
            attr.flags = AttrFlags::SAMPLE_ID_ALL;
            attr.sample_type = SampleType::IDENTIFIER
                | SampleType::IP
                | SampleType::TID
                | SampleType::TIME
                | SampleType::CPU
                | SampleType::PERIOD
                | SampleType::RAW;
            let name = format!("sched:{}", tracepoint.name());
            metadata.events.push(Event::new(&name, attr, vec![tracepoint.id()]));
        }
        metadata.features.tracing_data = Some(formats::tracing_data());
        let mut count = CpuCount::default();
        (count.available, count.online) = (cpus, cpus);
        metadata.features.cpu_count = Some(count);
        let writer = Writer::file(BufWriter::new(File::create(path).unwrap()), metadata).unwrap();
        let buffers = (0..cpus).map(|_| Vec::new()).collect();
        Self { writer, threads: vec![(0, padded(b"swapper"))], buffers }
    }

    /// Adds a thread that was there before the recording. Each must be added before it is used.
    pub fn thread(&mut self, pid: i32, tid: i32, name: impl AsRef<[u8]>) -> &mut Self {
        let comm = name.as_ref();
        self.threads.resize(self.threads.len().max(tid as usize + 1), (0, [0; 16]));
        self.threads[tid as usize] = (pid, padded(comm));
        let id = self.sample_id((0, 0), tid, Tracepoint::Switch);
        let record = Record::Comm(Comm { pid, tid, comm, is_exec: false });
        self.writer.write_event_record(0, &record, &id).unwrap();
        self
    }

    /// `previous` leaves a CPU in `state`, and `next` comes on it.
    pub fn switch(&mut self, when: (u64, u32), previous: i32, state: i64, next: i32) -> &mut Self {
        let fields = [self.task(previous), state.to_ne_bytes().into(), self.task(next)];
        self.sample(when, previous, Tracepoint::Switch, &fields.concat())
    }

    /// `waker` wakes `tid`, which last ran on the CPU `queue`.
    pub fn waking(&mut self, when: (u64, u32), waker: i32, tid: i32, queue: u32) -> &mut Self {
        let fields = [self.task(tid), queue.to_ne_bytes().into()];
        self.sample(when, waker, Tracepoint::Waking, &fields.concat())
    }

    /// `mover` moves `tid` from one CPU to another.
    pub fn migration(
        &mut self,
        when: (u64, u32),
        mover: i32,
        tid: i32,
        cpus: [u32; 2],
    ) -> &mut Self {
        let fields = [self.task(tid), cpus.map(u32::to_ne_bytes).concat()];
        self.sample(when, mover, Tracepoint::Migration, &fields.concat())
    }

    /// The kernel charges the running thread with more time.
    pub fn runtime(&mut self, when: (u64, u32), tid: i32, nanoseconds: u64) -> &mut Self {
        let fields = [self.task(tid), nanoseconds.to_ne_bytes().into()];
        self.sample(when, tid, Tracepoint::Runtime, &fields.concat())
    }

    /// A CPU's buffer has room again, after so many records were dropped.
    pub fn loss(&mut self, when: (u64, u32), lost: u64) -> &mut Self {
        self.other(when, 0, Record::Lost(Lost { id: Tracepoint::Switch.id(), lost }))
    }

    /// A thread begins to exit. It still runs for a while after this.
    pub fn exit(&mut self, when: (u64, u32), tid: i32) -> &mut Self {
        let pid = self.threads[tid as usize].0;
        let task = Task { pid, ppid: 1, tid, ptid: 1, time: when.0, is_preexisting: false };
        self.other(when, tid, Record::Exit(task))
    }

    /// Writes what the CPUs have recorded since the last round.
    pub fn end_round(&mut self) {
        for Entry { id, kind } in self.buffers.iter_mut().flat_map(|buffer| buffer.drain(..)) {
            let (event, record) = match &kind {
                EntryKind::Sample(tracepoint, raw) => {
                    let mut sample = Sample::default();
                    (sample.pid, sample.tid, sample.time) = (id.pid, id.tid, id.time);
                    (sample.id, sample.cpu, sample.period) = (id.id, id.cpu, Some(1));
                    (sample.ip, sample.cpu_mode) = (Some(0xffff_ffff_8100_0000), CpuMode::KERNEL);
                    sample.raw = Some(raw);
                    (*tracepoint as usize, Record::Sample(sample))
                }
                EntryKind::Other(record) => (0, Record::clone(record)),
            };
            self.writer.write_event_record(event, &record, &id).unwrap();
        }
        self.writer.write_record(&Record::FinishedRound).unwrap();
    }

    /// Completes the file.
    pub fn finish(mut self) {
        self.end_round();
        self.writer.finish().unwrap().into_inner().unwrap();
    }

    /// The name, number and priority with which each tracepoint tells of a thread.
    fn task(&self, tid: i32) -> Vec<u8> {
        let priority = if tid % 7 == 6 { 125 } else { 120i32 };
        [&self.threads[tid as usize].1[..], &tid.to_ne_bytes(), &priority.to_ne_bytes()].concat()
    }

    fn sample(
        &mut self,
        when: (u64, u32),
        tid: i32,
        tracepoint: Tracepoint,
        fields: &[u8],
    ) -> &mut Self {
        let common = (tracepoint.id() as u16).to_ne_bytes();
        let mut raw = [&common[..], &[0, 0], &tid.to_ne_bytes(), fields].concat();
        // With the four bytes of its size, it fills whole words.
        raw.resize((raw.len() + 4).next_multiple_of(8) - 4, 0);
        let id = self.sample_id(when, tid, tracepoint);
        self.buffers[when.1 as usize].push(Entry { id, kind: EntryKind::Sample(tracepoint, raw) });
        self
    }

    fn other(&mut self, when: (u64, u32), tid: i32, record: Record<'static>) -> &mut Self {
        let id = self.sample_id(when, tid, Tracepoint::Switch);
        self.buffers[when.1 as usize].push(Entry { id, kind: EntryKind::Other(record.into()) });
        self
    }

    fn sample_id(&self, (time, cpu): (u64, u32), tid: i32, tracepoint: Tracepoint) -> SampleId {
        let mut id = SampleId::default();
        (id.pid, id.tid) = (Some(self.threads[tid as usize].0), Some(tid));
        (id.time, id.cpu, id.id) = (Some(time), Some(cpu), Some(tracepoint.id()));
        id
    }
}

fn padded(name: &[u8]) -> [u8; 16] {
    let mut comm = [0; 16];
    comm[..name.len()].copy_from_slice(name);
    comm
}
