//! Does all for a batch that does not depend on earlier ones.

use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::batch::{Contents, Row, SampleRow, ThreadState};
use super::interner::{FrameSlot, FrameTable, StackInterner, stack_hash};
use super::{Batch, BatchOptions};
use crate::batch::{RecordPlace, StoredRecord};
use crate::pipeline::lock;
use crate::{Frame, FrameCache, Recording, Sample, SideRecord, SourceDetail, StackEnd, Worker};

const MAX_CACHED_FRAMES: usize = 400_000;

/// A batch whose stacks are not interned yet.
#[derive(Default)]
pub(super) struct Draft {
    contents: Contents,
    /// One for each sample.
    stacks: Vec<DraftStack>,
    slots: Vec<FrameSlot>,
}

struct DraftStack {
    hash: u64,
    /// A part of [`Draft::slots`].
    slots: Range<usize>,
    end: StackEnd,
}

pub(super) struct DraftWriter<'s> {
    options: &'s BatchOptions,
    table: &'s Mutex<FrameTable>,
    cache: FrameCache<FrameSlot>,
    /// Of the record that comes next.
    place: RecordPlace,
    thread: u32,
}

impl Draft {
    /// Leaves the draft empty.
    pub(super) fn finish(
        &mut self,
        recording: &Arc<Recording>,
        interner: &mut StackInterner<'_>,
    ) -> Batch {
        let intern =
            |stack: DraftStack| interner.intern(stack.hash, &self.slots[stack.slots], stack.end);
        let stacks = self.stacks.drain(..).map(intern).collect();
        self.slots.clear();
        Batch::new(Arc::clone(recording), mem::take(&mut self.contents), stacks)
    }
}

impl<'s> DraftWriter<'s> {
    pub(super) fn new(options: &'s BatchOptions, table: &'s Mutex<FrameTable>) -> Self {
        let cache = FrameCache::new(MAX_CACHED_FRAMES, usize::MAX);
        Self { options, table, cache, place: RecordPlace::default(), thread: 0 }
    }

    #[inline]
    fn slots_of(&mut self, sample: &Sample<'_>, frame: Frame) -> &[FrameSlot] {
        self.cache.get(sample.code_key(frame), |slots| {
            let detail = SourceDetail::wanted(!self.options.no_inline, false);
            let resolved = sample.resolve(frame, detail);
            // This may read a file's symbols, which the other workers should not wait for.
            let symbol = resolved.location.and_then(|location| location.symbol());
            lock(self.table).add(&resolved, symbol, slots);
        })
    }

    /// Adds the sample's frames to the draft, as names, addresses or both.
    fn walk_stack(&mut self, sample: &Sample<'_>, draft: &mut Draft) -> StackEnd {
        let BatchOptions { no_names, addresses, .. } = *self.options;
        if no_names && !addresses {
            return StackEnd::Complete;
        }
        let start = draft.slots.len();
        for frame in sample.frames().into_iter().flatten() {
            if addresses {
                draft.contents.addresses.push(frame);
            }
            if !no_names {
                draft.slots.extend_from_slice(self.slots_of(sample, frame));
            }
        }
        if !no_names && draft.slots.len() == start {
            draft.slots.extend_from_slice(self.slots_of(sample, sample.ip()));
        }
        sample.stack_end()
    }
}

impl Worker for DraftWriter<'_> {
    type Output = Draft;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn next_is_stored(&mut self, stored: StoredRecord<'_>, draft: &mut Draft) {
        let contents = &mut draft.contents;
        if contents.blocks.is_empty() {
            contents.blocks = stored.blocks().to_vec();
            contents.threads = stored.contexts().iter().map(ThreadState::of).collect();
        }
        (self.place, self.thread) = stored.place_and_context();
    }

    fn sample(&mut self, sample: &Sample<'_>, draft: &mut Draft) {
        let (first_slot, first_address) = (draft.slots.len(), draft.contents.addresses.len());
        let end = self.walk_stack(sample, draft);
        draft.contents.rows.push(Row::Sample(SampleRow {
            place: self.place,
            thread: self.thread,
            event: sample.event.index as u32,
            pid: sample.pid,
            tid: sample.tid,
            cpu: sample.fields.cpu,
            time: sample.fields.time,
            period: sample.period,
            stack: draft.stacks.len() as u32,
            addresses: first_address..draft.contents.addresses.len(),
        }));
        let hash = stack_hash(&draft.slots[first_slot..], end);
        draft.stacks.push(DraftStack { hash, slots: first_slot..draft.slots.len(), end });
    }

    fn side_record(&mut self, record: &SideRecord<'_>, draft: &mut Draft) {
        let event = record.event.map(|event| event.index);
        draft.contents.rows.push(Row::SideRecord { place: self.place, thread: self.thread, event });
    }
}
