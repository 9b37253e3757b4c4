//! Rewrites a sample to hold its call chain in place of its registers and stack.

use std::io;

use event_spec::{CallGraph, Event};
use perf_session::{Sample, SideRecord, StackEnd, Wait, Worker, cut_marker};
use perfdata_format::{
    Attr, AttrFlags, ByteOrder, CpuMode, EventKind, Metadata, Record, SampleType, Words,
};

use crate::off_cpu::{self, Change, Decoder, Waits};
use crate::{Error, Options, Plan};

/// `PERF_CONTEXT_USER`, the mark before the user part of a chain.
pub(crate) const CONTEXT_USER: u64 = -512i64 as u64;
/// The kernel copies no more.
const LARGEST_COPY: u32 = 65_528;
/// Cut stacks are worth a warning from one in so many, and from so many in all.
const NOTABLE_SHARE: u64 = 20;
const FEWEST_NOTABLE: u64 = 10;
const FOLLOW_DEEP_STACKS: &str = "build with -fno-omit-frame-pointer, run `sudo sysctl \
                                  kernel.perf_event_max_stack=8000` and record with -g";

/// The events as the file describes them.
pub(crate) struct StoredEvents {
    events: Vec<StoredEvent>,
    scheduler: Option<Decoder>,
}

struct StoredEvent {
    attr: Attr,
    is_unwound: bool,
    wait: Option<Wait>,
}

impl StoredEvents {
    /// `None` if the plan's records are stored as they come.
    pub(crate) fn new(plan: &Plan) -> Result<Option<Self>, Error> {
        let mut events: Vec<_> = plan.events().map(|event| StoredEvent::new(plan, event)).collect();
        let scheduler = plan.options.off_cpu.then(|| Decoder::new(plan)).transpose()?;
        if scheduler.is_some() {
            let blocked = events.iter().find(|event| event.wait == Some(Wait::Blocked));
            let deepest = blocked.map_or(0, |event| event.attr.sample_max_stack);
            for event in &mut events {
                let Some(wait) = event.wait else { continue };
                off_cpu::stored_attr(&mut event.attr, wait, deepest);
            }
        }
        let is_needed = scheduler.is_some() || events.iter().any(|event| event.is_unwound);
        Ok(is_needed.then_some(Self { events, scheduler }))
    }

    pub(super) fn waits(&self, metadata: &Metadata, options: &Options) -> Option<Waits> {
        let event = |wait| {
            let position = self.events.iter().position(|event| event.wait == Some(wait))?;
            Some((self.events[position].attr.clone(), *metadata.events[position].ids.first()?))
        };
        let events = [event(Wait::Blocked)?, event(Wait::Runnable)?];
        Some(Waits::new(events, options.off_cpu_threshold, !options.schedule.0.starts_disabled))
    }

    /// The file's metadata, given that of the kernel's records.
    pub(crate) fn describe(&self, mut metadata: Metadata) -> Metadata {
        for (event, stored) in metadata.events.iter_mut().zip(&self.events) {
            event.attr = stored.attr.clone();
        }
        if self.events.iter().all(|event| event.attr.kind != EventKind::TRACEPOINT) {
            metadata.features.tracing_data = None;
        }
        metadata
    }
}

impl StoredEvent {
    fn new(plan: &Plan, event: &Event) -> Self {
        let mut attr = event.attr.clone();
        let method = event.overrides.call_graph.unwrap_or(plan.options.call_graph);
        let is_unwound = matches!(method, CallGraph::Unwind { .. }) && attr.sample_stack_user > 0;
        if is_unwound {
            // Readers stop at this many frames. A frame takes at least four bytes of stack.
            let deepest = plan.placed.host.max_stack.saturating_add(attr.sample_stack_user / 4 + 2);
            let deepest = u16::try_from(deepest).unwrap_or(u16::MAX);
            attr.sample_max_stack = event.overrides.max_stack.unwrap_or(deepest);
            attr.flags -= AttrFlags::EXCLUDE_CALLCHAIN_USER;
            attr.sample_type -= SampleType::STACK_USER;
            attr.sample_stack_user = 0;
            attr.sample_regs_user = plan.options.user_registers.0;
            attr.sample_type.set(SampleType::REGS_USER, attr.sample_regs_user != 0);
        }
        Self { attr, is_unwound, wait: off_cpu::wait_of(event).filter(|_| plan.options.off_cpu) }
    }
}

/// A run of records, ready for the file.
#[derive(Default)]
pub(super) struct Rewritten {
    pub(super) bytes: Vec<u8>,
    /// Each with its place in `bytes`.
    pub(super) marks: Vec<(usize, Mark)>,
    pub(super) failure: Option<io::Error>,
}

/// What lies between two stored records.
pub(super) enum Mark {
    /// Something happened to a thread that bears on its waits.
    Change(Change),
    EndOfPreamble,
    EndOfRound,
}

