//! What to do when the kernel refuses an event: ask for less, or explain.

use event_spec::Event;
use perf_events::{Host, OpenError, Pmu, Refusal};
use perfdata_format::{AttrFlags, EventKind, SampleType};

use crate::placement::PlacedGroup;
use crate::{Error, Placement};

const EXCLUSIONS: AttrFlags =
    AttrFlags::EXCLUDE_USER.union(AttrFlags::EXCLUDE_KERNEL).union(AttrFlags::EXCLUDE_HV);
const GUEST_CHOICE: AttrFlags = AttrFlags::EXCLUDE_GUEST.union(AttrFlags::EXCLUDE_HOST);

/// What a group's leader has for all of it.
const START: AttrFlags = AttrFlags::DISABLED.union(AttrFlags::ENABLE_ON_EXEC);

/// An event's place in a plan.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) group: usize,
    pub(crate) member: usize,
}

impl Place {
    /// Among all the plan's events.
    pub(crate) fn position(self, placement: &Placement) -> usize {
        let earlier = placement.groups[..self.group].iter().map(|group| group.events.len());
        earlier.sum::<usize>() + self.member
    }
}

/// Changes the plan so that the event may open, and says whether there was anything left to
/// change. What the user should hear of is added to `notes`.
pub(crate) fn relax(
    placement: &mut Placement,
    place: Place,
    refusal: Refusal,
    notes: &mut Vec<String>,
) -> bool {
    use Refusal::{Invalid, NoSuchEvent, Permission, Unsupported};

    let whole_cpus = placement.watches_cpus();
    let can_break_up = break_up(&placement.groups[place.group]).len() > 1;
    let event = &mut placement.groups[place.group].events[place.member];
    let (flags, fields) = (event.attr.flags, event.attr.sample_type);
    let has_kernel_chain = fields.contains(SampleType::CALLCHAIN)
        && !flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_KERNEL);
    // An uncore knows no privilege levels, and these tracepoints are never hit in user space.
    let is_of_kernel = |system: &str| matches!(system, "lock" | "raw_syscalls" | "sched");
    let needs_kernel = event.pmu().is_some_and(Pmu::needs_cpus)
        || fields.contains(SampleType::RAW)
            && event.tracepoint.as_ref().is_some_and(|point| is_of_kernel(&point.system));
    match refusal {
        Permission if !flags.intersects(EXCLUSIONS) && !needs_kernel => {
            event.restrict_to_user_space();
            notes.push(format!(
                "recording user space only, as kernel.perf_event_paranoid is {} (sudo shows the \
                 kernel too)",
                placement.host.paranoid
            ));
        }
        Permission if flags.contains(AttrFlags::EXCLUDE_KERNEL) && has_kernel_chain => {
            event.attr.flags |= AttrFlags::EXCLUDE_CALLCHAIN_KERNEL;
        }
        // Each PMU has its own way to refuse a precision.
        Permission | NoSuchEvent | Unsupported | Invalid
            if event.max_precision && event.attr.precise_ip > 0 =>
        {
            event.attr.precise_ip -= 1;
        }
        // Some PMUs, such as Apple's, cannot count inside a guest.
        Unsupported
            if event.attr.kind != EventKind::SOFTWARE && !flags.intersects(GUEST_CHOICE) =>
        {
            event.attr.flags |= AttrFlags::EXCLUDE_GUEST;
        }
        NoSuchEvent | Unsupported
            if event.is_cycles() && !fields.contains(SampleType::BRANCH_STACK) =>
        {
            if event.max_precision {
                event.attr.precise_ip = 3;
            }
            event.replace_with_clock(whole_cpus);
            let clock = if whole_cpus { "cpu-clock" } else { "task-clock" };
            let note = format!("this machine cannot sample cycles, so falling back to {clock}");
            if placement.written.has_default() {
                log::debug!("{note}");
            } else {
                notes.push(note);
            }
        }
        Invalid if place.member > 0 && event.weak_group && !event.sample_read && can_break_up => {
            let group = placement.groups.remove(place.group);
            placement.groups.splice(place.group..place.group, break_up(&group));
            notes.push("a weak group does not fit its PMU, so its events count apart".into());
        }
        _ => return false,
    }
    true
}

