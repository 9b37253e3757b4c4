//! Recordings that are written record by record, for what no kernel can be made to do exactly.

use std::io::Cursor;

use harness::Scratch;
use perfdata_format::{
    Attr, Comm, CpuMode, Event, EventKind, Metadata, Record, Sample, SampleType, Task, Throttle,
    Writer,
};

pub(super) struct MadeUp(Writer<Cursor<Vec<u8>>>);

impl MadeUp {
    /// Of `cpu-clock`, with a sample each millisecond.
    pub(super) fn clock() -> Self {
        Self::of("cpu-clock", 0, 1_000_000)
    }

    /// Of `page-faults`, which have no steady rate.
    pub(super) fn faults() -> Self {
        Self::of("page-faults", 2, 1)
    }

    fn of(name: &str, config: u64, period: u64) -> Self {
        let mut attr = Attr::default();
        (attr.kind, attr.config, attr.sample_period) = (EventKind::SOFTWARE, config, period);
        attr.sample_type = SampleType::IP | SampleType::TID;
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new(name, attr, vec![]));
        Self(Writer::file(Cursor::new(Vec::new()), metadata).unwrap())
    }

    pub(super) fn add(mut self, record: &Record<'_>) -> Self {
        self.0.write_record(record).unwrap();
        self
    }

    pub(super) fn samples(self, count: usize, (pid, tid): (i32, i32)) -> Self {
        let mut sample = Sample::default();
        (sample.pid, sample.tid) = (Some(pid), Some(tid));
        (sample.ip, sample.cpu_mode) = (Some(0x1000), CpuMode::USER);
        let sample = Record::Sample(sample);
        (0..count).fold(self, |recording, _| recording.add(&sample))
    }

    pub(super) fn throttles(self, count: usize) -> Self {
        let throttle = Record::Throttle(Throttle { time: 0, id: 0, stream_id: 0 });
        (0..count).fold(self, |recording, _| recording.add(&throttle))
    }

    /// The whole life of a thread, which the first one of the process `parent` starts.
    pub(super) fn thread(
        self,
        parent: i32,
        (pid, tid): (i32, i32),
        name: &str,
        samples: usize,
    ) -> Self {
        let task = Task { pid, ppid: parent, tid, ptid: parent, time: 0, is_preexisting: false };
        self.add(&Record::Fork(task))
            .add(&Record::Comm(Comm { pid, tid, comm: name.as_bytes(), is_exec: false }))
            .samples(samples, (pid, tid))
            .add(&Record::Exit(task))
    }

    pub(super) fn save(self, scratch: &Scratch, name: &str) {
        scratch.write(name, self.0.finish().unwrap().into_inner());
    }
}
