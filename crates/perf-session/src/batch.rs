//! A unit of work: consecutive samples, with all that is needed to resolve them on any thread.

use std::cell::OnceCell;
use std::mem;

use perfdata_format::{Block, ByteOrder, RawRecord, Record, Words};

use crate::dlfilter::PreparedSamples;
use crate::health::Examiner;
use crate::machine::Context;
use crate::selection::Filter;
use crate::unwinding::{Unwinding, UserStack};
use crate::{AnyRecord, KernelCode, Recording, Sample, SideRecord, Worker};

/// The bytes of input in a batch. Its output should still be in the CPU's cache when written.
const BATCH_WEIGHT: usize = 96 << 10;
/// A sample also takes room while native filters see it, and in any view's output.
const MIN_ITEM_WEIGHT: usize = 64;
/// The size of a long record is mostly a copied stack, which adds little to the output.
const MAX_ITEM_WEIGHT: usize = 1 << 10;
/// Bounds what a batch keeps alive when nearly all the samples are filtered out.
const MAX_BLOCKS: usize = 64;

#[derive(Default)]
pub(crate) struct InputBatch {
    pub(crate) number: u64,
    blocks: Vec<Block>,
    contexts: Vec<Context>,
    items: Vec<Item>,
    /// What each [`UserChain::Stitched`] is a range of.
    stitched: Vec<[u8; 8]>,
    weight: usize,
    /// For each item, if native filters have seen the batch: its outcome, and how much they had printed.
    outcomes: Vec<(FilterOutcome, usize)>,
    printed: Vec<u8>,
    prepared: PreparedSamples,
}

/// What the filters made of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FilterOutcome {
    Kept,
    /// Turned down, but still part of the total.
    Filtered,
    /// Outside the chosen time or CPUs.
    OutOfRange,
}

/// Where a record is, among the blocks of a batch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RecordPlace {
    pub(crate) block: u32,
    pub(crate) position: u32,
}

/// The user frames that complete a sample's stack.
#[derive(Clone, Copy, Debug)]
pub(crate) enum UserChain {
    /// All of them, in a later record.
    Deferred(RecordPlace),
    /// The outer ones, from earlier samples.
    Stitched { start: u32, end: u32 },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    Sample {
        place: RecordPlace,
        context: u32,
        event: u32,
        /// In place of the record's own.
        period: Option<u64>,
        user_chain: Option<UserChain>,
    },
    /// A sample that is sure to be selected, and whose thread is of no interest.
    BareSample {
        place: RecordPlace,
        context: u32,
        event: u32,
    },
    SideRecord {
        place: RecordPlace,
        context: u32,
        event: Option<u32>,
    },
    /// A record of any type, which its own item may follow.
    AnyRecord {
        place: RecordPlace,
        context: u32,
        events_described: u32,
    },
}

/// An item, and the batch that holds its bytes.
pub struct StoredRecord<'b> {
    batch: &'b InputBatch,
    item: Item,
}

impl RecordPlace {
    #[inline]
    pub(crate) fn record_in(self, blocks: &[Block]) -> Option<RawRecord<'_>> {
        blocks[self.block as usize].record_at(self.position)
    }
}

impl StoredRecord<'_> {
    pub(crate) fn blocks(&self) -> &[Block] {
        &self.batch.blocks
    }

    pub(crate) fn batch_len(&self) -> usize {
        self.batch.items.len()
    }

    pub(crate) fn contexts(&self) -> &[Context] {
        &self.batch.contexts
    }

    #[inline]
    pub(crate) fn place_and_context(&self) -> (RecordPlace, u32) {
        let (Item::Sample { place, context, .. }
        | Item::BareSample { place, context, .. }
        | Item::SideRecord { place, context, .. }
        | Item::AnyRecord { place, context, .. }) = self.item;
        (place, context)
    }
}

impl InputBatch {
    pub(crate) fn add_block(&mut self, block: &Block) -> u32 {
        self.blocks.push(block.clone());
        self.blocks.len() as u32 - 1
    }