/// As [`relax`], for counting. There an event that the machine lacks is given up, and nothing
/// stands in for it.
pub(crate) fn relax_or_remove(
    placement: &mut Placement,
    place: Place,
    cause: OpenError,
) -> Result<Option<Event>, Error> {
    let (group, refusal) = (&placement.groups[place.group], cause.refusal());
    let event = &group.events[place.member];
    let (name, has_cgroup) = (event.name.clone(), group.cgroup.is_some());
    let is_software = matches!(event.attr.kind, EventKind::SOFTWARE | EventKind::TRACEPOINT);
    let has_tried_all =
        event.attr.flags.intersects(GUEST_CHOICE) || refusal == Refusal::NoSuchEvent;
    let lacks_cycles = event.is_cycles()
        && has_tried_all
        && matches!(refusal, Refusal::NoSuchEvent | Refusal::Unsupported);
    log::debug!("the kernel refused {name}: {cause}");
    if !lacks_cycles && relax(placement, place, refusal, &mut Vec::new()) {
        return Ok(None);
    }
    let is_lacking =
        matches!(refusal, Refusal::NoSuchEvent | Refusal::Unsupported | Refusal::Invalid);
    if !is_lacking || has_cgroup && is_software {
        let advice = advice(placement, &placement.groups[place.group], place.member, refusal);
        return Err(Error::Open { event: name, source: cause, advice });
    }
    let events = &mut placement.groups[place.group].events;
    let event = events.remove(place.member);
    match events.first_mut() {
        Some(leader) => leader.attr.flags |= event.attr.flags & START,
        None => drop(placement.groups.remove(place.group)),
    }
    Ok(Some(event))
}

/// A group for each event, but for those that only count with their leader.
fn break_up(group: &PlacedGroup) -> Vec<PlacedGroup> {
    let start = group.events[0].attr.flags & START;
    let mut parts: Vec<PlacedGroup> = Vec::new();
    for mut event in group.events.iter().cloned() {
        if let Some(first) = parts.first_mut().filter(|_| event.is_share_of_slots()) {
            first.events.push(event);
        } else {
            event.attr.flags |= start;
            parts.push(PlacedGroup { name: None, events: vec![event], ..group.clone() });
        }
    }
    parts
}

/// The likely reason for a refusal, and the next step.
pub(crate) fn advice(
    placement: &Placement,
    group: &PlacedGroup,
    member: usize,
    refusal: Refusal,
) -> String {
    let event = &group.events[member];
    let attr = &event.attr;
    let is_generic = attr.kind <= EventKind::BREAKPOINT;
    let advice = match refusal {
        Refusal::Permission => return permission_advice(&placement.host, event),
        Refusal::NoSuchEvent | Refusal::Unsupported if !attr.branch_sample_type.is_empty() => {
            "this machine cannot record branch stacks with it, so leave out -b, -j and lbr"
        }
        Refusal::NoSuchEvent if group.cgroup.is_some() => {
            "the machine lacks it, or the cgroup is not set up for events, which happens until some \
             controller is enabled (`echo +cpu >cgroup.subtree_control` in the hierarchy's root)"
        }
        Refusal::NoSuchEvent => {
            "it is not supported here, as is usual for hardware events in a virtual machine; try \
             task-clock, or see `perf-cli list`"
        }
        Refusal::Busy if attr.kind == EventKind::BREAKPOINT => {
            "the processor has no breakpoint left, so ask for fewer"
        }
        Refusal::Busy => "another program holds its PMU, so stop that first",
        Refusal::TooManyFiles => {
            "each event takes a descriptor for each CPU and thread, so record fewer or raise the \
             hard limit of `ulimit -n`"
        }
        Refusal::NoSuchThread => "the target has ended",
        _ if attr.kind == EventKind::BREAKPOINT => {
            "the address must be a multiple of the length (1, 2, 4 or 8), and x86 cannot watch \
             only reads"
        }
        _ if event.trace_kind().is_some() => {
            "the processor does not take one of its terms or modifiers, so try it with none"
        }
        _ if attr.precise_ip > 0 => "its PMU may lack that precision, which :P finds by itself",
        _ if !is_generic => {
            "its PMU may only count and not sample, or may need whole CPUs (-a) and no modifiers"
        }
        _ if member > 0 => "the group may not fit its PMU, so split it or add :W",
        _ if attr.flags.contains(AttrFlags::USE_CLOCKID)
            && attr.clockid != nix::libc::CLOCK_MONOTONIC
            && attr.kind != EventKind::SOFTWARE =>
        {
            "it may not work with that clock, so leave out -k"
        }
        _ => "the kernel does not take one of its settings, which --dry-run shows",
    };
    advice.to_owned()
}

