//! The events that are opened beside a plan's own, and that no file lists.

use event_spec::Event;
use perfdata_format::{Attr, AttrFlags, ReadFormat, SampleType};

use super::Plan;
use crate::off_cpu;
use event_targets::sampling::{PlacedGroup, Role};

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

const TRACKER_NUMBER: usize = 0;
const DEPARTURES_NUMBER: usize = 1;
/// Reports mappings, forks and names, to buffers of its own.
pub(crate) const TRACKER: Role = Role::Companion(TRACKER_NUMBER);
/// Tells the eBPF program that picks wake-ups which threads are ours.
pub(crate) const DEPARTURES: Role = Role::Companion(DEPARTURES_NUMBER);

impl Plan {
    pub(crate) fn companions(&self) -> Vec<(usize, PlacedGroup)> {
        let always_on = |event| PlacedGroup {
            is_always_on: true,
            ..PlacedGroup::everywhere(event, &self.placed.host)
        };
        let mut tracker = Event::dummy();
        tracker.attr = self.tracker_attr();
        let departures =
            off_cpu::departures(self).map(|event| (DEPARTURES_NUMBER, always_on(event)));
        [(TRACKER_NUMBER, always_on(tracker))].into_iter().chain(departures).collect()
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
        if !self.options.no_build_ids || self.reads_runtimes() {
            // Each record wakes the thread that takes hold of mapped files, and finds runtimes.
            attr.flags |= AttrFlags::WATERMARK;
            attr.wakeup_events = 1;
        }
        attr
    }
}
