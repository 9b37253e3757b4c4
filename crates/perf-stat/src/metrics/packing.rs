//! Puts the events of one kind of core into as few groups as fit its counters.
//!
//! A formula is most exact if its events run at the same moments, which those of one group do.

use std::collections::BTreeSet;

use event_spec::Event;
use event_tables::Counters;
use perf_events::Pmu;
use perfdata_format::EventKind;

use super::MetricRequest;

const ARM_CYCLES: u64 = 0x11;
const INTEL_CYCLES: u64 = 0x3c;

/// Events, by their positions in a list of distinct ones.
pub(super) type Members = BTreeSet<usize>;

/// The counters that a group may use.
#[derive(Clone, Copy, Debug)]
pub(super) struct Capacity {
    general: u64,
    /// The event that has a counter of its own for cycles, unless that is taken.
    cycles: Option<u64>,
}

impl Capacity {
    /// The kernel accepts a group that needs the watchdog's counter, and then never runs it.
    pub(super) fn of(pmu: Option<&Pmu>, has_watchdog: bool) -> Self {
        let lists = |event| pmu.is_some_and(|pmu| pmu.event(event).is_some());
        // Only AMD numbers its events with twelve bits.
        let is_amd =
            pmu.and_then(|pmu| pmu.term("event")).is_some_and(|term| term.max_value() == 0xfff);
        let (general, cycles) = if lists("cpu_cycles") {
            (6, Some(ARM_CYCLES))
        } else if is_amd {
            (6 - u32::from(has_watchdog), None)
        } else if lists("slots") {
            (8, Some(INTEL_CYCLES))
        } else if lists("topdown-be-bound") {
            (6, Some(INTEL_CYCLES))
        } else {
            (4, Some(INTEL_CYCLES))
        };
        Self { general: (1 << general) - 1, cycles: cycles.filter(|_| !has_watchdog) }
    }

    fn fits<'a>(self, events: impl Iterator<Item = &'a Event>) -> bool {
        let (mut masks, mut registers, mut has_cycles) = (Vec::new(), BTreeSet::new(), false);
        for event in events {
            let attr = &event.attr;
            // Events of one code share the one register for their further settings.
            if attr.config1 != 0 && !registers.insert(attr.config & 0xff) {
                return false;
            }
            let is_generic = attr.kind == EventKind::HARDWARE;
            let is_cycles = event.is_cycles()
                || !is_generic && [ARM_CYCLES, INTEL_CYCLES].contains(&attr.config);
            let takes_own = self.cycles.is_some_and(|code| is_generic || code == attr.config);
            match event.counters {
                _ if is_cycles && takes_own && !has_cycles => has_cycles = true,
                Counters::Fixed if !is_cycles => {}
                _ if event.is_slots() || event.is_share_of_slots() => {}
                Counters::General(mask) => masks.push(mask),
                _ => masks.push(self.general),
            }
        }
        // As the kernel does, place the choosiest first.
        masks.sort_by_key(|mask| mask.count_ones());
        let place = |taken: u64, mask: u64| {
            let free = mask & !taken;
            (free != 0).then(|| taken | 1 << free.trailing_zeros())
        };
        masks.into_iter().try_fold(0, place).is_some()
    }
}

pub(super) struct Packing<'a> {
    pub(super) groups: Vec<Members>,
    events: Vec<&'a Event>,
    capacity: Capacity,
    request: &'a MetricRequest,
}

impl<'a> Packing<'a> {
    pub(super) fn new(
        events: Vec<&'a Event>,
        capacity: Capacity,
        request: &'a MetricRequest,
    ) -> Self {
        Self { groups: Vec::new(), events, capacity, request }
    }

    /// Finds room for one metric's events, and gives the group of each. Call it for the metrics with
    /// the most events first.
    pub(super) fn place(&mut self, wanted: &Members) -> Vec<(usize, usize)> {
        let first_usable = if self.request.no_sharing { self.groups.len() } else { 0 };
        let is_tied = |&member: &usize| {
            self.events[member].is_slots() || self.events[member].is_share_of_slots()
        };
        let parts: Vec<Members> = if self.fits(wanted) && !self.request.no_groups {
            vec![wanted.clone()]
        } else {
            let (tied, free): (Members, Members) = wanted.iter().copied().partition(is_tied);
            [tied].into_iter().chain(free.into_iter().map(|member| [member].into())).collect()
        };
        let mut placed = Vec::new();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            let group = self.group_for(&part, first_usable);
            placed.extend(part.iter().map(|&member| (member, group)));
            self.groups[group].extend(part);
        }
        placed
    }

    /// The group that has to grow the least, or else a new one.
    fn group_for(&mut self, part: &Members, first_usable: usize) -> usize {
        let has_room = |group: &Members| {
            group.is_superset(part) || !self.request.no_groups && self.fits(&(group | part))
        };
        let usable =
            (first_usable..self.groups.len()).filter(|&index| has_room(&self.groups[index]));
        let best = usable.min_by_key(|&index| part.difference(&self.groups[index]).count());
        best.unwrap_or_else(|| {
            self.groups.push(Members::new());
            self.groups.len() - 1
        })
    }

    fn fits(&self, members: &Members) -> bool {
        self.capacity.fits(members.iter().map(|&member| self.events[member]))
    }
}