fn permission_advice(host: &Host, event: &Event) -> String {
    let paranoid = host.paranoid;
    let sees_kernel = !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL);
    if host.privileged {
        "a sandbox or security module forbids it; in a container, allow perf_event_open \
         (docker run --cap-add PERFMON)"
            .into()
    } else if paranoid > 2 {
        format!(
            "kernel.perf_event_paranoid is {paranoid}; use sudo, or run `sudo sysctl \
             kernel.perf_event_paranoid=2`"
        )
    } else if sees_kernel && paranoid > 1 {
        format!(
            "kernel.perf_event_paranoid is {paranoid}, which hides the kernel; use sudo, or run \
             `sudo sysctl kernel.perf_event_paranoid=1`"
        )
    } else {
        format!(
            "with kernel.perf_event_paranoid at {paranoid}, only your own processes and ordinary \
             events may be recorded; use sudo, or in a container add CAP_PERFMON (`perf-cli \
             doctor` shows what is allowed)"
        )
    }
}

#[cfg(test)]
mod tests {
    use event_spec::{Catalogue, EventList};
    use tracefs::Tracefs;

    use super::*;
    use crate::Options;

    /// Stands in for a PMU: relaxes the plan until `answer` refuses none of its events.
    fn settle(text: &str, answer: impl Fn(&Event, Place) -> Option<Refusal>) -> Option<Placement> {
        let empty = tempfile::tempdir().unwrap();
        let mut events = EventList::new(Catalogue::new(empty.path(), Tracefs::at(empty.path())));
        events.add(text).unwrap();
        let mut host = Host::default();
        host.online_cpus = "0".parse().unwrap();
        let mut placement = Placement::for_counting(events, Options::default(), host).unwrap();
        loop {
            let refused = placement.groups.iter().enumerate().find_map(|(group, planned)| {
                planned.events.iter().enumerate().find_map(|(member, event)| {
                    let place = Place { group, member };
                    Some((place, answer(event, place)?))
                })
            });
            let Some((place, refusal)) = refused else { return Some(placement) };
            relax(&mut placement, place, refusal, &mut Vec::new()).then_some(())?;
        }
    }

    #[test]
    fn only_the_highest_precision_is_negotiable() {
        let up_to_one = |event: &Event, _| (event.attr.precise_ip > 1).then_some(Refusal::Invalid);
        let event = &settle("cycles:P", up_to_one).unwrap().groups[0].events[0];
        assert_eq!((event.name.as_str(), event.attr.precise_ip), ("cycles:P", 1));
        assert!(settle("cycles:pp", up_to_one).is_none());
    }

    #[test]
    fn only_a_weak_group_is_broken_up() {
        let one_counter = |_: &Event, place: Place| (place.member > 0).then_some(Refusal::Invalid);
        let placement = settle("{cycles,branches}:W", one_counter).unwrap();
        assert_eq!(placement.groups.len(), 2);
        assert!(
            placement.events().all(|event| event.attr.flags.contains(AttrFlags::ENABLE_ON_EXEC))
        );
        assert!(settle("{cycles,branches}", one_counter).is_none());
    }

    #[test]
    fn a_kernel_that_refuses_everything_is_given_up_on() {
        use Refusal::{Invalid, NoSuchEvent, Permission, Unsupported};
        for refusal in [Permission, NoSuchEvent, Unsupported, Invalid] {
            assert!(settle("cycles:P", |_, _| Some(refusal)).is_none());
        }
    }
}
