//! Applies records to the machine in order, and fills batches with what the workers must see.

use foldhash::HashMap;
use perfdata_format::{
    AttrFlags, Block, CpuMode, LossCause, RawRecord, Record, RecordKind, SampleType,
};

use super::counter_deltas::CounterDeltas;
use super::deferred::{self, Deferred, HeldSample};
use super::queue::HeldBlock;
use super::stitcher::Stitcher;
use crate::batch::{InputBatch, Item, RecordPlace, UserChain};
use crate::health::Lifetimes;
use crate::machine::{Context, Machine};
use crate::selection::Filter;
use crate::waker::end_of_wait;
use crate::weights::Weigher;
use crate::{Event, Options, Recording, Scrutiny, Summary, TraceError};

/// An endless session forgets what has ended once in so many rounds, which is some seconds.
const ROUNDS_BETWEEN_SWEEPS: u64 = 100;

pub(super) struct Dispatcher<'s> {
    pub(super) recording: &'s Recording,
    /// The events of the source whose records are being dispatched.
    pub(super) source_events: &'s [Event],
    filter: &'s Filter,
    options: &'s Options,
    machine: Machine,
    /// Whether the kernel's symbols are still to be read on the side, once a sample needs them.
    may_prefetch: bool,
    /// By event, whether its samples need nothing here but to be counted and passed on.
    is_bare: Vec<bool>,
    counter_deltas: CounterDeltas,
    deferred: Deferred,
    stitcher: Option<Stitcher>,
    /// By thread, the contexts of the current batch that are still true.
    contexts: HashMap<i32, u32>,
    /// The entry of `contexts` that was used last.
    last_context: Option<(i32, u32)>,
    /// How many `HEADER_ATTR` records have been passed on.
    events_described: u32,
    rounds: u64,
    pub(super) lifetimes: Option<Lifetimes>,
    pub(super) weigher: Option<Weigher>,
    pub(super) summary: Summary,
}

impl<'s> Dispatcher<'s> {
    pub(super) fn new(
        recording: &'s Recording,
        filter: &'s Filter,
        options: &'s Options,
        machine: Machine,
    ) -> Self {
        let lifetimes = Lifetimes::new(recording);
        let weigher = Weigher::of(recording);
        let is_bare = |event: &Event| {
            options.bare_samples
                && options.dlfilters.is_empty()
                && !options.stitch_lbr
                && options.scrutiny == Scrutiny::Losses
                && lifetimes.is_none()
                && weigher.is_none()
                && filter.keeps_all_of(event.index)
                && !event.attr.sample_type.contains(SampleType::READ)
                && !event.attr.flags.contains(AttrFlags::DEFER_CALLCHAIN)
        };
        Self {
            is_bare: recording.events.iter().map(is_bare).collect(),
            recording,
            source_events: &recording.events,
            filter,
            options,
            machine,
            // A thread that is still running at exit would keep an unpacked archive from being removed.
            may_prefetch: options.symbols.bundle.is_none()
                && options.jobs.is_none_or(|jobs| jobs.get() > 1)
                && !options.verbatim_samples,
            counter_deltas: CounterDeltas::new(&recording.metadata),
            deferred: Deferred::default(),
            stitcher: options.stitch_lbr.then(|| Stitcher::new(recording)).flatten(),
            contexts: HashMap::default(),
            last_context: None,
            events_described: 0,
            rounds: 0,
            lifetimes,
            weigher,
            summary: Summary::new(recording.events.len()),
        }
    }

    pub(super) fn prefetch_kernel(&mut self) {
        if self.may_prefetch {
            self.may_prefetch = !self.machine.prefetch_kernel();
        }
    }

    pub(super) fn forget_contexts(&mut self) {
        self.contexts.clear();
        self.last_context = None;
    }

    #[inline(always)]
    pub(super) fn dispatch(
        &mut self,
        held: &HeldBlock,
        position: u32,
        record: RawRecord<'_>,
        batch: &mut InputBatch,
    ) {
        let block = match held.in_batch.get() {
            Some((number, index)) if number == batch.number => index,
            _ => {
                let index = batch.add_block(&held.block);
                held.in_batch.set(Some((batch.number, index)));
                index
            }
        };
        let place = RecordPlace { block, position };
        if self.options.every_record {
            self.any_record(record, place, batch);
        }
        if record.kind() == RecordKind::SAMPLE {
            self.sample(record, &held.block, place, batch);
        } else {
            self.side_record(record, place, batch);
        }
    }

