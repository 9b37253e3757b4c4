//! The first pass over a recording: what kind of trace it has, where, and of which threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use foldhash::HashMap;
use perfdata_format::{Metadata, RawRecord, Record, RecordKind};

use crate::schedule::{Schedule, Task};
use crate::stream::{Buffer, Stream};
use crate::time::Clock;

/// `PERF_AUX_FLAG_TRUNCATED`.
const TRUNCATED: u64 = 1;

/// The hardware that wrote a trace. The numbers are those of an `AUXTRACE_INFO` record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceKind(pub u32);

impl TraceKind {
    /// Intel Processor Trace.
    pub const INTEL_PT: Self = Self(1);
    /// Arm's Statistical Profiling Extension.
    pub const ARM_SPE: Self = Self(4);

    /// What its makers call it.
    pub fn name(self) -> &'static str {
        let names =
            ["Intel PT", "Intel BTS", "CoreSight", "Arm SPE", "s390 CPU-MF", "HiSilicon PTT"];
        names.get((self.0 as usize).wrapping_sub(1)).unwrap_or(&"an unknown kind")
    }
}

/// A moment at which the kernel had no room for more trace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loss {
    pub(crate) time: u64,
    pub(crate) cpu: i32,
    pub(crate) task: Task,
    /// In all that the hardware wrote.
    pub(crate) offset: u64,
}

/// What decoding must know of the whole recording before it starts.
#[derive(Debug)]
pub struct Survey {
    pub(crate) metadata: Metadata,
    pub(crate) kind: Option<TraceKind>,
    /// The words of the `AUXTRACE_INFO` record, whose meaning depends on the kind.
    pub(crate) settings: Vec<u64>,
    pub(crate) clock: Option<Clock>,
    /// By the number of their ring.
    pub(crate) streams: BTreeMap<u32, Stream>,
    pub(crate) schedule: Schedule,
    /// By thread, when it was made or executed a program. The latest is first.
    pub(crate) fresh_starts: HashMap<i32, Vec<u64>>,
    pub(crate) losses: Vec<Loss>,
}

impl Survey {
    /// For the recording that this describes.
    pub fn new(metadata: Metadata) -> Self {
        let (settings, streams, schedule, fresh_starts, losses) = Default::default();
        Self {
            metadata,
            kind: None,
            settings,
            clock: None,
            streams,
            schedule,
            fresh_starts,
            losses,
        }
    }

    /// The kind of trace that the recording has declared so far.
    pub fn kind(&self) -> Option<TraceKind> {
        self.kind
    }

    /// Settles what depends on all records.
    pub(crate) fn finish(&mut self) {
        self.schedule.finish();
        for times in self.fresh_starts.values_mut() {
            times.sort_unstable_by_key(|&time| Reverse(time));
        }
        for stream in self.streams.values_mut() {
            let is_own = |loss: &&Loss| {
                if stream.cpu < 0 { loss.task.tid == stream.tid } else { loss.cpu == stream.cpu }
            };
            stream.losses = self.losses.iter().filter(is_own).map(|loss| loss.offset).collect();
        }
    }

    /// Takes each record. `offset` is where it is in `file`, which has `file_size` bytes.
    pub fn note(&mut self, raw: RawRecord<'_>, file: &Arc<File>, offset: u64, file_size: u64) {
        if raw.kind() == RecordKind::SAMPLE {
            return;
        }
        let id = raw.sample_id();
        let (cpu, time) = (id.cpu.map_or(-1, |cpu| cpu as i32), id.time.unwrap_or(0));
        let running = Task { pid: id.pid.unwrap_or(-1), tid: id.tid.unwrap_or(-1) };
        let mut turn = |task| {
            if cpu >= 0 {
                self.schedule.note_turn(cpu, time, task);
            }
        };
        match raw.parse() {
            Ok(Record::Switch(switch)) if !switch.is_out => turn(running),
            Ok(Record::Switch(switch)) => {
                switch.other.into_iter().for_each(|(pid, tid)| turn(Task { pid, tid }));
            }
            Ok(Record::Comm(comm)) => {
                self.schedule.note_thread(Task { pid: comm.pid, tid: comm.tid });
                if comm.is_exec {
                    self.fresh_starts.entry(comm.tid).or_default().push(time);
                }
            }
            Ok(Record::Fork(fork)) => {
                self.schedule.note_thread(Task { pid: fork.pid, tid: fork.tid });
                self.fresh_starts.entry(fork.tid).or_default().push(time);
            }
            Ok(Record::Other { kind: RecordKind::ITRACE_START, body, .. }) => {
                if let [pid, tid, ..] = self.metadata.byte_order.u32s(body)[..] {
                    let task = Task { pid: pid as i32, tid: tid as i32 };
                    turn(task);
                    self.schedule.note_thread(task);
                }
            }
            Ok(Record::Other { kind, body, .. }) => {
                let (halves, words) =
                    (self.metadata.byte_order.u32s(body), self.metadata.byte_order.u64s(body));
                match (kind, &halves[..], &words[..]) {
                    (RecordKind::AUXTRACE_INFO, &[kind, ..], [_, settings @ ..]) => {
                        (self.kind, self.settings) = (Some(TraceKind(kind)), settings.to_vec());
                    }
                    (RecordKind::TIME_CONV, ..) => self.clock = Clock::of_record(&words),
                    (RecordKind::AUX, _, &[start, size, flags, ..]) if flags & TRUNCATED != 0 => {
                        self.losses.push(Loss {
                            time,
                            cpu,
                            task: running,
                            offset: start.wrapping_add(size),
                        });
                    }
                    (
                        RecordKind::AUXTRACE,
                        &[_, _, _, _, _, _, ring, tid, cpu, ..],
                        &[size, trace_offset, reference, ..],
                    ) => {
                        let start = (offset + raw.bytes().len() as u64).min(file_size);
                        let bytes = start..start.saturating_add(size).min(file_size);
                        let buffer = Buffer {
                            file: Arc::clone(file),
                            bytes,
                            offset: trace_offset,
                            reference,
                        };
                        let stream = Stream {
                            cpu: cpu as i32,
                            tid: tid as i32,
                            buffers: Vec::new(),
                            losses: Vec::new(),
                        };
                        self.streams.entry(ring).or_insert(stream).buffers.push(buffer);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
