//! Rewrites a sample to hold its call chain in place of its registers and stack.

use std::io;

use event_spec::Event;
use perf_session::{BatchSample, SideRecord, StackEnd, Wait, cut_marker};
use perfdata_format::chain_marks::CONTEXT_USER;
use perfdata_format::{
    Attr, AttrFlags, ByteOrder, CpuMode, EventKind, Metadata, Record, SampleType, Words,
};
use runtime_stacks::FunctionId;

use crate::off_cpu::{self, Decoder, Waits};
use crate::runtimes::FunctionMappings;
use crate::stages::Closing;
use crate::{Error, Options, Plan};

/// The kernel copies no more.
const LARGEST_COPY: u32 = 65_528;
const DEEPEST_WITH_RUNTIMES: u32 = 4096;
/// So many frames leave room in a record for the other fields.
const LONGEST_CHAIN: usize = 7000;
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
    is_of_wakers: bool,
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
                if let Some(wait) = event.wait {
                    off_cpu::stored_attr(&mut event.attr, wait, deepest);
                } else if event.is_of_wakers {
                    off_cpu::stored_attr_of_wakers(&mut event.attr, deepest);
                }
            }
        }
        let is_needed = scheduler.is_some() || events.iter().any(|event| event.is_unwound);
        Ok(is_needed.then_some(Self { events, scheduler }))
    }

    fn waits(&self, metadata: &Metadata, options: &Options) -> Option<Waits> {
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
        let is_unwound = plan.unwinds(event);
        if is_unwound {
            // Readers stop at this many frames. A frame takes at least four bytes of stack.
            let deepest = plan.placed.host.max_stack.saturating_add(attr.sample_stack_user / 4 + 2);
            // A language's frames need no stack of their own.
            let deepest =
                if plan.reads_runtimes() { deepest.max(DEEPEST_WITH_RUNTIMES) } else { deepest };
            let deepest = u16::try_from(deepest).unwrap_or(u16::MAX);
            attr.sample_max_stack = event.overrides.max_stack.unwrap_or(deepest);
            attr.flags -= AttrFlags::EXCLUDE_CALLCHAIN_USER;
            attr.sample_type -= SampleType::STACK_USER;
            attr.sample_stack_user = 0;
            attr.sample_regs_user = plan.options.user_registers.0;
            attr.sample_type.set(SampleType::REGS_USER, attr.sample_regs_user != 0);
        }
        let wait = off_cpu::wait_of(event).filter(|_| plan.options.off_cpu);
        let is_of_wakers = plan.options.off_cpu && off_cpu::is_of_wakers(event);
        Self { attr, is_unwound, wait, is_of_wakers }
    }
}

#[derive(Clone, Copy, Default)]
struct Counts {
    unwound: u64,
    /// The stacks that a larger copy might have held, and the largest copy that they outgrew.
    too_deep: u64,
    outgrown_copy: u32,
    /// The stacks that no copy could hold.
    too_large: u64,
}

/// Writes records as the file has them.
pub(super) struct Rewriter {
    events: StoredEvents,
    waits: Option<Waits>,
    functions: Option<FunctionMappings>,
    /// The time of the last record.
    latest: u64,
    chain: Vec<[u8; 8]>,
    counts: Counts,
}

impl Rewriter {
    pub(super) fn new(
        events: StoredEvents,
        metadata: &Metadata,
        options: &Options,
        functions: Option<FunctionMappings>,
    ) -> Self {
        let waits = events.waits(metadata, options);
        Self { events, waits, functions, latest: 0, chain: Vec::new(), counts: Counts::default() }
    }

