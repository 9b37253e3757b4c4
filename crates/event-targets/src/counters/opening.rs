//! Opens a plan's events, and the companions that they need, on CPUs and threads.

use std::{fmt, io};

use event_spec::Event;
use perf_events::{Cgroup, Counter, OpenError, Refusal, Scope};
use perfdata_format::{Attr, AttrFlags, EventKind, SampleType};
use tracepoint_format::Format;

use crate::placement::PlacedGroup;
use crate::refusal::{self, Place};
use crate::{Error, Placement};

/// An event on one CPU, one thread, or one thread while it is on one CPU.
#[derive(Debug)]
#[doc(hidden)]
pub struct Opened {
    pub counter: Counter,
    pub role: Role,
    pub thread: Option<u32>,
    pub cpu: Option<u32>,
    /// The CPU, or else the thread, whose buffer it writes to.
    pub buffer_key: u32,
    pub is_leader: bool,
    pub switching: Switching,
    /// Whether a timer drives it.
    pub is_clock: bool,
    /// Whether it writes a hardware trace, and so needs buffers of its own.
    pub is_trace: bool,
    /// Whether the kernel enables it when the workload calls `exec`.
    starts_at_exec: bool,
}

/// What a counter was opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Role {
    /// The event at this position in the plan.
    Planned(usize),
    /// The companion that [`Extras::companions`] gave this number.
    Companion(usize),
}

/// How a counter is turned on and off.
///
/// The kernel's own switch misses a child that is just being forked, which may even hand the old
/// state back to its parent. So an inherited event stays enabled, and its output is cut instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Switching {
    /// It is on for as long as it is open.
    Never,
    InKernel,
    AtOutput,
}

/// What a caller adds to the opening of a placement.
#[doc(hidden)]
pub struct Extras<'a> {
    /// Flags that the planned events have in name only, as a companion does that work for them.
    pub delegated: AttrFlags,
    /// The events to open beside the planned ones, once those are settled, each with a number.
    pub companions: &'a dyn Fn(&Placement) -> Vec<(usize, PlacedGroup)>,
    /// Called for each counter as soon as it is open, since a child inherits only what is there
    /// when it starts.
    pub prepare: &'a dyn Fn(&Event, &Opened) -> Result<(), Error>,
}

impl fmt::Debug for Extras<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extras").field("delegated", &self.delegated).finish_non_exhaustive()
    }
}

pub(super) enum Failure {
    Refused(Place, OpenError),
    Fatal(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}

pub(super) struct Opener<'a> {
    pub(super) placement: &'a Placement,
    pub(super) extras: &'a Extras<'a>,
}

impl Opener<'_> {
    /// Opens the plan's group number `index` on `threads`, or on whole CPUs.
    pub(super) fn group(&self, index: usize, threads: &[u32]) -> Result<Vec<Opened>, Failure> {
        let role_of =
            |member| Role::Planned(Place { group: index, member }.position(self.placement));
        self.open(&self.placement.groups[index], index, role_of, threads)
    }

    pub(super) fn companions(&self, threads: &[u32]) -> Result<Vec<Opened>, Error> {
        let mut all = Vec::new();
        for (companion, group) in (self.extras.companions)(self.placement) {
            let opened = self.open(&group, 0, |_| Role::Companion(companion), threads);
            all.extend(self.without_relaxing(opened, Some(&group))?);
        }
        Ok(all)
    }

    /// Opens all that follows a thread, once the kernel is known to take the plan. There is
    /// nothing to open on a thread that has ended.
    pub(super) fn thread(&self, tid: u32) -> Result<Vec<Opened>, Error> {
        let mut all = Vec::new();
        for (index, group) in self.placement.groups.iter().enumerate() {
            if !group.is_on_whole_cpus {
                all.extend(self.without_relaxing(self.group(index, &[tid]), None)?);
            }
        }
        all.extend(self.companions(&[tid])?);
        start_early(&all)?;
        Ok(all)
    }

    fn without_relaxing(
        &self,
        outcome: Result<Vec<Opened>, Failure>,
        companion: Option<&PlacedGroup>,
    ) -> Result<Vec<Opened>, Error> {
        match outcome {
            Ok(opened) => Ok(opened),
            Err(Failure::Fatal(error)) => Err(error),
            Err(Failure::Refused(_, cause)) if cause.refusal() == Refusal::NoSuchThread => {
                Ok(Vec::new())
            }
            Err(Failure::Refused(place, cause)) => {
                let group = companion.unwrap_or_else(|| &self.placement.groups[place.group]);
                let advice = refusal::advice(self.placement, group, place.member, cause.refusal());
                Err(Error::Open {
                    event: group.events[place.member].name.clone(),
                    source: cause,
                    advice,
                })
            }
        }
    }

    fn open(
        &self,
        group: &PlacedGroup,
        index: usize,
        role_of: impl Fn(usize) -> Role,
        threads: &[u32],
    ) -> Result<Vec<Opened>, Failure> {
        let cgroup = group.cgroup.as_deref().map(Cgroup::open).transpose()?;
        let (mut all, mut vanished) = (Vec::new(), None);
        'scopes: for scope in scopes(self.placement, group, cgroup.as_ref(), threads) {
            let mut members: Vec<Opened> = Vec::new();
            for (member, event) in group.events.iter().enumerate() {
                let role = role_of(member);
                let leader = members.first().map(|leader| &leader.counter);
                let attr = self.attr_of(event, role);
                let Attr { kind: EventKind(kind), config, config1, config2, .. } = attr;
                log::trace!(
                    "opening {}: type {kind}, config {config:#x}, config1 {config1:#x}, config2 \
                     {config2:#x}, on {scope:?}",
                    event.name
                );
                let counter = match Counter::open(&attr, scope, leader) {
                    Ok(counter) => counter,
                    Err(cause) => {
                        let is_gone = cause.refusal() == Refusal::NoSuchThread;
                        let failure = Failure::Refused(Place { group: index, member }, cause);
                        if !is_gone {
                            return Err(failure);
                        }
                        vanished = Some(failure);
                        continue 'scopes;
                    }
                };
                let (thread, cpu) = thread_and_cpu(scope);
                let key = if self.placement.per_thread { thread.or(cpu) } else { cpu };
                let opened = Opened {
                    counter,
                    role,
                    thread,
                    cpu,
                    buffer_key: key.unwrap_or(0),
                    is_leader: member == 0,
                    switching: switching(group),
                    is_clock: event.attr.is_clock(),
                    is_trace: event.trace_kind().is_some(),
                    starts_at_exec: group.events[0].attr.flags.contains(AttrFlags::ENABLE_ON_EXEC),
                };
                (self.extras.prepare)(event, &opened)?;
                set_filter(self.placement, event, &opened.counter)?;
                members.push(opened);
            }
            all.extend(members);
        }
        vanished.filter(|_| all.is_empty()).map_or(Ok(all), Err)
    }

    fn attr_of(&self, event: &Event, role: Role) -> Attr {
        let mut attr = event.attr.clone();
        if matches!(role, Role::Planned(_)) {
            attr.flags -= self.extras.delegated;
        }
        attr
    }
}

