//! The records that the kernel and the recorder put around a trace.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use perfdata_format::{AuxtraceLocation, Record, RecordKind, SampleId, Switch, Task, Writer};

use super::clock::Moment;
use super::header::{self, TRACE_EVENT, TRACKING_EVENT, event_id};
use super::{Buffers, Draining, PID, Timing, TraceRecording};
use crate::SteppedRun;

/// The kernel's `PERF_AUX_FLAG_*`.
const AUX_TRUNCATED: u64 = 1;
const AUX_OVERWRITE: u64 = 2;
const IDLE_TASK: i32 = 0;

/// Where and when something happens.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) buffer: usize,
    pub(super) cpu: u32,
    pub(super) tid: i32,
    pub(super) now: Moment,
}

/// The kernel's buffer for one trace.
#[derive(Clone, Default)]
struct AuxBuffer {
    /// Where it was last used.
    last_place: Option<Place>,
    /// How many bytes have been drained.
    head: u64,
    /// What the last snapshot held.
    snapshot: Vec<u8>,
}

pub(super) struct TraceFile<'a> {
    options: &'a TraceRecording,
    writer: Writer<BufWriter<File>>,
    buffers: Vec<AuxBuffer>,
    index: Vec<AuxtraceLocation>,
    /// A round ends only once time has moved on, as no later round may go back further.
    round_started: Moment,
}

impl<'a> TraceFile<'a> {
    #[track_caller]
    pub(super) fn create(
        options: &'a TraceRecording,
        run: &SteppedRun,
        buffers: usize,
        path: &Path,
    ) -> Self {
        let out = BufWriter::new(File::create(path).unwrap());
        let mut file = TraceFile {
            options,
            writer: Writer::file(out, header::metadata(options, run, buffers)).unwrap(),
            buffers: vec![AuxBuffer::default(); buffers],
            index: Vec::new(),
            round_started: Moment::START,
        };
        file.write_words(RecordKind::TIME_CONV, &header::time_conversion());
        file.write_words(RecordKind::AUXTRACE_INFO, &header::trace_info(options));
        file
    }

    pub(super) fn exec(&mut self, run: &SteppedRun, now: Moment) {
        let place = Place { buffer: 0, cpu: 0, tid: PID, now };
        self.write_tracking(place, &Record::Comm(run.exec_record(PID)));
        for mapping in &run.mappings {
            self.write_tracking(place, &Record::Mmap(mapping.record(PID)));
        }
    }

    pub(super) fn fork(&mut self, parent: Place, child: i32) {
        self.write_tracking(parent, &Record::Fork(task(child, parent.tid, parent.now)));
    }

    pub(super) fn switch_in(&mut self, place: Place) {
        self.write_switch(place, false, false);
        if self.buffers[place.buffer].last_place.replace(place).is_none() {
            self.write_about_trace(place, RecordKind::ITRACE_START, &[pair(PID, place.tid)]);
        }
    }

    pub(super) fn switch_out(&mut self, place: Place, is_preempted: bool) {
        self.write_switch(place, true, is_preempted);
    }

    /// Takes from `bytes` if there are enough for a record, or if no more fit.
    pub(super) fn drain(&mut self, place: Place, bytes: &mut Vec<u8>, is_truncated: bool) {
        let (Draining::WholePackets(enough)
        | Draining::SplitPackets(enough)
        | Draining::Snapshots { period: enough, .. }) = self.options.draining;
        if is_truncated {
            self.write_trace(place, padded(bytes), AUX_TRUNCATED);
        } else if bytes.len() < enough {
            return;
        } else if let Draining::SplitPackets(_) = self.options.draining {
            self.write_trace(place, bytes.drain(..bytes.len() / 8 * 8).collect(), 0);
        } else {
            self.write_trace(place, padded(bytes), 0);
        }
        if place.now.nanos() >= self.round_started.nanos() + 10_000 {
            self.round_started = place.now;
            self.writer.write_record(&Record::FinishedRound).unwrap();
        }
    }

    pub(super) fn drain_rest(&mut self, buffer: usize, bytes: &mut Vec<u8>, now: Moment) {
        if let Some(place) = self.buffers[buffer].last_place.filter(|_| !bytes.is_empty()) {
            self.write_trace(Place { now, ..place }, padded(bytes), 0);
        }
    }

    pub(super) fn finish(mut self, threads: usize, now: Moment) {
        for tid in (PID..PID + threads as i32).rev() {
            let place = Place { buffer: 0, cpu: 0, tid, now };
            self.write_tracking(place, &Record::Exit(task(tid, PID, now)));
        }
        self.writer.write_record(&Record::FinishedRound).unwrap();
        self.writer.features_mut().auxtrace_index = Some(self.index);
        self.writer.finish().unwrap().into_inner().unwrap();
    }

