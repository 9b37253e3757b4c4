//! What the text resolves to.

use event_tables::Counters;
use perf_events::{CpuList, Pmu, TraceKind};
use perfdata_format::{Attr, AttrFlags, BranchSampleType, EventKind};
use tracefs::{ProbeDefinition, Tracepoint};

use crate::{CallGraph, Catalogue, Error, SampleFilter, generic};

/// Events that the kernel schedules together. An event outside braces is a group of one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// The word before the braces.
    pub name: Option<String>,
    /// The leader, and then the other members.
    pub events: Vec<Event>,
    /// The CPUs on which all of them can be opened, where that is not every one.
    pub cpus: Option<CpuList>,
    /// The control group that they are confined to.
    pub cgroup: Option<String>,
}

/// One event on one PMU.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Event {
    /// The name to show: the text as written, or its `name=` term.
    pub name: String,
    /// What to count, and at which privilege levels.
    pub attr: Attr,
    /// The tracepoint, if it is one.
    pub tracepoint: Option<Tracepoint>,
    /// The places of a probe for this run alone. Until [`Event::add_probe`], the event cannot be
    /// opened.
    pub probe: Vec<ProbeDefinition>,
    /// The expression by which the kernel picks a tracepoint's hits, or a hardware trace's addresses.
    pub filter: Option<String>,
    /// The conditions on the samples of any other event, which an eBPF program is to apply.
    pub sample_filter: Option<SampleFilter>,
    /// What one count stands for, and the unit of that, where its PMU says.
    pub scale: Option<(f64, String)>,
    /// Terms that take the place of the command's settings for this event.
    pub overrides: Overrides,
    /// `P`: lower `attr.precise_ip` until the PMU accepts it.
    pub max_precision: bool,
    /// `S`: samples hold the counter's value; in a group, only the leader samples.
    pub sample_read: bool,
    /// `W`: break up the group if the PMU cannot hold it.
    pub weak_group: bool,
    #[doc(hidden)]
    pub origin: Origin,
    /// Set if it is no event of the kernel's, and so cannot be opened.
    #[doc(hidden)]
    pub time: Option<Time>,
    /// Its table's period, for when no rate is asked for.
    #[doc(hidden)]
    pub usual_period: Option<u64>,
    #[doc(hidden)]
    pub counters: Counters,
    pub(crate) pmu: Option<Pmu>,
    pub(crate) cpus: Option<CpuList>,
    pub(crate) renamed: bool,
}

/// What an event was written as. One text stands for an event on each PMU that it fits.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Origin {
    /// The same for all the events that one text stands for.
    pub index: usize,
    /// A name for them together.
    pub text: String,
    /// This event's own place in its list.
    pub position: usize,
}

/// A time that can be counted beside the events, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Time {
    Elapsed,
    User,
    System,
}

#[doc(hidden)]
impl Time {
    pub const NAMES: [(&str, Self); 3] = [
        ("duration_time", Self::Elapsed),
        ("user_time", Self::User),
        ("system_time", Self::System),
    ];

    pub fn named(name: &str) -> Option<Self> {
        let mut names = Self::NAMES.into_iter();
        names.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, time)| time)
    }
}

/// The sampling terms of one event. `None` leaves the choice to the command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrides {
    /// `period=` or `freq=`.
    pub rate: Option<Rate>,
    /// `time=`: whether samples have a timestamp.
    pub time: Option<bool>,
    /// `call-graph=`.
    pub call_graph: Option<CallGraph>,
    /// `stack-size=`, in bytes.
    pub stack_size: Option<u32>,
    /// `max-stack=`, in frames.
    pub max_stack: Option<u16>,
    /// `inherit` or `no-inherit`.
    pub inherit: Option<bool>,
    /// `branch_type=`.
    pub branches: Option<BranchSampleType>,
    /// `cpu=`. [`Group::cpus`] is within these.
    pub cpus: Option<CpuList>,
    /// `percore`: where each CPU's count is shown, those of a core's threads are added up.
    pub per_core: bool,
}

/// How often to take a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    /// Once in so many events.
    Period(u64),
    /// So many times a second.
    Frequency(u64),
}