fn switching(group: &PlacedGroup) -> Switching {
    let leader = &group.events[0].attr;
    // Counts that samples carry would go on growing while only the output is cut.
    let carries_counts = |event: &Event| event.attr.sample_type.contains(SampleType::READ);
    if group.is_always_on {
        Switching::Never
    } else if group.events[0].trace_kind().is_some() {
        // It owns its buffers, and so cannot be parted from them.
        Switching::InKernel
    } else if leader.flags.contains(AttrFlags::INHERIT) && !group.events.iter().any(carries_counts)
    {
        Switching::AtOutput
    } else {
        Switching::InKernel
    }
}

/// Enables the counters that the kernel's switch is not used on later. Nothing comes of them yet.
pub(super) fn start_early(counters: &[Opened]) -> Result<(), Error> {
    let is_due = |opened: &&Opened| {
        opened.is_leader && opened.switching != Switching::InKernel && !opened.starts_at_exec
    };
    let enable = |opened: &Opened| -> io::Result<()> { opened.counter.enable() };
    counters.iter().filter(is_due).try_for_each(enable).map_err(Error::Control)
}

fn scopes<'a>(
    placement: &Placement,
    group: &PlacedGroup,
    cgroup: Option<&'a Cgroup>,
    threads: &[u32],
) -> Vec<Scope<'a>> {
    let cpus = group.cpus.iter();
    if placement.per_thread && !group.has_chosen_cpus() {
        threads.iter().map(|&tid| Scope::Thread { tid, cpu: None }).collect()
    } else if let Some(cgroup) = cgroup {
        cpus.map(|cpu| Scope::Cgroup(cgroup, cpu)).collect()
    } else if placement.watches_cpus() || group.is_on_whole_cpus {
        cpus.map(Scope::Cpu).collect()
    } else {
        let on = |cpu| threads.iter().map(move |&tid| Scope::Thread { tid, cpu: Some(cpu) });
        cpus.flat_map(on).collect()
    }
}

fn thread_and_cpu(scope: Scope<'_>) -> (Option<u32>, Option<u32>) {
    match scope {
        Scope::Thread { tid, cpu } => (Some(tid), cpu),
        Scope::Cpu(cpu) | Scope::Cgroup(_, cpu) => (None, Some(cpu)),
        _ => (None, None),
    }
}

fn set_filter(placement: &Placement, event: &Event, counter: &Counter) -> Result<(), Error> {
    let (Some(filter), Some(tracepoint)) = (&event.filter, &event.tracepoint) else {
        return Ok(());
    };
    let Err(cause) = counter.set_filter(filter) else { return Ok(()) };
    let format = placement.catalogue().tracefs()?.format(tracepoint)?;
    let names =
        |format: Format| format.fields().iter().map(|field| field.name().to_owned()).collect();
    let fields = Format::parse(&tracepoint.system, &format).map(names).unwrap_or_default();
    Err(Error::Filter { event: event.name.clone(), filter: filter.clone(), fields, source: cause })
}