    pub(crate) fn add_context(&mut self, context: Context) -> u32 {
        self.contexts.push(context);
        self.contexts.len() as u32 - 1
    }

    pub(crate) fn add_stitched(&mut self, calls: impl Iterator<Item = u64>) -> UserChain {
        let start = self.stitched.len();
        self.stitched.extend(calls.map(u64::to_ne_bytes));
        UserChain::Stitched { start: start as u32, end: self.stitched.len() as u32 }
    }

    #[inline]
    pub(crate) fn push(&mut self, item: Item, record: RawRecord<'_>) {
        self.items.push(item);
        self.weight += record.bytes().len().clamp(MIN_ITEM_WEIGHT, MAX_ITEM_WEIGHT);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.weight + size_of_val(&self.stitched[..]) >= BATCH_WEIGHT
            || self.blocks.len() >= MAX_BLOCKS
    }

    /// Shows each item to `worker`, reports those that are damaged, and leaves the batch empty.
    pub(crate) fn deliver<W: Worker>(
        &mut self,
        recording: &Recording,
        filter: &Filter,
        (unwinding, examiner): (&Unwinding, &mut Examiner),
        worker: &mut W,
        output: &mut W::Output,
        mut damaged: impl FnMut(perfdata_format::Error),
    ) {
        let mut printed = 0;
        let mut fields = perfdata_format::Sample::default();
        for (index, &item) in self.items.iter().enumerate() {
            if let Item::BareSample { place, event, .. } = item {
                let (stored, event) =
                    (StoredRecord { batch: self, item }, &recording.events[event as usize]);
                match self.record(place).map(|record| record.parse_sample_into(&mut fields)) {
                    Some(Ok(())) => worker.bare_sample(stored, event, &fields, output),
                    Some(Err(error)) => damaged(error),
                    None => {}
                }
                continue;
            }
            let outcome = self.outcomes.get(index).map(|&(outcome, end)| {
                if end > printed {
                    worker.printed_text(&self.printed[printed..end], output);
                }
                printed = end;
                outcome
            });
            if W::SEES_EVERY_RECORD
                && let Item::AnyRecord { place, context, events_described } = item
            {
                if let Some(record) = self.any_record(place, context, events_described) {
                    worker.any_record(&record, output);
                }
                continue;
            }
            worker.next_is_stored(StoredRecord { batch: self, item }, output);
            if let Item::SideRecord { place, context, event } = item {
                let event = event.map(|index| &recording.events[index as usize]);
                let Context { comm, kernel, .. } = &self.contexts[context as usize];
                if let Some(record) =
                    self.record(place).and_then(|raw| SideRecord::new(raw, event, comm))
                {
                    let kernel = KernelCode(Some(kernel));
                    worker.side_record(&SideRecord { kernel, ..record }, output);
                }
                continue;
            }
            if outcome == Some(FilterOutcome::OutOfRange)
                || outcome == Some(FilterOutcome::Filtered) && !W::TAKES_FILTERED_SAMPLES
            {
                continue;
            }
            let shown = self.with_sample(item, recording, unwinding, |sample| {
                if W::SEES_EVERY_RECORD {
                    worker.covered_sample(sample, output);
                }
                if outcome
                    .map_or_else(|| filter.keeps(sample), |outcome| outcome == FilterOutcome::Kept)
                {
                    filter.note_kept();
                    worker.sample(sample, output);
                    examiner.sample(sample);
                } else {
                    worker.filtered_sample(sample);
                }
            });
            if let Some(Err(error)) = shown {
                damaged(error);
            }
        }
        self.outcomes.clear();
        self.printed.clear();
        self.prepared.clear();
        self.blocks.clear();
        self.contexts.clear();
        self.items.clear();
        self.stitched.clear();
        self.weight = 0;
    }

