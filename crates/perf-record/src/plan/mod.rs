//! Decides what to open, without asking the kernel anything.

mod attr;
mod companions;
mod display;

use event_spec::{Catalogue, Event, EventList, Rate};
use perf_events::{CpuList, Host, Workload};
use perf_session::Wait;
use perfdata_format::{AttrFlags, SampleType};
use tracefs::Probes;

pub(crate) use self::companions::{Companion, TRACKING};
use crate::objects::Objects;
use crate::{BufferSize, Clock, Error, Options, Target, off_cpu};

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
    pub(crate) groups: Vec<PlannedGroup>,
    pub(crate) buffer_pages: usize,
    pub(crate) clock: Option<Clock>,
    pub(crate) options: Options,
    pub(crate) host: Host,
    /// Whether the choice of event was left to us.
    pub(crate) has_default_event: bool,
    events: EventList,
    only_counts: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct PlannedGroup {
    pub(crate) name: Option<String>,
    /// The leader comes first.
    pub(crate) events: Vec<Event>,
    pub(crate) cpus: CpuList,
    pub(crate) cgroup: Option<String>,
    /// Whether it was added only to follow processes and their mappings, at all times.
    pub(crate) is_tracker: bool,
}

impl PlannedGroup {
    /// Whether it is opened on whole CPUs, whatever the target. The kernel lets programs write only
    /// to events that are not inherited, and a thread is woken while it is not running.
    pub(crate) fn is_on_whole_cpus(&self) -> bool {
        self.events[0].is_bpf_output() || off_cpu::wait_of(&self.events[0]) == Some(Wait::Runnable)
    }

    /// Whether a `cpu=` term limits it.
    pub(crate) fn has_chosen_cpus(&self) -> bool {
        self.events.iter().any(|event| event.overrides.cpus.is_some())
    }
}

impl Plan {
    /// What is recorded when no event is asked for.
    pub const DEFAULT_EVENT: &str = "cycles:P";

    /// Plans a recording of `events`.
    pub fn new(mut events: EventList, options: Options, host: Host) -> Result<Self, Error> {
        if events.groups().is_empty() && events.objects().is_empty() {
            events.add_by_default(Self::DEFAULT_EVENT)?;
        }
        check(&options, &host)?;
        let mut all = events.groups().iter().flat_map(|group| &group.events);
        if options.per_thread && all.any(|event| event.overrides.cpus.is_some()) {
            return Err(Error::options(
                "--per-thread follows threads on any CPU; leave out it or the term cpu=",
            ));
        }
        if options.per_thread && !events.objects().is_empty() {
            return Err(Error::options(
                "eBPF programs write to each CPU's buffer; leave out --per-thread",
            ));
        }
        Self::lay_out(events, options, host, false)
    }

    /// Plans to count `events` and take no samples, for [`Counting`](crate::Counting). Of the
    /// options it heeds the target, CPUs, inheritance, event flags, schedule and control.
    pub fn counting(events: EventList, mut options: Options, host: Host) -> Result<Self, Error> {
        check(&options, &host)?;
        let mut all = events.groups().iter().flat_map(|group| &group.events);
        if let Some(event) = all.find(|event| event.sample_filter.is_some()) {
            return Err(Error::options(format!(
                "that filter chooses among samples of {}, and counting takes none; only \
                 tracepoints and probes can be filtered here",
                event.name
            )));
        }
        options.per_thread = options.target != Target::System && options.cpus.is_none();
        Self::lay_out(events, options, host, true)
    }

    /// Attaches the eBPF objects, and plans again with their events.
    pub(crate) fn attach_objects(
        mut self,
        workload: Option<&Workload>,
    ) -> Result<(Self, Objects), Error> {
        if self.events.objects().is_empty() {
            return Ok((self, Objects::default()));
        }
        let objects = Objects::attach(&mut self.events, &self.options, workload)?;
        Ok((Self::lay_out(self.events, self.options, self.host, self.only_counts)?, objects))
    }

    fn lay_out(
        events: EventList,
        options: Options,
        host: Host,
        only_counts: bool,
    ) -> Result<Self, Error> {
        let clock = options.clock.or(host.features.clocks.then_some(Clock::MONOTONIC));
        let groups = place(&events, &options, &host)?;
        let mut plan = Self {
            groups,
            buffer_pages: 0,
            clock,
            options,
            host,
            has_default_event: events.has_default(),
            events,
            only_counts,
        };
        if only_counts {
            attr::configure_counting(&mut plan);
            return Ok(plan);
        }
        plan.add_tracker();
        if plan.options.off_cpu {
            let groups = off_cpu::groups(&plan)?;
            plan.groups.extend(groups);
        }
        attr::configure(&mut plan)?;
        crate::sample_filter::check(&plan)?;
        plan.buffer_pages = plan.choose_buffer_pages()?;
        Ok(plan)
    }

