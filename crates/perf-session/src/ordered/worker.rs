//! Does all for a batch that does not depend on earlier ones.

use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::batch::{Contents, Row, SampleRow, SideRow, ThreadState};
use super::interner::{FrameSlot, FrameTable, StackInterner, stack_hash};
use super::{Batch, BatchOptions};
use crate::batch::{RecordPlace, StoredRecord};
use crate::pipeline::lock;
use crate::{
    Event, Frame, FrameCache, Recording, Sample, SideRecord, SourceDetail, StackEnd, Worker,
};

const MAX_CACHED_FRAMES: usize = 400_000;

/// A batch whose stacks are not interned yet.
#[derive(Default)]
pub(super) struct Draft {
    contents: Contents,
    /// Neighbouring samples with equal stacks share an entry.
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
    /// Takes on what all the records of a batch share.
    fn begin(&mut self, first: &StoredRecord<'_>) {
        self.contents.blocks = first.blocks().to_vec();
        self.contents.threads = first.contexts().iter().map(ThreadState::of).collect();
        self.contents.rows.reserve_exact(first.batch_len());
    }

    /// Makes a stack of the slots from `first_slot` on, and gives its position. One that repeats the
    /// last, as all do when nothing is named, costs the commit step nothing.
    #[inline]
    fn add_stack(&mut self, first_slot: usize, end: StackEnd) -> u32 {
        let slots = &self.slots[first_slot..];
        let is_same =
            |last: &DraftStack| last.end == end && self.slots[last.slots.clone()].iter().eq(slots);
        if self.stacks.last().is_some_and(is_same) {
            self.slots.truncate(first_slot);
        } else {
            let hash = stack_hash(slots, end);
            self.stacks.push(DraftStack { hash, slots: first_slot..self.slots.len(), end });
        }
        self.stacks.len() as u32 - 1
    }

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

    #[inline(always)]
    fn add_row(
        &self,
        event: &Event,
        fields: &perfdata_format::Sample<'_>,
        period: u64,
        (stack, addresses): (u32, Range<usize>),
        draft: &mut Draft,
    ) {
        let block = draft.contents.blocks[self.place.block as usize].bytes();
        let raw = fields.raw.and_then(|raw| place_in(block, raw));
        draft.contents.rows.push(Row::Sample(SampleRow {
            place: self.place,
            thread: self.thread,
            event: event.index as u32,
            pid: fields.pid.unwrap_or(-1),
            tid: fields.tid.unwrap_or(-1),
            cpu: fields.cpu,
            time: fields.time,
            period,
            stack,
            addresses,
            raw,
        }));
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

    #[inline(always)]
    fn next_is_stored(&mut self, stored: StoredRecord<'_>, draft: &mut Draft) {
        if draft.contents.blocks.is_empty() {
            draft.begin(&stored);
        }
        (self.place, self.thread) = stored.place_and_context();
    }

    fn sample(&mut self, sample: &Sample<'_>, draft: &mut Draft) {
        let (first_slot, first_address) = (draft.slots.len(), draft.contents.addresses.len());
        let end = self.walk_stack(sample, draft);
        let stack = draft.add_stack(first_slot, end);
        let addresses = first_address..draft.contents.addresses.len();
        self.add_row(sample.event, sample.fields, sample.period, (stack, addresses), draft);
    }

    #[inline(always)]
    fn bare_sample(
        &mut self,
        stored: StoredRecord<'_>,
        event: &Event,
        fields: &perfdata_format::Sample<'_>,
        draft: &mut Draft,
    ) {
        self.next_is_stored(stored, draft);
        // Without names there is only one stack.
        if draft.stacks.is_empty() {
            draft.add_stack(0, StackEnd::Complete);
        }
        let period = fields.period.unwrap_or(event.attr.sample_period);
        self.add_row(event, fields, period, (0, 0..0), draft);
    }

    fn side_record(&mut self, record: &SideRecord<'_>, draft: &mut Draft) {
        let event = record.event.map(|event| event.index);
        draft.contents.rows.push(Row::SideRecord(SideRow {
            place: self.place,
            thread: self.thread,
            event,
        }));
    }
}

/// Where `part`, which was parsed out of `block`, lies in it.
#[inline]
fn place_in(block: &[u8], part: &[u8]) -> Option<Range<u32>> {
    let start = part.as_ptr().addr().checked_sub(block.as_ptr().addr())?;
    Some(u32::try_from(start).ok()?..u32::try_from(start + part.len()).ok()?)
}