    /// Writes the kernel's `AUX` record, and the recorder's `AUXTRACE` record with its bytes.
    fn write_trace(&mut self, place: Place, mut bytes: Vec<u8>, mut flags: u64) {
        let buffer = &mut self.buffers[place.buffer];
        let (old_head, added) = (buffer.head, bytes.len() as u64);
        buffer.head += added;
        if let Draining::Snapshots { size, .. } = self.options.draining {
            flags |= AUX_OVERWRITE;
            buffer.snapshot.append(&mut bytes);
            buffer.snapshot.drain(..buffer.snapshot.len().saturating_sub(size.next_multiple_of(8)));
            bytes = buffer.snapshot.clone();
        }
        let (size, offset) = (bytes.len() as u64, buffer.head - bytes.len() as u64);
        // The kernel keeps quiet about a buffer that it only overwrites.
        if flags != AUX_OVERWRITE {
            self.write_about_trace(place, RecordKind::AUX, &[old_head, added, flags]);
        }

        let is_per_thread = self.options.buffers == Buffers::PerThread;
        let (tid, cpu) = if is_per_thread { (place.tid, -1) } else { (PID, place.cpu as i32) };
        let words = [size, offset, place.now.tsc(), pair(place.buffer as i32, tid), pair(cpu, 0)];
        self.writer.flush().unwrap();
        self.index.push(AuxtraceLocation { offset: self.writer.bytes_written(), size: 48 });
        self.write_words(RecordKind::AUXTRACE, &words);
        self.writer.write_bytes(&bytes).unwrap();
    }

    /// Between the program's threads, a CPU is idle.
    fn write_switch(&mut self, place: Place, is_out: bool, is_preempted: bool) {
        let switch =
            |is_out, is_preempted, other| Record::Switch(Switch { is_out, is_preempted, other });
        match self.options.buffers {
            Buffers::PerThread => {}
            Buffers::PerCpu => self.write_tracking(place, &switch(is_out, is_preempted, None)),
            Buffers::PerCpuWithAllSwitches => {
                let (old, new) =
                    if is_out { (place.tid, IDLE_TASK) } else { (IDLE_TASK, place.tid) };
                let leaving = switch(true, is_preempted, Some((pid_of(new), new)));
                self.write_tracking(Place { tid: old, ..place }, &leaving);
                let entering = switch(false, false, Some((pid_of(old), old)));
                self.write_tracking(Place { tid: new, ..place }, &entering);
            }
        }
    }

    fn write_tracking(&mut self, place: Place, record: &Record<'_>) {
        let mut id = SampleId::default();
        (id.pid, id.tid) = (Some(pid_of(place.tid)), Some(place.tid));
        (id.time, id.cpu) = (Some(place.now.nanos()), Some(place.cpu));
        id.id = Some(event_id(TRACKING_EVENT, place.buffer));
        self.writer.write_event_record(TRACKING_EVENT, record, &id).unwrap();
    }

    fn write_about_trace(&mut self, place: Place, kind: RecordKind, body: &[u64]) {
        let mut words = [body, &[pair(PID, place.tid)]].concat();
        if self.options.timing != Timing::Timeless {
            words.push(place.now.nanos());
        }
        if self.options.buffers != Buffers::PerThread {
            words.push(place.cpu.into());
        }
        words.push(event_id(TRACE_EVENT, place.buffer));
        self.write_words(kind, &words);
    }

    fn write_words(&mut self, kind: RecordKind, body: &[u64]) {
        let size = 8 * (1 + body.len() as u64);
        for word in [u64::from(kind.0) | size << 48].iter().chain(body) {
            self.writer.write_bytes(&word.to_le_bytes()).unwrap();
        }
    }
}

/// Takes all of `bytes`, with PAD packets up to a whole word.
fn padded(bytes: &mut Vec<u8>) -> Vec<u8> {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    std::mem::take(bytes)
}

fn pair(first: i32, second: i32) -> u64 {
    u64::from(first as u32) | u64::from(second as u32) << 32
}

fn pid_of(tid: i32) -> i32 {
    if tid == IDLE_TASK { IDLE_TASK } else { PID }
}

fn task(tid: i32, parent: i32, now: Moment) -> Task {
    Task { pid: PID, ppid: PID, tid, ptid: parent, time: now.nanos(), is_preexisting: false }
}
