//! Turns samples into hits.

use std::sync::Arc;

use foldhash::HashMap;
use perf_record::RegisterSet;
use perf_session::{Frame, FrameKey, Sample, SideRecord, Worker, printable_text};
use perfdata_format::{Record, RecordKind};

use super::calls::{Hit, Point, Stack};

/// A cache with this many frames starts again.
const MAX_CACHED: usize = 100_000;

pub(super) struct Hits {
    with_stacks: bool,
    stack_pointer: RegisterSet,
    /// A frame's functions, innermost first; none for a return probe's trampoline.
    names: HashMap<FrameKey, Vec<Arc<str>>>,
}

impl Hits {
    pub(super) const SIDE_RECORDS: [RecordKind; 2] = [RecordKind::EXIT, RecordKind::LOST];

    pub(super) fn new(with_stacks: bool) -> Self {
        Self { with_stacks, stack_pointer: RegisterSet::stack_pointer(), names: HashMap::default() }
    }

    fn stack(&mut self, sample: &Sample<'_>) -> Option<Box<Stack>> {
        if self.names.len() > MAX_CACHED {
            self.names.clear();
        }
        let mut stack =
            Stack { comm: printable_text(sample.comm()), frames: Vec::new(), is_partial: false };
        for frame in sample.frames()? {
            let names = self.names.entry(sample.key(frame)).or_insert_with(|| names(sample, frame));
            if names.is_empty() {
                stack.is_partial = true;
                break;
            }
            stack.frames.extend_from_slice(names);
        }
        Some(Box::new(stack))
    }
}

impl Worker for Hits {
    type Output = Vec<Hit>;

    fn sample(&mut self, sample: &Sample<'_>, hits: &mut Vec<Hit>) {
        let point = Point {
            function: sample.event.index / 2,
            time: sample.fields.time.unwrap_or(0),
            stack_pointer: sample.fields.regs_user.and_then(|it| self.stack_pointer.value_in(it)),
        };
        // Each CPU's idle task is thread 0.
        let cpu = sample.fields.cpu.filter(|_| sample.tid == 0).unwrap_or(0);
        let task = (sample.tid, cpu);
        hits.push(match sample.event.index % 2 {
            0 => Hit::Entry(task, point, if self.with_stacks { self.stack(sample) } else { None }),
            _ => Hit::Return(task, point),
        });
    }

    fn side_record(&mut self, side: &SideRecord<'_>, hits: &mut Vec<Hit>) {
        hits.push(match &side.record {
            Record::Exit(task) => Hit::Exit((task.tid, 0)),
            _ => Hit::Lost,
        });
    }
}

fn names(sample: &Sample<'_>, frame: Frame) -> Vec<Arc<str>> {
    let Some(location) = sample.locate(frame) else { return vec!["[unknown]".into()] };
    if location.dso().name().starts_with(b"[uprobes") {
        return Vec::new();
    }
    let mut sources = location.source_frames();
    sources.pop();
    let inlined = sources
        .into_iter()
        .filter_map(|source| Some(format!("{} (inlined)", source.name?).into_bytes()));
    let own = match location.symbol() {
        Some(symbol) => symbol.name.to_vec(),
        None => [b"[", location.dso().short_name(), b"]"].concat(),
    };
    inlined.chain([own]).map(|name| printable_text(&name).into()).collect()
}
