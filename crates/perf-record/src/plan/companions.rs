//! The events that are opened beside a plan's own, and that no file lists.

use event_spec::Event;
use perfdata_format::{Attr, AttrFlags, EventKind, ReadFormat, SampleType};

use super::{Plan, PlannedGroup};
use crate::off_cpu;

/// The flags that ask for the records by which samples are named.
pub(crate) const TRACKING: AttrFlags = (AttrFlags::MMAP.union(AttrFlags::MMAP2))
    .union(AttrFlags::MMAP_DATA)
    .union(AttrFlags::BUILD_ID)
    .union(AttrFlags::TASK)
    .union(AttrFlags::COMM)
    .union(AttrFlags::COMM_EXEC)
    .union(AttrFlags::NAMESPACES)
    .union(AttrFlags::CGROUP)
    .union(AttrFlags::KSYMBOL)
    .union(AttrFlags::BPF_EVENT)
    .union(AttrFlags::TEXT_POKE);

/// The fields that end every record.
const TRAILER: SampleType = (SampleType::TID.union(SampleType::TIME))
    .union(SampleType::ID)
    .union(SampleType::STREAM_ID)
    .union(SampleType::CPU)
    .union(SampleType::IDENTIFIER);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Companion {
    /// Reports mappings, forks and names, to buffers of its own.
    Tracker,
    /// Tells the eBPF program that picks wake-ups which threads are ours.
    Departures,
    /// Measures for how long a thread was on a CPU, for the group at this position.
    Presence { group: usize },
}

impl Plan {
    pub(crate) fn companions(&self) -> Vec<(Companion, PlannedGroup)> {
        let everywhere = |event| PlannedGroup {
            name: None,
            events: vec![event],
            cpus: self.host.online_cpus.clone(),
            cgroup: None,
            is_tracker: true,
        };
        if self.only_counts {
            let groups = self.groups.iter().enumerate();
            let timed = groups.filter(|(_, group)| self.is_confined(group) && group.takes_turns());
            return timed
                .map(|(group, of)| (Companion::Presence { group }, presence(of)))
                .collect();
        }
        let mut tracker = Event::dummy();
        tracker.attr = self.tracker_attr();
        let mut companions = vec![(Companion::Tracker, everywhere(tracker))];
        companions.extend(
            off_cpu::departures(self).map(|event| (Companion::Departures, everywhere(event))),
        );
        companions
    }

    /// The position of the event that the file gives the records of mappings to.
    pub(crate) fn tracking_event(&self) -> usize {
        self.events().position(|event| event.attr.flags.contains(AttrFlags::TASK)).unwrap_or(0)
    }

    /// Records without times keep their order only in one buffer, so then mappings stay with the
    /// samples, and the tracker's copies serve only to find files at once.
    pub(crate) fn tracks_apart(&self) -> bool {
        self.events().all(|event| event.attr.sample_type.contains(SampleType::TIME))
    }

    pub(crate) fn tracker_attr(&self) -> Attr {
        let mut attr = Event::dummy().attr;
        let Some(planned) = self.events().nth(self.tracking_event()) else { return attr };
        attr.flags |= planned.attr.flags & (TRACKING | AttrFlags::USE_CLOCKID);
        attr.flags |= AttrFlags::SAMPLE_ID_ALL | AttrFlags::DISABLED;
        let is_inherited = |event: &Event| event.attr.flags.contains(AttrFlags::INHERIT);
        attr.flags.set(AttrFlags::INHERIT, self.events().any(is_inherited));
        attr.clockid = planned.attr.clockid;
        attr.sample_type = planned.attr.sample_type & TRAILER | SampleType::TIME;
        attr.read_format = planned.attr.read_format & ReadFormat::LOST;
        if !self.options.no_build_ids {
            // Each record wakes the thread that takes hold of mapped files.
            attr.flags |= AttrFlags::WATERMARK;
            attr.wakeup_events = 1;
        }
        attr
    }

    /// Whether a counting group follows threads on only some CPUs. The kernel then has it enabled
    /// but not running while a thread is elsewhere, just as if it were waiting for its turn.
    pub(crate) fn is_confined(&self, group: &PlannedGroup) -> bool {
        !self.watches_cpus() && (self.options.cpus.is_some() || group.has_chosen_cpus())
    }
}

impl PlannedGroup {
    /// Whether it may have to share hardware counters with others.
    fn takes_turns(&self) -> bool {
        let always_runs = [EventKind::SOFTWARE, EventKind::TRACEPOINT, EventKind::BREAKPOINT];
        self.events.iter().any(|event| !always_runs.contains(&event.attr.kind))
    }
}

/// An event that runs whenever `group` could.
fn presence(group: &PlannedGroup) -> PlannedGroup {
    let (mut event, leader) = (Event::dummy(), &group.events[0]);
    let shared = AttrFlags::INHERIT | AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC;
    event.attr.flags |= leader.attr.flags & shared;
    event.attr.read_format = leader.attr.read_format;
    event.overrides.cpus = group.has_chosen_cpus().then(|| group.cpus.clone());
    PlannedGroup { name: None, events: vec![event], ..group.clone() }
}
