//! Turns written groups into groups that the kernel accepts, which never span two hardware PMUs.

use perf_events::{CpuList, Pmu};
use perfdata_format::{AttrFlags, EventKind};

use crate::{Event, Group};

/// One group for each PMU among `events`. Software events fit anywhere: they join each kind of
/// core, since those share no CPU, and otherwise only the first group, so as to count once.
pub(crate) fn split_by_pmu(name: Option<&str>, events: &[Event]) -> Vec<Group> {
    let mut pmus: Vec<&Pmu> = Vec::new();
    for pmu in events.iter().filter_map(hardware_pmu) {
        if !pmus.iter().any(|seen| seen.kind == pmu.kind) {
            pmus.push(pmu);
        }
    }
    if pmus.len() < 2 {
        return vec![group(name, events.to_vec())];
    }
    let all_cores = pmus.iter().all(|pmu| pmu.is_core);
    let members = |(index, pmu): (usize, &&Pmu)| {
        let belongs = |event: &&Event| {
            hardware_pmu(event).map_or(all_cores || index == 0, |own| own.kind == pmu.kind)
        };
        group(name, events.iter().filter(belongs).cloned().collect())
    };
    pmus.iter().enumerate().map(members).collect()
}

/// Only a PMU that is tied to some CPUs keeps other PMUs out of its groups.
fn hardware_pmu(event: &Event) -> Option<&Pmu> {
    event.pmu.as_ref().filter(|pmu| pmu.kind != EventKind::SOFTWARE && pmu.cpus.is_some())
}

pub(crate) fn group(name: Option<&str>, mut events: Vec<Event>) -> Group {
    // The kernel takes these from the leader, and refuses them on a member.
    for member in events.iter_mut().skip(1) {
        member.attr.flags -= AttrFlags::PINNED | AttrFlags::EXCLUSIVE;
    }
    let cpus = common_cpus(events.iter().map(|event| &event.cpus));
    Group { name: name.map(str::to_owned), events, cpus, cgroup: None }
}

/// The CPUs that all limits allow, where `None` is no limit.
pub(crate) fn common_cpus<'a>(
    limits: impl IntoIterator<Item = &'a Option<CpuList>>,
) -> Option<CpuList> {
    limits.into_iter().flatten().cloned().reduce(|a, b| a.intersection(&b))
}
