//! A unit of work: consecutive samples, with all that is needed to resolve them on any thread.

use perfdata_format::{Block, RawRecord, Record};

use crate::machine::Context;
use crate::selection::Filter;
use crate::{Recording, Sample, SideRecord, Worker};

/// The bytes of input in a batch. Its output should still be in the CPU's cache when written.
const BATCH_WEIGHT: usize = 96 << 10;
/// The size of a long record is mostly a copied stack, which adds little to the output.
const MAX_ITEM_WEIGHT: usize = 1 << 10;
/// Bounds what a batch keeps alive when nearly all the samples are filtered out.
const MAX_BLOCKS: usize = 64;

#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) number: u64,
    blocks: Vec<Block>,
    contexts: Vec<Context>,
    items: Vec<Item>,
    weight: usize,
}

/// Where a record is, among the blocks of a batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) block: u32,
    pub(crate) position: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    Sample {
        place: Place,
        context: u32,
        event: u32,
        /// In place of the record's own.
        period: Option<u64>,
        /// The record that completes its call chain.
        user_chain: Option<Place>,
    },
    SideRecord {
        place: Place,
        context: u32,
    },
}

impl Batch {
    pub(crate) fn add_block(&mut self, block: &Block) -> u32 {
        self.blocks.push(block.clone());
        self.blocks.len() as u32 - 1
    }

    pub(crate) fn add_context(&mut self, context: Context) -> u32 {
        self.contexts.push(context);
        self.contexts.len() as u32 - 1
    }

    #[inline]
    pub(crate) fn push(&mut self, item: Item, record: RawRecord<'_>) {
        self.items.push(item);
        self.weight += record.bytes().len().min(MAX_ITEM_WEIGHT);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.weight >= BATCH_WEIGHT || self.blocks.len() >= MAX_BLOCKS
    }

    /// Shows each item to `worker`, reports those that are damaged, and leaves the batch empty.
    pub(crate) fn deliver<W: Worker>(
        &mut self,
        recording: &Recording,
        filter: &Filter,
        worker: &mut W,
        output: &mut W::Output,
        mut damaged: impl FnMut(perfdata_format::Error),
    ) {
        for &item in &self.items {
            match item {
                Item::Sample { place, context, event, period, user_chain } => {
                    let Some(record) = self.record(place) else { continue };
                    let parsed = record.parse_sample();
                    // A sample is large, and is left where it was parsed.
                    let Ok(fields) = &parsed else {
                        parsed.err().into_iter().for_each(&mut damaged);
                        continue;
                    };
                    let user_chain =
                        user_chain.and_then(|place| match self.record(place)?.parse() {
                            Ok(Record::DeferredCallchain(chain)) => Some(chain.callchain),
                            _ => None,
                        });
                    let (event, context) =
                        (&recording.events[event as usize], &self.contexts[context as usize]);
                    let sample = Sample::new(event, fields, period, user_chain, context);
                    if filter.keeps(&sample) {
                        worker.sample(&sample, output);
                    } else {
                        worker.filtered_sample(&sample);
                    }
                }
                Item::SideRecord { place, context } => {
                    let record = self.record(place).and_then(|raw| {
                        SideRecord::new(raw, recording, &self.contexts[context as usize])
                    });
                    if let Some(record) = record {
                        worker.side_record(&record, output);
                    }
                }
            }
        }
        self.blocks.clear();
        self.contexts.clear();
        self.items.clear();
        self.weight = 0;
    }

    #[inline]
    fn record(&self, place: Place) -> Option<RawRecord<'_>> {
        self.blocks[place.block as usize].record_at(place.position)
    }
}
