//! The part of reading that depends on order, and so runs on one thread at a time.

mod counter_deltas;
pub(crate) mod deferred;
mod dispatcher;
mod queue;

use dispatcher::Dispatcher;
use perfdata_format::{AttrFlags, Block, Container, CpuMode, RecordKind};
use queue::Queue;

use crate::batch::Batch;
use crate::machine::Machine;
use crate::selection::Filter;
use crate::{Options, RecordSource, Recording, Summary};

pub(crate) struct Sequencer<'s> {
    source: Box<dyn RecordSource>,
    queue: Queue,
    dispatcher: Dispatcher<'s>,
    side_records: &'s [RecordKind],
    is_sorting: bool,
    trusts_rounds: bool,
    /// Whether asking the source for more may take any time.
    may_wait: bool,
    /// How the source ended, once it has.
    ending: Option<Result<(), perfdata_format::Error>>,
    batches_made: u64,
    /// Whether the kernel's symbols are still to be read on the side, once a sample needs them.
    may_prefetch: bool,
    has_kernel_samples: bool,
}

impl<'s> Sequencer<'s> {
    pub(crate) fn new(
        source: Box<dyn RecordSource>,
        recording: &'s Recording,
        filter: &'s Filter,
        options: &'s Options,
    ) -> Self {
        let is_pipe = matches!(recording.container, Container::Pipe { .. });
        // Without times on the other records, sorted samples would part from their mappings.
        let has_times = recording
            .events
            .iter()
            .all(|event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL));
        let machine = Machine::new(recording, options.symbols.clone());
        Self {
            source,
            queue: Queue::default(),
            dispatcher: Dispatcher::new(recording, filter, options, machine),
            side_records: &options.side_records,
            is_sorting: !options.file_order && (has_times || is_pipe),
            trusts_rounds: !matches!(recording.container, Container::Directory(_)),
            may_wait: is_pipe,
            ending: None,
            batches_made: 0,
            may_prefetch: options.jobs.is_none_or(|jobs| jobs.get() > 1)
                && !options.verbatim_samples,
            has_kernel_samples: false,
        }
    }

    /// Fills an empty batch with the next work, and says whether there was any.
    pub(crate) fn fill(&mut self, batch: &mut Batch) -> bool {
        batch.number = self.batches_made;
        self.dispatcher.start_batch();
        while !batch.is_full() {
            if self
                .queue
                .pop(|entry, held| self.dispatcher.dispatch(held, entry.position, batch))
                .is_some()
            {
                continue;
            }
            if self.ending.is_some() {
                self.dispatcher.finish(batch);
                if batch.is_empty() {
                    return false;
                }
                break;
            }
            if self.may_wait && !batch.is_empty() {
                break;
            }
            match self.source.next_block() {
                Ok(Some(block)) => self.enqueue(block),
                ending => {
                    self.ending = Some(ending.map(drop));
                    self.queue.release_all();
                }
            }
        }
        self.batches_made += 1;
        true
    }

    pub(crate) fn finish(self) -> (Summary, Result<(), perfdata_format::Error>) {
        let mut summary = self.dispatcher.summary;
        summary.shortfall = self.source.shortfall();
        (summary, self.ending.unwrap_or(Ok(())))
    }

    fn enqueue(&mut self, block: Block) {
        if self.may_prefetch && self.has_kernel_samples {
            self.may_prefetch = !self.dispatcher.machine.prefetch_kernel();
        }
        let mut entries = 0;
        for (position, record) in block.record_positions() {
            let kind = record.kind();
            self.dispatcher.summary.count_record(record);
            self.has_kernel_samples |=
                kind == RecordKind::SAMPLE && record.cpu_mode() == CpuMode::KERNEL;
            if kind.is_from_kernel()
                || kind == RecordKind::HEADER_BUILD_ID
                || self.side_records.contains(&kind)
            {
                // What the recorder made up has no time, or zero, or all ones.
                let time =
                    record.time().filter(|&time| self.is_sorting && time != 0 && time != u64::MAX);
                self.queue.push(position, time);
                entries += 1;
            }
            if kind == RecordKind::FINISHED_ROUND && self.trusts_rounds {
                self.queue.finish_round();
            }
        }
        self.queue.hold(block, entries);
    }
}
