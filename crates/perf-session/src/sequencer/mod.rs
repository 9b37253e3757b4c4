//! The part of reading that depends on order, and so runs on one thread at a time.

mod counter_deltas;
pub(crate) mod deferred;
mod dispatcher;
mod queue;
mod residency;

use dispatcher::Dispatcher;
use perfdata_format::{AttrFlags, Block, Container, CpuMode, RecordKind};
use queue::Queue;

use crate::batch::InputBatch;
use crate::machine::Machine;
use crate::progress::Observer;
use crate::selection::Filter;
use crate::{Options, Progress, RecordSource, Recording, Summary};

pub(crate) struct Sequencer<'s> {
    source: Box<dyn RecordSource>,
    queue: Queue,
    /// The block being read, and the position of its next record.
    reading: Option<(Block, u32)>,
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
    observer: Option<Observer>,
}

impl<'s> Sequencer<'s> {
    pub(crate) fn new(
        source: Box<dyn RecordSource>,
        recording: &'s Recording,
        filter: &'s Filter,
        options: &'s Options,
        observer: Option<Observer>,
    ) -> Self {
        let is_pipe = recording.is_pipe();
        // Without times on the other records, sorted samples would part from their mappings.
        let has_times = recording
            .events
            .iter()
            .all(|event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL));
        let machine = Machine::new(recording, options.symbols.clone());
        Self {
            source,
            queue: Queue::default(),
            reading: None,
            dispatcher: Dispatcher::new(recording, filter, options, machine),
            side_records: &options.side_records,
            is_sorting: !options.file_order && (has_times || is_pipe),
            trusts_rounds: !matches!(recording.container, Container::Directory(_)),
            may_wait: is_pipe,
            ending: None,
            batches_made: 0,
            // A thread that is still running at exit would keep an unpacked archive from being removed.
            may_prefetch: options.symbols.bundle.is_none()
                && options.jobs.is_none_or(|jobs| jobs.get() > 1)
                && !options.verbatim_samples,
            has_kernel_samples: false,
            observer,
        }
    }

    /// Fills an empty batch with the next work, and says whether there was any.
    pub(crate) fn fill(&mut self, batch: &mut InputBatch) -> bool {
        batch.number = self.batches_made;
        self.dispatcher.forget_contexts();
        while !batch.is_full() {
            if self.queue.pop(|held, position, record| {
                self.dispatcher.dispatch(held, position, record, batch)
            }) {
                continue;
            }
            if let Some((block, position)) = self.reading.take() {
                self.reading = self.enqueue(&block, position, batch).map(|next| (block, next));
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
                Ok(Some(block)) => self.open_block(block),
                ending => {
                    self.ending = Some(ending.map(drop));
                    self.queue.release_all();
                }
            }
        }
        self.batches_made += 1;
        if let Some(observer) = &mut self.observer {
            let samples = self.dispatcher.summary.events.iter().map(|event| event.samples).sum();
            observer(Progress { samples, share: self.source.share_read() });
        }
        true
    }

    pub(crate) fn finish(self) -> (Summary, Result<(), perfdata_format::Error>) {
        let mut summary = self.dispatcher.summary;
        summary.shortfall = self.source.shortfall();
        summary.health.short_threads =
            self.dispatcher.lifetimes.and_then(|lifetimes| lifetimes.finish(&summary.events));
        (summary, self.ending.unwrap_or(Ok(())))
    }

    fn open_block(&mut self, block: Block) {
        if self.may_prefetch && self.has_kernel_samples {
            self.may_prefetch = !self.dispatcher.machine.prefetch_kernel();
        }
        self.queue.open_block(block.clone());
        self.reading = Some((block, 0));
    }

    /// Queues records until a round ends or the batch is full, and gives the position of the next.
    fn enqueue(&mut self, block: &Block, mut next: u32, batch: &mut InputBatch) -> Option<u32> {
        while let Some(record) = block.record_at(next) {
            let (kind, position) = (record.kind(), next);
            next += record.bytes().len() as u32;
            self.dispatcher.summary.count_record(record);
            self.has_kernel_samples |=
                kind == RecordKind::SAMPLE && record.cpu_mode() == CpuMode::KERNEL;
            if kind.is_from_kernel()
                || kind == RecordKind::HEADER_BUILD_ID
                || self.side_records.contains(&kind)
            {
                // What the recorder made up has no time, or zero, or all ones, and waits for nothing.
                match record.time().filter(|&time| self.is_sorting && time != 0 && time != u64::MAX)
                {
                    Some(time) => self.queue.push(position, next, time),
                    None => {
                        self.dispatcher.dispatch(self.queue.current()?, position, record, batch)
                    }
                }
            }
            let ends_round = kind == RecordKind::FINISHED_ROUND && self.trusts_rounds;
            if ends_round {
                self.queue.finish_round();
            }
            if ends_round || batch.is_full() {
                return Some(next);
            }
        }
        self.queue.close_block();
        None
    }
}
