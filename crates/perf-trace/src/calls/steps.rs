//! Picks from the samples what can change the function that a thread is in.

use std::sync::Arc;

use perf_session::{
    BranchFlags, Frame, FrameCache, Sample, SideRecord, TraceError, Worker, printable_text,
};
use perfdata_format::{Record, RecordKind};

use super::open_calls::{Branch, Place};

const MAX_CACHED_PLACES: usize = 100_000;

pub(super) struct Step {
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) time: Option<u64>,
    pub(super) happening: Happening,
}

pub(super) enum Happening {
    /// The thread has this name, which it may have had before.
    Named(String),
    Branch(Branch),
    /// It starts another program.
    Exec,
    /// Some of its trace is missing, for this reason.
    Error(String),
}

pub(super) struct StepFinder {
    /// Each place's function, and whether it is that one's start.
    functions: FrameCache<(Arc<str>, bool)>,
    /// The thread of the last step, and its name.
    named: (i32, Vec<u8>),
}

impl StepFinder {
    pub(super) fn new() -> Self {
        let functions = FrameCache::new(MAX_CACHED_PLACES, MAX_CACHED_PLACES);
        Self { functions, named: (0, Vec::new()) }
    }

    /// `None` for the untraced side of a trace's start or end.
    fn place(&mut self, sample: &Sample<'_>, frame: Frame) -> Option<Place> {
        if frame.address == 0 {
            return None;
        }
        let found = self
            .functions
            .get(sample.code_key(frame), |list| list.push(function_at(sample, frame)));
        let (function, is_entry) = found.first()?.clone();
        Some(Place { address: frame.address, function, is_entry })
    }
}

fn function_at(sample: &Sample<'_>, frame: Frame) -> (Arc<str>, bool) {
    let Some(location) = sample.locate(frame) else { return ("[unknown]".into(), false) };
    match location.symbol() {
        Some(symbol) => (printable_text(symbol.name).into(), symbol.start.0 == frame.address),
        None => (format!("[{}]", printable_text(location.dso().short_name())).into(), false),
    }
}

impl Worker for StepFinder {
    type Output = Vec<Step>;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, sample: &Sample<'_>, steps: &mut Vec<Step>) {
        let Some(details) = sample.trace_details().filter(|_| sample.event.is_decoded_branch())
        else {
            return;
        };
        let source = self.place(sample, sample.ip());
        let target = self.place(sample, sample.frame_at(sample.fields.addr.unwrap_or(0)));
        let is_jump = !details.flags.intersects(BranchFlags::CALL | BranchFlags::RETURN);
        let ends = source.as_ref().zip(target.as_ref());
        if is_jump && ends.is_some_and(|(source, target)| source.function == target.function) {
            return;
        }
        let Sample { pid, tid, .. } = *sample;
        let step = |happening| Step { pid, tid, time: sample.fields.time, happening };
        // A batch may be the first to be committed that has this thread.
        if steps.is_empty() || self.named.0 != tid || self.named.1 != sample.comm() {
            self.named = (tid, sample.comm().to_vec());
            steps.push(step(Happening::Named(printable_text(sample.comm()))));
        }
        steps.push(step(Happening::Branch(Branch { flags: details.flags, source, target })));
    }

    fn side_record(&mut self, side: &SideRecord<'_>, steps: &mut Vec<Step>) {
        // The next branch names its thread again.
        self.named.1.clear();
        match &side.record {
            Record::Comm(comm) if comm.is_exec => {
                steps.push(Step {
                    pid: comm.pid,
                    tid: comm.tid,
                    time: None,
                    happening: Happening::Exec,
                });
            }
            Record::Other { kind: RecordKind::AUXTRACE_ERROR, body, .. } => {
                steps.extend(TraceError::parse(body).map(|error| Step {
                    pid: error.pid,
                    tid: error.tid,
                    time: Some(error.time),
                    happening: Happening::Error(printable_text(error.message)),
                }));
            }
            _ => {}
        }
    }
}
