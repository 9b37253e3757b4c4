//! Decides on which CPUs each event is opened, without asking the kernel anything.

use event_spec::{Catalogue, Event, EventList};
use perf_events::{CpuList, Host};
use perfdata_format::{AttrFlags, ReadFormat};
use tracefs::Probes;

use crate::{Error, InvalidOption, Options, Target};

/// Events with their settings and CPUs. It is only data, and needs no privilege.
#[derive(Debug)]
pub struct Placement {
    #[doc(hidden)]
    pub groups: Vec<PlacedGroup>,
    #[doc(hidden)]
    pub options: Options,
    #[doc(hidden)]
    pub host: Host,
    /// What the groups were made from.
    #[doc(hidden)]
    pub written: EventList,
    /// Whether a thread's events follow it on any CPU, in place of one event for each CPU.
    #[doc(hidden)]
    pub per_thread: bool,
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct PlacedGroup {
    pub name: Option<String>,
    /// The leader comes first.
    pub events: Vec<Event>,
    pub cpus: CpuList,
    pub cgroup: Option<String>,
    /// Whether it is never turned off, as what follows processes and their mappings must not be.
    pub is_always_on: bool,
    /// Whether it is opened on whole CPUs, whatever the target.
    pub is_on_whole_cpus: bool,
}

#[doc(hidden)]
impl PlacedGroup {
    /// One event that follows the target on every CPU.
    pub fn everywhere(event: Event, host: &Host) -> Self {
        Self {
            name: None,
            events: vec![event],
            cpus: host.online_cpus.clone(),
            cgroup: None,
            is_always_on: false,
            is_on_whole_cpus: false,
        }
    }

    /// Whether a `cpu=` term limits it.
    pub fn has_chosen_cpus(&self) -> bool {
        self.events.iter().any(|event| event.overrides.cpus.is_some())
    }
}

impl Placement {
    /// Places `events` to be counted, with no samples.
    pub fn for_counting(events: EventList, options: Options, host: Host) -> Result<Self, Error> {
        let mut all = events.groups().iter().flat_map(|group| &group.events);
        let filters_trace = |event: &Event| event.trace_kind().is_some() && event.filter.is_some();
        if let Some(event) = all.find(|event| event.sample_filter.is_some() || filters_trace(event))
        {
            return Err(InvalidOption::FilterWithoutSamples { event: event.name.clone() }.into());
        }
        let mut placement = Self::with_times(events, options, host)?;
        let Self { groups, options, per_thread, .. } = &mut placement;
        let watches_cpus = options.target == Target::System;
        *per_thread = !watches_cpus && options.cpus.is_none();
        let on_exec = options.target == Target::Workload && !options.schedule.starts_disabled;
        for group in groups {
            for event in &mut group.events {
                let inherits = event.overrides.inherit.or(options.inherit).unwrap_or(true);
                event.attr.flags |= options.event_flags;
                event.attr.flags.set(AttrFlags::INHERIT, inherits && !watches_cpus);
                event.attr.read_format =
                    ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
            }
            group.events[0].attr.flags |= AttrFlags::DISABLED;
            group.events[0].attr.flags.set(AttrFlags::ENABLE_ON_EXEC, on_exec);
        }
        Ok(placement)
    }

    /// Leaves the events' attributes for the caller to fill in.
    #[doc(hidden)]
    pub fn new(events: EventList, options: Options, host: Host) -> Result<Self, Error> {
        let placement = Self::with_times(events, options, host)?;
        let time = placement.times().next().map(|(event, _)| event.name.clone());
        time.map_or(Ok(placement), |event| Err(InvalidOption::TimeWithSamples { event }.into()))
    }

    fn with_times(events: EventList, options: Options, host: Host) -> Result<Self, Error> {
        check(&options, &host)?;
        let groups = place(&events, &options, &host)?;
        Ok(Self { groups, options, host, written: events, per_thread: false })
    }

    /// The events, in order.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.groups.iter().flat_map(|group| &group.events)
    }

    /// What is counted without the kernel's events, each with its control group.
    pub(crate) fn times(&self) -> impl Iterator<Item = (&Event, Option<&str>)> {
        self.written.groups().iter().flat_map(|group| {
            let times = group.events.iter().filter(|event| event.time.is_some());
            times.map(|event| (event, group.cgroup.as_deref()))
        })
    }

    #[doc(hidden)]
    pub fn catalogue(&self) -> &Catalogue {
        self.written.catalogue()
    }

    /// Adds the probes that are for this run alone.
    #[doc(hidden)]
    pub fn add_probes(&mut self) -> Result<Vec<Probes>, Error> {
        let mut probes = Vec::new();
        for event in self.groups.iter_mut().flat_map(|group| &mut group.events) {
            probes.extend(event.add_probe(self.written.catalogue())?);
        }
        Ok(probes)
    }

    pub(crate) fn watches_cpus(&self) -> bool {
        self.options.target == Target::System
    }
}

fn check(options: &Options, host: &Host) -> Result<(), InvalidOption> {
    let online = || host.online_cpus.clone();
    let mut chosen = options.cpus.iter().flat_map(CpuList::iter);
    if let Some(cpu) = chosen.find(|&cpu| !host.online_cpus.contains(cpu)) {
        Err(InvalidOption::OfflineCpu { cpu, online: online() })
    } else if options.cpus.as_ref().is_some_and(CpuList::is_empty) {
        Err(InvalidOption::NoCpus { online: online() })
    } else if options.event_flags.contains(AttrFlags::EXCLUDE_USER | AttrFlags::EXCLUDE_KERNEL) {
        Err(InvalidOption::NoPrivilegeLevel)
    } else {
        Ok(())
    }
}

/// Gives each group its CPUs. On a hybrid machine a choice of CPUs can leave a group with none.
fn place(
    events: &EventList,
    options: &Options,
    host: &Host,
) -> Result<Vec<PlacedGroup>, InvalidOption> {
    let chosen = options.cpus.as_ref().unwrap_or(&host.online_cpus);
    let (mut groups, mut homeless) = (Vec::new(), Vec::new());
    for group in events.groups() {
        if group.cgroup.is_some() && options.target != Target::System {
            return Err(InvalidOption::CgroupWithoutSystem);
        }
        let events: Vec<_> =
            group.events.iter().filter(|event| event.time.is_none()).cloned().collect();
        if events.is_empty() {
            continue;
        }
        let cpus = group.cpus.as_ref().unwrap_or(chosen).intersection(chosen);
        if cpus.is_empty() {
            homeless.push(group.events[0].name.clone());
            continue;
        }
        groups.push(PlacedGroup {
            name: group.name.clone(),
            events,
            cpus,
            cgroup: group.cgroup.clone(),
            is_always_on: false,
            // The kernel lets programs write only to events that are not inherited. The programs
            // themselves keep to the target.
            is_on_whole_cpus: group.events[0].is_bpf_output(),
        });
    }
    if groups.is_empty() && !homeless.is_empty() {
        return Err(InvalidOption::NoEventOnCpus { events: homeless, cpus: chosen.clone() });
    }
    for event in homeless {
        log::warn!("'{event}' counts on none of the CPUs {chosen}, and is left out");
    }
    Ok(groups)
}