    /// The events in the order in which the file will list them.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.groups.iter().flat_map(|group| &group.events)
    }

    /// The options, with the rate as it will be.
    pub fn options(&self) -> &Options {
        &self.options
    }

    pub(crate) fn catalogue(&self) -> &Catalogue {
        self.events.catalogue()
    }

    /// Adds the probes that are for this run alone.
    pub(crate) fn add_probes(&mut self) -> Result<Vec<Probes>, Error> {
        let mut probes = Vec::new();
        for event in self.groups.iter_mut().flat_map(|group| &mut group.events) {
            probes.extend(event.add_probe(self.events.catalogue())?);
        }
        Ok(probes)
    }

    /// The present time on the recording's clock, unless that is the kernel's own.
    pub(crate) fn now(&self) -> Option<u64> {
        let time = rustix::time::clock_gettime(self.clock?.0);
        Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    pub(crate) fn watches_cpus(&self) -> bool {
        self.options.target == Target::System
    }

    /// The file gives the records of processes and mappings to the first event, unless, as perf
    /// would open it, it would miss some: because it is late, or confined to some CPUs, a cgroup or
    /// the first thread. Whole CPUs get an event for them too.
    fn add_tracker(&mut self) {
        let misses_some = |first: &PlannedGroup| {
            first.cpus != self.host.online_cpus
                || first.events[0].overrides.inherit.is_some()
                || first.is_on_whole_cpus()
        };
        if self.options.schedule.starts_disabled
            || self.watches_cpus()
            || self.groups.first().is_none_or(misses_some)
        {
            self.groups.push(PlannedGroup {
                name: None,
                events: vec![Event::dummy()],
                cpus: self.host.online_cpus.clone(),
                cgroup: None,
                is_tracker: true,
            });
        }
    }

    fn choose_buffer_pages(&self) -> Result<usize, Error> {
        let page_size = self.host.page_size.max(1) as u64;
        let is_heavy = |event: &Event| {
            event.attr.sample_type.intersects(SampleType::RAW | SampleType::STACK_USER)
                || !event.attr.flags.contains(AttrFlags::FREQ)
        };
        let mut asked = self.groups.iter().filter(|it| !it.is_tracker).flat_map(|it| &it.events);
        let bytes = match self.options.buffer_size {
            Some(BufferSize::Pages(pages)) => pages.saturating_mul(page_size),
            Some(BufferSize::Bytes(bytes)) => bytes,
            None if !self.options.per_thread && asked.any(is_heavy) => {
                let cpus = self.host.online_cpus.iter().len().next_power_of_two() as u64;
                let allowed = match self.host.unlimited_buffers {
                    true => u64::MAX,
                    // A buffer is a power of two, after a page of header.
                    false => {
                        1 << self.host.buffer_allowance.saturating_sub(page_size).max(1).ilog2()
                    }
                };
                (LARGE_BUFFERS_TOTAL / cpus).min(allowed).clamp(SMALL_BUFFER, LARGE_BUFFER)
            }
            None => SMALL_BUFFER,
        };
        if bytes > LARGEST_BUFFER {
            return Err(Error::options("a buffer can be at most 2G; ask for less with -m"));
        }
        let pages = bytes.div_ceil(page_size).next_power_of_two();
        let copy = self.events().map(|event| event.attr.sample_stack_user).max().unwrap_or(0);
        if pages * page_size <= u64::from(copy) {
            return Err(Error::options(format!(
                "a buffer of {pages} pages cannot hold one sample with {copy} bytes of stack; ask \
                 for more with -m"
            )));
        }
        if self.options.buffer_size.is_some() && pages * page_size != bytes {
            log::info!("rounding mmap pages size to {}K ({pages} pages)", pages * page_size / 1024);
        }
        Ok(pages as usize)
    }

    /// The rate of the events that have none of their own and do not record every hit.
    fn default_rate(&self) -> Rate {
        Rate::Frequency(DEFAULT_FREQUENCY.min(self.host.max_sample_rate))
    }
}

fn check(options: &Options, host: &Host) -> Result<(), Error> {
    options.output.check()?;
    let both = |flags| options.event_flags.contains(flags);
    let offline =
        options.cpus.iter().flat_map(CpuList::iter).find(|&it| !host.online_cpus.contains(it));
    let problem = if let Some(cpu) = offline {
        format!("CPU {cpu} is not online; choose from {}", host.online_cpus)
    } else if options.cpus.as_ref().is_some_and(CpuList::is_empty) {
        format!("the list of CPUs is empty; choose from {}", host.online_cpus)
    } else if options.per_thread && (options.target == Target::System || options.cpus.is_some()) {
        "--per-thread follows threads on any CPU; leave it out to record whole CPUs".into()
    } else if options.per_thread && options.inherit == Some(true) {
        "--per-thread cannot follow children; leave out it or --inherit".into()
    } else if both(AttrFlags::EXCLUDE_USER | AttrFlags::EXCLUDE_KERNEL) {
        "nothing is left without both user space and the kernel; keep one".into()
    } else if matches!(options.rate, Some(Rate::Period(0) | Rate::Frequency(0))) {
        "a frequency or period of 0 takes no samples; give 1 or more".into()
    } else if options.compression.is_some_and(|level| !(1..=22).contains(&level)) {
        "the compression level is from 1 to 22".into()
    } else {
        return Ok(());
    };
    Err(Error::Options(problem))
}

/// Gives each group its CPUs. On a hybrid machine a choice of CPUs can leave a group with none.
fn place(events: &EventList, options: &Options, host: &Host) -> Result<Vec<PlannedGroup>, Error> {
    let chosen = options.cpus.as_ref().unwrap_or(&host.online_cpus);
    let mut groups = Vec::new();
    let mut homeless = Vec::new();
    for group in events.groups() {
        if group.cgroup.is_some() && options.target != Target::System {
            return Err(Error::options(
                "cgroups are recorded on whole CPUs; add -a, without -p or -t",
            ));
        }
        let cpus = group.cpus.as_ref().unwrap_or(chosen).intersection(chosen);
        if cpus.is_empty() {
            homeless
                .push(format!("'{}' counts on none of the CPUs {chosen}", group.events[0].name));
            continue;
        }
        let (name, events, cgroup) =
            (group.name.clone(), group.events.clone(), group.cgroup.clone());
        groups.push(PlannedGroup { name, events, cpus, cgroup, is_tracker: false });
    }
    if groups.is_empty() && !homeless.is_empty() {
        return Err(Error::options(format!("{}; choose others with -C", homeless.join(", and "))));
    }
    homeless.iter().for_each(|note| log::warn!("{note}, and is left out"));
    Ok(groups)
}
