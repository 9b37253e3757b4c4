//! Connects a recording to `runtime-stacks`, which reads the frames of Python, Java, Go, Node.js and .NET.
//!
//! ```text
//! the tracker's thread, and the Unwinder: processes and mappings --+
//! the Unwinder, once a round: the eBPF program's messages ---------+--> Runtimes
//! the session's workers: samples to unwind ------------------------+
//! ```

mod capture;
mod mappings;

use std::sync::Arc;
use std::time::Duration;

use event_spec::{Event, Rate};
use event_targets::sampling::Opened;
use perf_session::RuntimeUnwinder;
use perfdata_format::{RawRecord, RecordKind, Sample};
use runtime_stacks::{Capturer, Runtimes};
use symbolizer::{SampledStack, StackEnd, Unwinder, UnwoundFrame};

use self::capture::Capture;
pub(crate) use self::mappings::FunctionMappings;
use crate::mapped_files::mapped_image;
use crate::{Clock, Plan, off_cpu};

/// Without eBPF, frames are read as often as samples are taken, within these bounds.
const SHORTEST_POLL: Duration = Duration::from_millis(1);
const LONGEST_POLL: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(crate) struct RuntimeStacks {
    pub(crate) runtimes: Arc<Runtimes>,
    capture: Option<Arc<Capture>>,
    clock: Clock,
}

impl RuntimeStacks {
    /// `None` if the plan reads no runtimes. Its probes must have been added.
    pub(crate) fn open(plan: &mut Plan) -> Option<Arc<Self>> {
        let clock = plan.clock.filter(|_| plan.reads_runtimes())?;
        let announcements = plan.announcements.take().map(Arc::new);
        let is_unwound = |&(_, event): &(usize, &Event)| {
            plan.unwinds(event) && event.attr.sample_period > 0 && !event.is_bpf_output()
        };
        let events = Vec::from_iter(plan.events().enumerate().filter(is_unwound));
        let capture = Capture::load(plan, &events);
        let explain = |cause: &_| log::debug!("eBPF will not read the frames of runtimes: {cause}");
        let capture = capture.inspect_err(explain).ok().map(Arc::new);
        let interval = match plan.options.rate {
            Some(Rate::Frequency(hertz)) => Duration::from_secs_f64(0.5 / hertz as f64),
            _ => SHORTEST_POLL,
        };
        // Frames that are read at other moments say where the time goes, and not where anything else does.
        let follows_time = |&(_, event): &(usize, &Event)| {
            event.attr.is_clock() || event.is_cycles() || off_cpu::wait_of(event).is_some()
        };
        let can_poll = events.iter().all(follows_time);
        let runtimes = Runtimes::new(runtime_stacks::Options {
            clock: Arc::new(move || clock.now()),
            capturer: capture.clone().map(|capture| capture as Arc<dyn Capturer>),
            poll_interval: can_poll.then(|| interval.clamp(SHORTEST_POLL, LONGEST_POLL)),
            announcements,
        });
        Some(Arc::new(Self { runtimes, capture, clock }))
    }

    /// Connects a counter that has just been opened.
    pub(crate) fn connect(&self, opened: &Opened) {
        self.capture.iter().for_each(|capture| capture.connect(opened));
    }

    /// Takes note of the records that are about processes. They may come from several buffers.
    pub(crate) fn observe<'a>(&self, records: impl Iterator<Item = RawRecord<'a>>) {
        let kinds = [RecordKind::MMAP2, RecordKind::COMM, RecordKind::FORK, RecordKind::EXIT];
        let mut records = Vec::from_iter(records.filter(|record| kinds.contains(&record.kind())));
        records.sort_by_key(RawRecord::time);
        for raw in records {
            if let Ok(record) = raw.parse() {
                self.runtimes.observe(&record, raw.time().unwrap_or(0), mapped_image);
            }
        }
    }

    /// Reads what goes with the samples so far.
    pub(crate) fn catch_up(&self) {
        let clock_ahead = match self.clock {
            Clock::MONOTONIC => 0,
            clock => clock.now().wrapping_sub(Clock::MONOTONIC.now()).cast_signed(),
        };
        if let Some(capture) = &self.capture {
            capture.drain(|message| self.runtimes.receive(message, clock_ahead));
        }
        self.runtimes.catch_up();
    }

    /// `latest` is the time of the last record that has been unwound. While there is none, the eBPF
    /// program may still send messages, for hits that a filter then drops.
    pub(crate) fn forget_before(&self, latest: u64) {
        const LONGEST_BACKLOG: u64 = 30_000_000_000;
        self.runtimes.forget_before(latest.max(self.clock.now().saturating_sub(LONGEST_BACKLOG)));
    }
}

impl RuntimeUnwinder for RuntimeStacks {
    fn unwind(
        &self,
        sample: &Sample<'_>,
        stack: SampledStack<'_>,
        unwinder: &mut Unwinder,
        frames: &mut Vec<UnwoundFrame>,
    ) -> Option<StackEnd> {
        self.runtimes.unwind(sample, stack, unwinder, frames)
    }
}