const PRIVILEGE_LEVELS: [(char, AttrFlags); 3] = [
    ('k', AttrFlags::EXCLUDE_KERNEL),
    ('u', AttrFlags::EXCLUDE_USER),
    ('h', AttrFlags::EXCLUDE_HV),
];

impl Event {
    pub(crate) fn new(kind: EventKind, config: u64) -> Self {
        let mut event = Self::default();
        (event.attr.kind, event.attr.config) = (kind, config);
        event
    }

    pub(crate) fn on(mut self, pmu: &Pmu) -> Self {
        self.cpus = pmu.cpus.clone();
        self.pmu = Some(pmu.clone());
        self
    }

    pub(crate) fn of_time(time: Time) -> Self {
        let event = Self::new(EventKind::SOFTWARE, generic::DUMMY);
        Self { time: Some(time), scale: Some((1.0, "ns".to_owned())), ..event }
    }

    /// The PMU that it was found on. A generic event has one only on a hybrid machine.
    #[doc(hidden)]
    pub fn pmu(&self) -> Option<&Pmu> {
        self.pmu.as_ref()
    }

    /// What it writes to an AUX area, if it is a hardware trace.
    #[doc(hidden)]
    pub fn trace_kind(&self) -> Option<TraceKind> {
        self.pmu.as_ref()?.trace_kind()
    }

    /// The hits of a tracepoint.
    pub fn of_tracepoint(tracepoint: &Tracepoint, catalogue: &Catalogue) -> Result<Self, Error> {
        let event = Self::new(EventKind::TRACEPOINT, catalogue.tracefs()?.id(tracepoint)?);
        Ok(Self { name: tracepoint.to_string(), tracepoint: Some(tracepoint.clone()), ..event })
    }

    /// `dummy:u`, which counts nothing, to carry records of processes and their mappings.
    pub fn dummy() -> Self {
        let mut event = Self::new(EventKind::SOFTWARE, generic::DUMMY);
        event.attr.flags = AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
        Self { name: "dummy:u".to_owned(), ..event }
    }

    /// Whether its records, if it has any, bypass the point at which a sample filter runs.
    pub(crate) fn never_overflows(&self) -> bool {
        self.attr.kind == EventKind::SOFTWARE
            && matches!(self.attr.config, generic::DUMMY | generic::BPF_OUTPUT)
    }

    /// Whether this is the generic `cycles`, for which a clock can stand in.
    pub fn is_cycles(&self) -> bool {
        // The upper half names the PMU on a hybrid machine.
        self.attr.kind == EventKind::HARDWARE && self.attr.config as u32 == 0
    }

    /// Makes this `cpu-clock` or else `task-clock`, keeping its other settings.
    pub fn replace_with_clock(&mut self, whole_cpus: bool) {
        let (name, config) = if whole_cpus {
            ("cpu-clock", generic::CPU_CLOCK)
        } else {
            ("task-clock", generic::TASK_CLOCK)
        };
        (self.attr.kind, self.attr.config) = (EventKind::SOFTWARE, config);
        let flags = self.attr.flags;
        let mut letters: String = PRIVILEGE_LEVELS
            .iter()
            .filter(|&&(_, excluded)| !flags.contains(excluded))
            .map(|(letter, _)| letter)
            .collect();
        if letters.len() == PRIVILEGE_LEVELS.len() {
            letters.clear();
        }
        letters += &"p".repeat(self.attr.precise_ip.into());
        if !self.renamed {
            self.name = if letters.is_empty() { name.into() } else { format!("{name}:{letters}") };
        }
    }

    /// Adds the `u` modifier, to the name too.
    pub fn restrict_to_user_space(&mut self) {
        self.attr.flags |= AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
        if self.renamed {
            return;
        }
        let colons_in_name = usize::from(self.tracepoint.is_some());
        let is_breakpoint = self.attr.kind == EventKind::BREAKPOINT;
        for name in [&mut self.name, &mut self.origin.text] {
            let takes_letters = name.contains('/') || name.matches(':').count() > colons_in_name;
            *name += if takes_letters && !is_breakpoint { "u" } else { ":u" };
        }
    }
}
