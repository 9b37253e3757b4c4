//! Decides what to open, without asking the kernel anything.

mod attr;
mod companions;
mod display;

use std::process::Command;

use event_spec::{CallGraph, Catalogue, Event, EventList, Rate};
use event_targets::Placement;
use event_targets::sampling::{Objects, PlacedGroup};
use perf_events::{Host, Workload};
use perfdata_format::{AttrFlags, SampleType};
use runtime_stacks::Announcements;

pub(crate) use self::companions::{DEPARTURES, TRACKER, TRACKING};
use crate::{BufferSize, Clock, Error, InvalidOption, Options, Target, off_cpu, trace};

const DEFAULT_FREQUENCY: u64 = 4000;
/// What the kernel lets any user lock for each CPU, unless it is configured otherwise.
const SMALL_BUFFER: u64 = 512 << 10;
/// Rides out a tenth of a second of the busiest tracepoints.
const LARGE_BUFFER: u64 = 16 << 20;
const LARGE_BUFFERS_TOTAL: u64 = 256 << 20;
/// The kernel maps no more.
const LARGEST_BUFFER: u64 = 2 << 30;

/// The events of a recording with all their settings. It displays as `--dry-run` shows it.
#[derive(Debug)]
pub struct Plan {
    pub(crate) placed: Placement,
    pub(crate) buffer_pages: usize,
    /// The size of the AUX areas, if there is a hardware trace.
    pub(crate) trace_pages: usize,
    pub(crate) clock: Option<Clock>,
    pub(crate) options: Options,
    /// What the workload's runtimes were asked for, until the recorder takes it.
    pub(crate) announcements: Option<Announcements>,
}

impl Plan {
    /// What is recorded when no event is asked for.
    pub const DEFAULT_EVENT: &str = "cycles:P";

    /// Plans a recording of `events`.
    pub fn new(mut events: EventList, options: Options, host: Host) -> Result<Self, Error> {
        if events.groups().is_empty() && events.objects().is_empty() {
            events.add_by_default(Self::DEFAULT_EVENT)?;
        }
        check(&options)?;
        let mut all = events.groups().iter().flat_map(|group| &group.events);
        if options.per_thread && all.any(|event| event.overrides.cpus.is_some()) {
            return Err(InvalidOption::PerThreadWithCpuTerm.into());
        }
        if options.per_thread && !events.objects().is_empty() {
            return Err(InvalidOption::PerThreadWithObjects.into());
        }
        Self::lay_out(events, options, host)
    }

    /// Plans to count `events` and take no samples, for [`Counting`](crate::Counting). Of the
    /// options it heeds the target, CPUs, inheritance, event flags, schedule and control.
    pub fn counting(events: EventList, mut options: Options, host: Host) -> Result<Self, Error> {
        check(&options)?;
        let placed = Placement::for_counting(events, (&options).into(), host)?;
        options.per_thread = placed.per_thread;
        Ok(Self {
            placed,
            buffer_pages: 0,
            trace_pages: 0,
            clock: None,
            options,
            announcements: None,
        })
    }

    /// Attaches the eBPF objects, and plans again with their events.
    pub(crate) fn attach_objects(
        self,
        workload: Option<&Workload>,
    ) -> Result<(Self, Objects), Error> {
        if self.placed.written.objects().is_empty() {
            return Ok((self, Objects::default()));
        }
        let Placement { mut written, options, host, .. } = self.placed;
        let objects = Objects::attach(&mut written, &options, workload, true)?;
        let plan = Self::lay_out(written, self.options, host)?;
        Ok((Self { announcements: self.announcements, ..plan }, objects))
    }

    fn lay_out(events: EventList, options: Options, host: Host) -> Result<Self, Error> {
        let clock = options.clock.or(host.features.clocks.then_some(Clock::MONOTONIC));
        let mut placed = Placement::new(events, (&options).into(), host)?;
        placed.per_thread = options.per_thread;
        let mut plan =
            Self { placed, buffer_pages: 0, trace_pages: 0, clock, options, announcements: None };
        trace::planning::prepare(&mut plan)?;
        plan.add_tracker();
        if plan.options.off_cpu {
            let groups = off_cpu::groups(&plan)?;
            plan.placed.groups.extend(groups);
        }
        attr::configure(&mut plan)?;
        crate::sample_filter::check(&plan)?;
        plan.buffer_pages = plan.choose_buffer_pages()?;
        Ok(plan)
    }

    /// Adds to the workload's environment what makes Node.js and .NET name their code, if the plan
    /// unwinds stacks. The recorder removes the files that they write for that.
    pub fn prepare_workload(&mut self, command: &mut Command) {
        self.announcements = self.reads_runtimes().then(|| Announcements::ask_for(command));
    }