    #[cold]
    fn any_record(&mut self, record: RawRecord<'_>, place: RecordPlace, batch: &mut InputBatch) {
        let context = self.context(-1, -1, batch);
        let events_described = self.events_described;
        batch.push(Item::AnyRecord { place, context, events_described }, record);
        self.events_described += u32::from(record.kind() == RecordKind::HEADER_ATTR);
    }

    /// Delivers the samples that are still waiting for a call chain.
    pub(super) fn finish(&mut self, batch: &mut InputBatch) {
        for sample in self.deferred.release_all() {
            self.add_held_sample(&sample, None, batch);
        }
    }

    #[inline]
    fn event_of(&self, record: RawRecord<'_>) -> Option<&'s Event> {
        self.source_events.get(record.event()?)
    }

    #[inline(always)]
    fn sample(
        &mut self,
        record: RawRecord<'_>,
        block: &Block,
        place: RecordPlace,
        batch: &mut InputBatch,
    ) {
        let Some(event) = self.event_of(record) else {
            self.summary.unattributed_samples += 1;
            return;
        };
        if self.is_bare[event.index] && matches!(record.cpu_mode(), CpuMode::KERNEL | CpuMode::USER)
        {
            self.summary.events[event.index].samples += 1;
            self.summary.health.doubtful_samples += u64::from(self.machine.is_doubtful);
            let context = self.context(-1, -1, batch);
            batch.push(Item::BareSample { place, context, event: event.index as u32 }, record);
        } else {
            self.sample_with_thread(record, event, block, place, batch);
        }
    }

    #[inline]
    fn sample_with_thread(
        &mut self,
        record: RawRecord<'_>,
        event: &Event,
        block: &Block,
        place: RecordPlace,
        batch: &mut InputBatch,
    ) {
        if event.attr.flags.contains(AttrFlags::DEFER_CALLCHAIN)
            && let Ok(sample) = record.parse_sample()
            && let Some(cookie) = deferred::cookie(&sample)
        {
            let held = HeldSample {
                block: block.clone(),
                position: place.position,
                event: event.index,
                cookie,
            };
            return self.deferred.hold(sample.tid.unwrap_or(-1), held);
        }
        let lost_calls = self.stitcher.as_mut().and_then(|it| stitch(it, record, event, batch));
        self.add_sample(record, event.index, place, lost_calls, batch);
    }

    fn add_held_sample(
        &mut self,
        sample: &HeldSample,
        user_chain: Option<UserChain>,
        batch: &mut InputBatch,
    ) {
        let place =
            RecordPlace { block: batch.add_block(&sample.block), position: sample.position };
        if let Some(record) = sample.block.record_at(sample.position) {
            self.add_sample(record, sample.event, place, user_chain, batch);
        }
    }

    #[inline]
    fn add_sample(
        &mut self,
        record: RawRecord<'_>,
        event: usize,
        place: RecordPlace,
        user_chain: Option<UserChain>,
        batch: &mut InputBatch,
    ) {
        let id = record.sample_id();
        let (pid, tid) = (id.pid.unwrap_or(-1), id.tid.unwrap_or(-1));
        let is_verbatim = self.options.verbatim_samples;
        let is_guest = !is_verbatim
            && matches!(record.cpu_mode(), CpuMode::GUEST_KERNEL | CpuMode::GUEST_USER);
        self.summary.guest_samples += u64::from(is_guest);

        let own_event = event;
        let mut add = |this: &mut Self, event: usize, mut period| {
            this.summary.events[event].samples += 1;
            this.summary.health.doubtful_samples += u64::from(this.machine.is_doubtful);
            if let Some(lifetimes) = &mut this.lifetimes {
                lifetimes.sample(event, tid, id.time);
            }
            // Early native filters see the samples of every time and CPU.
            if !is_guest
                && this.filter.covers_event(event)
                && (this.filter.covers(id.time, id.cpu) || !this.options.dlfilters.is_empty())
            {
                if let Some(weigher) = &mut this.weigher {
                    let event = (&this.recording.events[event], event == own_event);
                    period = Some(weigher.weigh(record, event, period));
                }
                let context = if this.options.follows_wakers {
                    this.context_with_waker(record, event, (pid, tid), batch)
                } else {
                    this.context(pid, tid, batch)
                };
                batch.push(
                    Item::Sample { place, context, event: event as u32, period, user_chain },
                    record,
                );
            }
        };
        let has_counters = self.recording.events[event].attr.sample_type.contains(SampleType::READ);
        match (has_counters && !is_verbatim).then(|| record.parse_sample().ok()?.read).flatten() {
            Some(counters) if counters.iter().all(|counter| counter.id.is_some()) => {
                let mut all = counters.iter().peekable();
                let is_whole =
                    all.peek().is_some() && all.all(|counter| self.counter_deltas.knows(counter));
                self.summary.unattributed_samples += u64::from(!is_whole);
                for counter in counters.iter() {
                    if let Some((event, growth)) = self.counter_deltas.advance(counter, tid) {
                        add(self, event, Some(growth));
                    }
                }
            }
            _ => add(self, event, None),
        }
    }

    fn side_record(&mut self, raw: RawRecord<'_>, place: RecordPlace, batch: &mut InputBatch) {
        let record = match raw.parse() {
            Ok(record) => record,
            Err(error) => return self.summary.note_damage(error),
        };
        let id = raw.sample_id();
        if self.machine.apply(&record) {
            self.forget_contexts();
        }
        if let Some(lifetimes) = &mut self.lifetimes {
            lifetimes.side_record(&record);
        }
        match &record {
            Record::Lost(lost) => {
                let cause = LossCause::from_misc(raw.misc());
                self.summary.note_loss(cause, lost.lost);
                if cause.casts_doubt_on_names() && !self.machine.is_doubtful {
                    self.machine.is_doubtful = true;
                    self.forget_contexts();
                }
            }
            Record::LostSamples(count) => {
                if let Some(event) = self.event_of(raw) {
                    self.summary.note_lost_samples(event.index, raw, *count);
                }
            }
            Record::Fork(task) if !task.is_preexisting => {
                self.stitcher.iter_mut().for_each(|stitcher| stitcher.forget_thread(task.tid));
                self.counter_deltas.start_thread(task.tid)
            }
            Record::FinishedRound if self.options.is_endless => {
                self.rounds += 1;
                if self.rounds.is_multiple_of(ROUNDS_BETWEEN_SWEEPS) {
                    self.machine.forget_the_past();
                }
            }
            Record::BuildId(entry) => self.summary.build_ids.push(entry.clone()),
            Record::DeferredCallchain(chain) => {
                for sample in self.deferred.release(id.tid.unwrap_or(-1)) {
                    self.add_held_sample(
                        &sample,
                        (sample.cookie == chain.cookie).then_some(UserChain::Deferred(place)),
                        batch,
                    );
                }
            }
            _ => {}
        }
        let cpu = id.cpu.or_else(|| cpu_of_trace_error(&record));
        if self.options.side_records.contains(&raw.kind()) && self.filter.covers_cpu(cpu) {
            let (pid, tid) = crate::sample::subject(&record, &id);
            let context = self.context(pid, tid, batch);
            let event = self.event_of(raw).map(|event| event.index as u32);
            batch.push(Item::SideRecord { place, context, event }, raw);
        }
    }

    #[inline(never)]
    fn context_with_waker(
        &mut self,
        record: RawRecord<'_>,
        event: usize,
        (pid, tid): (i32, i32),
        batch: &mut InputBatch,
    ) -> u32 {
        let event = &self.recording.events[event];
        let end = event.wait().and_then(|_| end_of_wait(event, &record.parse_sample().ok()?));
        let Some((waker_pid, waker_tid)) = end.and_then(|end| end.thread()) else {
            return self.context(pid, tid, batch);
        };
        let waker = Some(Box::new(self.machine.context(waker_pid, waker_tid)));
        batch.add_context(Context { waker, ..self.machine.context(pid, tid) })
    }

    #[inline(always)]
    fn context(&mut self, pid: i32, tid: i32, batch: &mut InputBatch) -> u32 {
        match self.last_context {
            Some((last, context)) if last == tid => context,
            _ => self.another_context(pid, tid, batch),
        }
    }

    fn another_context(&mut self, pid: i32, tid: i32, batch: &mut InputBatch) -> u32 {
        let add = || batch.add_context(self.machine.context(pid, tid));
        self.last_context.insert((tid, *self.contexts.entry(tid).or_insert_with(add))).1
    }
}

#[cold]
fn stitch(
    stitcher: &mut Stitcher,
    record: RawRecord<'_>,
    event: &Event,
    batch: &mut InputBatch,
) -> Option<UserChain> {
    let sample = record.parse_sample().ok().filter(|_| Stitcher::handles(event))?;
    Some(batch.add_stitched(stitcher.lost_calls(sample.tid?, sample.branch_stack?)))
}

/// Such a record has its CPU among its own fields.
fn cpu_of_trace_error(record: &Record<'_>) -> Option<u32> {
    let Record::Other { kind: RecordKind::AUXTRACE_ERROR, body, .. } = record else { return None };
    TraceError::parse(body)?.cpu.try_into().ok()
}