impl Rewritten {
    fn mark(&mut self, mark: Option<Mark>) {
        self.marks.extend(mark.map(|mark| (self.bytes.len(), mark)));
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    unwound: u64,
    /// The stacks that a larger copy might have held, and the largest copy that they outgrew.
    too_deep: u64,
    outgrown_copy: u32,
    /// The stacks that no copy could hold.
    too_large: u64,
}

pub(super) struct Chains<'a> {
    events: &'a StoredEvents,
    chain: Vec<[u8; 8]>,
    counts: Counts,
}

impl<'a> Chains<'a> {
    pub(super) fn new(events: &'a StoredEvents) -> Self {
        Self { events, chain: Vec::new(), counts: Counts::default() }
    }

    /// The kernel's part as it came, then the user frames, then the marker if they are cut short.
    fn make_chain(&mut self, sample: &Sample<'_>, stored: &Attr) {
        let kernel = sample.fields.callchain.unwrap_or_default();
        // One word of the kernel's part is its mark.
        let room = usize::from(stored.sample_max_stack).saturating_sub(kernel.len().max(1) - 1);
        let frames = sample.frames().into_iter().flatten();
        let user = frames.filter(|frame| frame.mode == CpuMode::USER).map(|frame| frame.address);
        let end = sample.stack_end();
        let mut user = user.chain(cut_marker(end)).take(room).peekable();
        let mark = user.peek().map(|_| CONTEXT_USER);
        self.chain.clear();
        self.chain.extend(kernel.iter().chain(mark).chain(user).map(u64::to_ne_bytes));

        self.counts.unwound += 1;
        if end == StackEnd::CopyTooSmall {
            let copy = sample.event.attr.sample_stack_user;
            self.counts.too_deep += 1;
            self.counts.outgrown_copy = self.counts.outgrown_copy.max(copy);
        }
        self.counts.too_large += u64::from(end == StackEnd::TooLargeToCopy);
    }
}

impl Worker for Chains<'_> {
    type Output = Rewritten;

    fn sample(&mut self, sample: &Sample<'_>, records: &mut Rewritten) {
        let event = &self.events.events[sample.event.index];
        let mut fields = *sample.fields;
        if event.is_unwound {
            self.make_chain(sample, &event.attr);
            fields.callchain = Some(Words::new(&self.chain, ByteOrder::NATIVE));
        }
        if let Some((wait, scheduler)) = event.wait.zip(self.events.scheduler.as_ref()) {
            let change = match wait {
                Wait::Runnable => scheduler.of_wakeup(sample),
                Wait::Blocked => {
                    let chain = fields.callchain.unwrap_or_default();
                    scheduler.of_switch(sample, chain.iter().map(u64::to_ne_bytes).collect())
                }
            };
            records.mark(change.map(Mark::Change));
            return;
        }
        if let Err(failure) = fields.write_to(&mut records.bytes, &event.attr, ByteOrder::NATIVE) {
            records.failure = Some(failure);
        }
    }

    fn side_record(&mut self, side: &SideRecord<'_>, records: &mut Rewritten) {
        let is_ours =
            side.event.is_some_and(|event| self.events.events[event.index].wait.is_some());
        if self.events.scheduler.is_some() {
            records.mark(Decoder::of_record(side).map(Mark::Change));
        }
        match side.record {
            Record::Switch(_) if is_ours => {}
            Record::FinishedRound => records.mark(Some(Mark::EndOfRound)),
            Record::FinishedInit => records.mark(Some(Mark::EndOfPreamble)),
            _ => records.bytes.extend_from_slice(side.bytes),
        }
    }
}

impl Counts {
    pub(super) fn total(workers: &[Chains<'_>]) -> Self {
        workers.iter().fold(Self::default(), |sum, Chains { counts, .. }| Self {
            unwound: sum.unwound + counts.unwound,
            too_deep: sum.too_deep + counts.too_deep,
            outgrown_copy: sum.outgrown_copy.max(counts.outgrown_copy),
            too_large: sum.too_large + counts.too_large,
        })
    }

    /// The file does not keep the size of the copies, so the recorder tells of those that were too
    /// small. The warning's target is the code of the same finding, which a front can then leave out.
    pub(super) fn warn(&self) {
        let Self { unwound, too_deep, outgrown_copy, too_large, .. } = *self;
        let cut = too_deep + too_large;
        if cut < FEWEST_NOTABLE || cut * NOTABLE_SHARE < unwound {
            return;
        }
        let reason_and_remedy = if too_deep > too_large {
            format!(
                "at the {outgrown_copy} bytes that were copied; copy more with --call-graph \
                 unwind,{LARGEST_COPY}, or if the stack is over 64 KB, {FOLLOW_DEEP_STACKS}"
            )
        } else {
            format!("as they are larger than the kernel can copy; {FOLLOW_DEEP_STACKS}")
        };
        log::warn!(
            target: "copy_too_small",
            "{cut} of {unwound} stacks were cut short {reason_and_remedy}"
        );
    }
}