    pub(super) fn sample(&mut self, sample: &BatchSample<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let mut fields = sample.recorded();
        self.latest = fields.time.unwrap_or(self.latest);
        if self.events.events[sample.event.index].is_unwound {
            if let Some(functions) = &mut self.functions {
                let user = sample.addresses.iter().filter(|frame| frame.mode == CpuMode::USER);
                let mut user = user.map(|frame| frame.address).peekable();
                // The address of generated code would mean nothing to a reader.
                let innermost =
                    user.peek().copied().filter(|&address| FunctionId::at(address).is_some());
                fields.ip = innermost.filter(|_| fields.cpu_mode == CpuMode::USER).or(fields.ip);
                functions.state(&fields, user, out)?;
            }
            self.make_chain(sample, fields.callchain.unwrap_or_default());
            fields.callchain = Some(Words::new(&self.chain, ByteOrder::NATIVE));
        }
        let event = &self.events.events[sample.event.index];
        let is_of_scheduler = event.wait.is_some() || event.is_of_wakers;
        let (true, Some(scheduler), Some(waits)) =
            (is_of_scheduler, &self.events.scheduler, &mut self.waits)
        else {
            return fields.write_to(out, &event.attr, ByteOrder::NATIVE);
        };
        let change = match event.wait {
            Some(Wait::Runnable) => scheduler.of_wakeup(&fields),
            Some(Wait::Blocked) => scheduler.of_switch(sample, &fields),
            None => scheduler.of_waking(sample, &fields),
        };
        change.map_or(Ok(()), |change| waits.apply(change, out))
    }

    pub(super) fn side_record(
        &mut self,
        side: &SideRecord<'_>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        if let Some(waits) = &mut self.waits
            && let Some(change) = Decoder::of_record(side)
        {
            waits.apply(change, out)?;
        }
        if let Some(functions) = &mut self.functions {
            functions.note(&side.record);
            self.latest = self.latest.max(side.time);
        }
        let is_of_wait =
            side.event.is_some_and(|event| self.events.events[event.index].wait.is_some());
        if !(is_of_wait && matches!(side.record, Record::Switch(_))) {
            out.extend_from_slice(side.bytes);
        }
        Ok(())
    }

    pub(super) fn end_round(&self) {
        self.functions.iter().for_each(|functions| functions.stacks.forget_before(self.latest));
    }

    pub(super) fn settle_waits(&mut self, time: Option<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        self.waits.as_mut().zip(time).map_or(Ok(()), |(waits, time)| waits.settle(time, out))
    }

    /// Ends the waits that are still going on, and tells of what was cut or could not be read.
    pub(super) fn finish(&mut self, closing: &mut Closing, out: &mut Vec<u8>) -> io::Result<()> {
        self.counts.warn();
        if let Some(functions) = &self.functions {
            closing.runtime_notes = functions.stacks.runtimes.finish();
        }
        self.waits
            .as_mut()
            .zip(closing.time)
            .map_or(Ok(()), |(waits, time)| waits.finish(time, out))
    }

    /// The kernel's part as it came, then the user frames, then the marker if they are cut short.
    fn make_chain(&mut self, sample: &BatchSample<'_>, recorded: Words<'_>) {
        let stored = &self.events.events[sample.event.index].attr;
        self.chain.clear();
        let kernel = recorded.iter().take_while(|&word| word != CONTEXT_USER);
        self.chain.extend(kernel.map(u64::to_ne_bytes));
        // One word of the kernel's part is its mark.
        let room = usize::from(stored.sample_max_stack).saturating_sub(self.chain.len().max(1) - 1);
        let frames = sample.addresses.iter();
        let user = frames.filter(|frame| frame.mode == CpuMode::USER).map(|frame| frame.address);
        let is_too_long = sample.addresses.len() > LONGEST_CHAIN;
        let end = if is_too_long { StackEnd::TooLargeToCopy } else { sample.stack.end };
        let mut user = user.take(LONGEST_CHAIN).chain(cut_marker(end)).take(room).peekable();
        let mark = user.peek().map(|_| CONTEXT_USER);
        self.chain.extend(mark.into_iter().chain(user).map(u64::to_ne_bytes));

        self.counts.unwound += 1;
        if end == StackEnd::CopyTooSmall {
            let copy = sample.event.attr.sample_stack_user;
            self.counts.too_deep += 1;
            self.counts.outgrown_copy = self.counts.outgrown_copy.max(copy);
        }
        self.counts.too_large += u64::from(end == StackEnd::TooLargeToCopy);
    }
}

impl Counts {
    /// The file does not keep the size of the copies, so the recorder tells of those that were too
    /// small. The warning's target is the code of the same finding, which a front can then leave out.
    fn warn(&self) {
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
