//! One source of records, and the queue that puts them in time order.

use perfdata_format::{Block, Container, CpuMode, RawRecord, RecordKind, SampleType, Shortfall};

use super::dispatcher::Dispatcher;
use super::queue::Queue;
use crate::batch::InputBatch;
use crate::source::Input;
use crate::summary::RecordCounts;
use crate::{Event, Options, RecordSource, Recording};

pub(super) struct Lane<'s> {
    source: Box<dyn RecordSource>,
    /// The events that its records refer to by position.
    pub(super) events: &'s [Event],
    queue: Queue,
    /// The block being read, and the position of its next record.
    reading: Option<(Block, u32)>,
    side_records: &'s [RecordKind],
    passes_every_record: bool,
    is_sorting: bool,
    is_decoded: bool,
    /// Whether its records have no times, and so come after those of the other lanes.
    comes_last: bool,
    trusts_rounds: bool,
    /// Whether asking the source for more may take any time.
    may_wait: bool,
    /// How the source ended, once it has.
    pub(super) ending: Option<Result<(), perfdata_format::Error>>,
    pub(super) counts: RecordCounts,
    has_kernel_samples: bool,
}

/// What came of [`Lane::read`].
pub(super) enum Reading {
    Advanced,
    /// The batch should not wait for the source.
    Paused,
    Ended,
}

impl<'s> Lane<'s> {
    pub(super) fn new(input: Input, recording: &'s Recording, options: &'s Options) -> Self {
        let events = &recording.events[input.events.clone()];
        let has_times = |event: &Event| event.attr.sample_type.contains(SampleType::TIME);
        Self {
            events,
            is_decoded: input.is_decoded,
            comes_last: input.is_decoded && !events.iter().all(has_times),
            queue: Queue::default(),
            reading: None,
            side_records: &options.side_records,
            passes_every_record: options.every_record,
            is_sorting: !options.file_order && input.can_be_sorted(recording),
            trusts_rounds: !matches!(input.source.container(), Container::Directory(_)),
            may_wait: input.may_wait(),
            ending: None,
            counts: RecordCounts::default(),
            has_kernel_samples: false,
            source: input.source,
        }
    }

    /// The time of the next record, if it is known that no earlier one is to come.
    pub(super) fn next_time(&mut self) -> Option<u64> {
        self.queue.next_time().map(|time| if self.comes_last { u64::MAX } else { time })
    }

    /// Dispatches that record, and says whether there was one.
    #[inline(always)]
    pub(super) fn release(
        &mut self,
        dispatcher: &mut Dispatcher<'_>,
        batch: &mut InputBatch,
    ) -> bool {
        self.queue.pop(|held, position, record| dispatcher.dispatch(held, position, record, batch))
    }

    /// Takes more from the source. Nothing may be left to [`release`](Self::release).
    pub(super) fn read(
        &mut self,
        dispatcher: &mut Dispatcher<'_>,
        batch: &mut InputBatch,
    ) -> Reading {
        if let Some((block, position)) = self.reading.take() {
            let next = self.enqueue(&block, position, dispatcher, batch);
            self.reading = next.map(|next| (block, next));
            return Reading::Advanced;
        }
        if self.ending.is_some() {
            return Reading::Ended;
        }
        if self.may_wait && !batch.is_empty() {
            return Reading::Paused;
        }
        match self.source.next_block() {
            Ok(Some(block)) if self.is_decoded => self.queue.release_in_order(block),
            Ok(Some(block)) => {
                if self.has_kernel_samples {
                    dispatcher.prefetch_kernel();
                }
                let first_sample = &dispatcher.recording.first_sample;
                if first_sample.get().is_none()
                    && let Some(first) = block.records().find(|it| it.kind() == RecordKind::SAMPLE)
                {
                    first_sample.get_or_init(|| first.bytes().to_vec());
                }
                self.queue.open_block(block.clone());
                self.reading = Some((block, 0));
            }
            ending => {
                self.ending = Some(ending.map(drop));
                self.queue.release_all();
            }
        }
        Reading::Advanced
    }

    pub(super) fn share_read(&self) -> Option<f64> {
        self.source.share_read()
    }

    pub(super) fn shortfall(&self) -> Option<Shortfall> {
        self.source.shortfall()
    }

    /// The kernel tells of a loss just before the first record that fits again, but takes that
    /// record's time first. Sorted by their own times, the record would seem to be from before the
    /// gap. A loss that our recorder dates at the gap's start has the time of the record before it.
    #[cold]
    fn time_of_loss(&self, loss: RawRecord<'_>, time: u64, next: Option<RawRecord<'_>>) -> u64 {
        let ends_gap = self.queue.last_pushed_time() != Some(time);
        let next = next.filter(|next| ends_gap && next.sample_id().tid == loss.sample_id().tid);
        // Only what analyses pair is overtaken: a new name still applies to the loss's own line.
        let paired = [RecordKind::SAMPLE, RecordKind::SWITCH, RecordKind::SWITCH_CPU_WIDE];
        next.filter(|next| paired.contains(&next.kind()))
            .and_then(|next| next.time())
            .filter(|&next| next != 0)
            .map_or(time, |next| next.min(time))
    }

    /// Queues records until a round ends or the batch is full, and gives the position of the next.
    fn enqueue(
        &mut self,
        block: &Block,
        mut next: u32,
        dispatcher: &mut Dispatcher<'_>,
        batch: &mut InputBatch,
    ) -> Option<u32> {
        while let Some(record) = block.record_at(next) {
            let (kind, position) = (record.kind(), next);
            next += record.bytes().len() as u32;
            self.counts.add(record);
            self.has_kernel_samples |=
                kind == RecordKind::SAMPLE && record.cpu_mode() == CpuMode::KERNEL;
            if kind.is_from_kernel()
                || kind == RecordKind::HEADER_BUILD_ID
                || self.side_records.contains(&kind)
                || self.passes_every_record
            {
                // What the recorder made up has no time, or zero, or all ones, and waits for nothing.
                match record
                    .sorting_time()
                    .filter(|&time| self.is_sorting && time != 0 && time != u64::MAX)
                {
                    Some(time) if kind == RecordKind::LOST => {
                        let time = self.time_of_loss(record, time, block.record_at(next));
                        self.queue.push(position, next, time)
                    }
                    Some(time) => self.queue.push(position, next, time),
                    None => dispatcher.dispatch(self.queue.current()?, position, record, batch),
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