    /// Whether the recorder unwinds the event's stacks.
    pub(crate) fn unwinds(&self, event: &Event) -> bool {
        let method = event.overrides.call_graph.unwrap_or(self.options.call_graph);
        matches!(method, CallGraph::Unwind { .. }) && event.attr.sample_stack_user > 0
    }

    /// What is read of a runtime is matched to samples by their times.
    pub(crate) fn reads_runtimes(&self) -> bool {
        let has_times = self.clock.is_some() && self.tracks_apart();
        !self.options.no_runtime_stacks
            && has_times
            && self.events().any(|event| self.unwinds(event))
    }

    /// The events in the order in which the file will list them.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.placed.events()
    }

    /// The options, with the rate as it will be.
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub(crate) fn catalogue(&self) -> &Catalogue {
        self.placed.catalogue()
    }

    /// The present time on the recording's clock, unless that is the kernel's own.
    pub(crate) fn now(&self) -> Option<u64> {
        self.clock.map(Clock::now)
    }

    pub(crate) fn has_trace(&self) -> bool {
        trace::planning::traces(self).next().is_some()
    }

    pub(crate) fn watches_cpus(&self) -> bool {
        self.options.target == Target::System
    }

    /// The file gives the records of processes and mappings to the first event, unless, as perf
    /// would open it, it would miss some: because it is late, or confined to some CPUs, a cgroup or
    /// the first thread. Whole CPUs get an event for them too, and so does a hardware trace, which
    /// is turned off for each snapshot and when its buffer is full.
    fn add_tracker(&mut self) {
        let misses_some = |first: &PlacedGroup| {
            first.cpus != self.placed.host.online_cpus
                || first.events[0].overrides.inherit.is_some()
                || first.is_on_whole_cpus
        };
        if self.options.schedule.0.starts_disabled
            || self.watches_cpus()
            || self.has_trace()
            || self.placed.groups.first().is_none_or(misses_some)
        {
            let group = PlacedGroup::everywhere(Event::dummy(), &self.placed.host);
            self.placed.groups.push(PlacedGroup { is_always_on: true, ..group });
        }
    }

    fn choose_buffer_pages(&self) -> Result<usize, Error> {
        let page_size = self.placed.host.page_size.max(1) as u64;
        let is_heavy = |event: &Event| {
            event.attr.sample_type.intersects(SampleType::RAW | SampleType::STACK_USER)
                || !event.attr.flags.contains(AttrFlags::FREQ)
        };
        let mut asked = self
            .placed
            .groups
            .iter()
            .filter(|group| !group.is_always_on)
            .flat_map(|group| &group.events)
            .filter(|event| event.trace_kind().is_none());
        let bytes = match self.options.buffer_size {
            Some(BufferSize::Pages(pages)) => pages.saturating_mul(page_size),
            Some(BufferSize::Bytes(bytes)) => bytes,
            None if !self.options.per_thread && asked.any(is_heavy) => {
                let cpus = self.placed.host.online_cpus.iter().len().next_power_of_two() as u64;
                let allowed = if self.placed.host.unlimited_buffers {
                    u64::MAX
                } else {
                    // A buffer is a power of two, after a page of header.
                    1 << self.placed.host.buffer_allowance.saturating_sub(page_size).max(1).ilog2()
                };
                (LARGE_BUFFERS_TOTAL / cpus).min(allowed).clamp(SMALL_BUFFER, LARGE_BUFFER)
            }
            None => SMALL_BUFFER,
        };
        if bytes > LARGEST_BUFFER {
            return Err(InvalidOption::BufferTooLarge.into());
        }
        let pages = bytes.div_ceil(page_size).next_power_of_two();
        let copy = self.events().map(|event| event.attr.sample_stack_user).max().unwrap_or(0);
        if pages * page_size <= u64::from(copy) {
            return Err(InvalidOption::BufferTooSmall { pages, copy }.into());
        }
        if self.options.buffer_size.is_some() && pages * page_size != bytes {
            log::info!("rounding mmap pages size to {}K ({pages} pages)", pages * page_size / 1024);
        }
        Ok(pages as usize)
    }

    /// The rate of the events that have none of their own and do not record every hit.
    fn default_rate(&self) -> Rate {
        Rate::Frequency(DEFAULT_FREQUENCY.min(self.placed.host.max_sample_rate))
    }
}

fn check(options: &Options) -> Result<(), InvalidOption> {
    options.output.check()?;
    if options.per_thread && (options.target == Target::System || options.cpus.is_some()) {
        Err(InvalidOption::PerThreadWithCpus)
    } else if options.per_thread && options.inherit == Some(true) {
        Err(InvalidOption::PerThreadWithChildren)
    } else if matches!(options.rate, Some(Rate::Period(0) | Rate::Frequency(0))) {
        Err(InvalidOption::ZeroRate)
    } else if options.compression.is_some_and(|level| !(1..=22).contains(&level)) {
        Err(InvalidOption::CompressionLevel)
    } else {
        Ok(())
    }
}