    /// Makes the samples ready for native filters.
    pub(crate) fn prepare_for_filters(&mut self, recording: &Recording, filter: &Filter) {
        let (mut prepared, unwinding) = (mem::take(&mut self.prepared), &Unwinding::default());
        for &item in &self.items {
            let push = |sample: &Sample<'_>| prepared.push(sample, filter);
            if !matches!(self.with_sample(item, recording, unwinding, push), Some(Ok(()))) {
                prepared.skip();
            }
        }
        self.prepared = prepared;
    }

    /// Has `judge` settle the outcome of each item by its number, and add what was printed meanwhile. It
    /// gets the means to parse the item, and gives `None` to drop the rest.
    #[inline]
    pub(crate) fn screen(
        &mut self,
        recording: &Recording,
        mut judge: impl for<'s> FnMut(
            &PreparedSamples,
            usize,
            &dyn Fn() -> Option<Sample<'s>>,
            &mut Vec<u8>,
        ) -> Option<FilterOutcome>,
    ) {
        let (mut outcomes, mut printed) =
            (mem::take(&mut self.outcomes), mem::take(&mut self.printed));
        let unwinding = Unwinding::default();
        for (index, item) in self.items.iter().enumerate() {
            let (fields, user_stack) = (OnceCell::new(), unwinding.stack(&recording.metadata));
            let sample = || {
                let Item::Sample { place, .. } = *item else { return None };
                let fields = fields.get_or_init(|| self.record(place)?.parse_sample().ok());
                self.sample(*item, recording, fields.as_ref()?, &user_stack)
            };
            let Some(outcome) = judge(&self.prepared, index, &sample, &mut printed) else { break };
            outcomes.push((outcome, printed.len()));
        }
        self.items.truncate(outcomes.len());
        (self.outcomes, self.printed) = (outcomes, printed);
    }

    /// Passes the item to `visit` if it is a sample. A sample is large, so it stays where it is parsed.
    #[inline]
    fn with_sample<T>(
        &self,
        item: Item,
        recording: &Recording,
        unwinding: &Unwinding,
        visit: impl FnOnce(&Sample<'_>) -> T,
    ) -> Option<Result<T, perfdata_format::Error>> {
        let Item::Sample { place, .. } = item else { return None };
        let fields = &mut perfdata_format::Sample::default();
        if let Err(error) = self.record(place)?.parse_sample_into(fields) {
            return Some(Err(error));
        }
        let user_stack = unwinding.stack(&recording.metadata);
        Some(Ok(visit(&self.sample(item, recording, fields, &user_stack)?)))
    }

    #[inline(always)]
    fn sample<'a>(
        &'a self,
        item: Item,
        recording: &'a Recording,
        fields: &'a perfdata_format::Sample<'a>,
        user_stack: &'a UserStack<'a>,
    ) -> Option<Sample<'a>> {
        let Item::Sample { context, event, period, user_chain, .. } = item else { return None };
        let user_chain = user_chain.and_then(|chain| self.user_chain(chain));
        let (event, context) =
            (&recording.events[event as usize], &self.contexts[context as usize]);
        Some(Sample::new(event, fields, period, user_chain, user_stack, context))
    }

    fn user_chain(&self, chain: UserChain) -> Option<Words<'_>> {
        match chain {
            UserChain::Deferred(place) => match self.record(place)?.parse() {
                Ok(Record::DeferredCallchain(chain)) => Some(chain.callchain),
                _ => None,
            },
            UserChain::Stitched { start, end } => {
                Some(Words::new(&self.stitched[start as usize..end as usize], ByteOrder::NATIVE))
            }
        }
    }

    fn any_record(
        &self,
        place: RecordPlace,
        context: u32,
        events_described: u32,
    ) -> Option<AnyRecord<'_>> {
        let block = &self.blocks[place.block as usize];
        Some(AnyRecord {
            raw: block.record_at(place.position)?,
            part: block.part(),
            offset: block.file_offset(place.position),
            events_described: events_described as usize,
            kernel: KernelCode(Some(&self.contexts[context as usize].kernel)),
        })
    }

    #[inline]
    fn record(&self, place: RecordPlace) -> Option<RawRecord<'_>> {
        place.record_in(&self.blocks)
    }
}
