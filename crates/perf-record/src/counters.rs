//! The open events of a recording, and their ring buffers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use event_spec::Event;
use perf_events::{Cgroup, Counter, OpenError, Refusal, Ring, Scope};
use perfdata_format::AttrFlags;
use rustix::event::PollFlags;
use rustix::process::{Resource, Rlimit};
use tracepoint_format::Format;

use crate::plan::PlannedGroup;
use crate::refusal::{self, Place};
use crate::sample_filter::SampleFilters;
use crate::{Error, Plan};

/// Room for a sample, besides its copy of the stack.
const SAMPLE_ROOM: usize = 4 << 10;

/// A child that is being forked misses a switch of its inherited events, and may hand the old state
/// back to its parent, as the kernel swaps the events of the two instead of rescheduling them. So
/// a switch is made again after each of these pauses, by when the child can be reached.
const PAUSES_FOR_FORKS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(4)];

#[derive(Debug)]
pub(crate) struct Counters {
    all: Vec<Opened>,
    buffers: Vec<Buffer>,
    _uprobe_holds: Vec<Counter>,
}

#[derive(Debug)]
struct Opened {
    counter: Counter,
    /// Its position among the plan's events.
    event: usize,
    is_leader: bool,
    is_tracker: bool,
    is_inherited: bool,
    /// The CPU or thread whose buffer it writes to.
    buffer_key: u32,
}

#[derive(Debug)]
struct Buffer {
    ring: Ring,
    /// The counters that write to it and whose threads may still be alive.
    writers: Vec<usize>,
}

type Switch = fn(&Counter) -> io::Result<()>;

enum Failure {
    Refused(Place, OpenError),
    Fatal(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}

impl Counters {
    /// Opens the plan on `threads`, or on whole CPUs, and leaves it as it was opened.
    pub(crate) fn open(
        plan: &mut Plan,
        threads: &[u32],
        filters: &SampleFilters,
    ) -> Result<Self, Error> {
        raise_descriptor_limit();
        let _uprobe_holds = crate::uprobes::hold(plan, threads);
        let asked: Vec<String> = plan.events().map(|event| event.name.clone()).collect();
        let (mut all, mut notes) = (Vec::new(), Vec::new());
        let (mut group, mut first_event) = (0, 0);
        while group < plan.groups.len() {
            match open_group(plan, group, first_event, threads, filters) {
                Ok(opened) => {
                    all.extend(opened);
                    first_event += plan.groups[group].events.len();
                    group += 1;
                }
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Refused(place, cause)) => {
                    let event = asked[first_event + place.member].clone();
                    log::debug!("the kernel refused {event}: {cause}");
                    if !refusal::relax(plan, place, cause.refusal(), &mut notes) {
                        let advice = refusal::advice(plan, place, cause.refusal());
                        return Err(Error::Open { event, cause, advice });
                    }
                }
            }
        }
        let mut buffers = map_buffers(plan, &all, &mut notes)?;
        // These belong to no thread, and so would keep the recording from ending with its targets.
        let is_output: Vec<_> = plan.events().map(Event::is_bpf_output).collect();
        buffers
            .iter_mut()
            .for_each(|it| it.writers.retain(|&writer| !is_output[all[writer].event]));
        notes.sort();
        notes.dedup();
        if !notes.is_empty() {
            log::warn!("{}", notes.join("; "));
        }
        Ok(Self { all, buffers, _uprobe_holds })
    }

    /// Opens the plan without buffers. An event that the machine lacks is taken out of the plan,
    /// and given back with its position.
    pub(crate) fn open_to_count(
        plan: &mut Plan,
        threads: &[u32],
    ) -> Result<(Self, Vec<(usize, Event)>), Error> {
        raise_descriptor_limit();
        let _uprobe_holds = crate::uprobes::hold(plan, threads);
        let filters = SampleFilters::load(plan)?;
        let (mut all, mut unsupported) = (Vec::new(), Vec::new());
        let (mut group, mut first_event) = (0, 0);
        while group < plan.groups.len() {
            match open_group(plan, group, first_event, threads, &filters) {
                Ok(opened) => {
                    all.extend(opened);
                    first_event += plan.groups[group].events.len();
                    group += 1;
                }
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Refused(place, cause)) => {
                    let position = first_event + place.member + unsupported.len();
                    let removed = refusal::relax_or_remove(plan, place, cause)?;
                    unsupported.extend(removed.map(|event| (position, event)));
                }
            }
        }
        Ok((Self { all, buffers: Vec::new(), _uprobe_holds }, unsupported))
    }

    /// Opens one event that is no part of the plan, with buffers of its own.
    pub(crate) fn open_apart(
        plan: &Plan,
        group: &PlannedGroup,
        threads: &[u32],
        pages: usize,
    ) -> io::Result<Self> {
        let mut all = Vec::new();
        for (scope, buffer_key) in scopes(plan, group, None, threads) {
            match Counter::open(&group.events[0].attr, scope, None) {
                Ok(counter) => all.push(Opened {
                    counter,
                    event: 0,
                    is_leader: true,
                    is_tracker: true,
                    is_inherited: group.events[0].attr.flags.contains(AttrFlags::INHERIT),
                    buffer_key,
                }),
                Err(cause) if cause.refusal() == Refusal::NoSuchThread => {}
                Err(cause) => return Err(io::Error::other(cause)),
            }
        }
        let buffers = map_rings(&all, pages)?;
        share_buffers(&all, &buffers)?;
        Ok(Self { all, buffers, _uprobe_holds: Vec::new() })
    }

    fn of_event(&self, event: usize) -> impl Iterator<Item = &Counter> {
        self.all.iter().filter(move |it| it.event == event).map(|it| &it.counter)
    }

    /// An event's counters, each with its CPU or, where each thread has its own, its thread.
    pub(crate) fn with_cpus(&self, event: usize) -> impl Iterator<Item = (u32, &Counter)> {
        self.all.iter().filter(move |it| it.event == event).map(|it| (it.buffer_key, &it.counter))
    }

    pub(crate) fn ids(&self, event: usize) -> Vec<u64> {
        self.of_event(event).map(Counter::id).collect()
    }

    /// The event, ID and count of each counter that has lost records.
    pub(crate) fn losses(&self) -> impl Iterator<Item = (usize, u64, u64)> {
        let lost = |it: &Opened| Some((it.event, it.counter.id(), it.counter.read().ok()?.lost?));
        self.all.iter().filter_map(lost).filter(|&(.., count)| count > 0)
    }

    pub(crate) fn may_have_overflowed(&self) -> bool {
        self.buffers.iter().any(|buffer| buffer.ring.may_have_overflowed())
    }

    pub(crate) fn enable_tracker(&self) -> Result<(), Error> {
        self.switch(true, Counter::enable)
    }

    pub(crate) fn set_sampling(&self, enabled: bool) -> Result<(), Error> {
        self.switch(false, if enabled { Counter::enable } else { Counter::disable })
    }

    /// Disables sampling for good, when a child that is missed no longer matters.
    pub(crate) fn stop_sampling(&self) -> Result<(), Error> {
        self.switch_once(false, Counter::disable)
    }

    fn switch(&self, tracker: bool, action: Switch) -> Result<(), Error> {
        self.switch_once(tracker, action)?;
        if self.all.iter().any(|it| it.is_inherited && it.is_tracker == tracker) {
            for pause in PAUSES_FOR_FORKS {
                std::thread::sleep(pause);
                self.switch_once(tracker, action)?;
            }
        }
        Ok(())
    }

    fn switch_once(&self, tracker: bool, action: Switch) -> Result<(), Error> {
        let mut leaders = self.all.iter().filter(|it| it.is_leader && it.is_tracker == tracker);
        leaders.try_for_each(|it| action(&it.counter)).map_err(Error::Control)
    }

    pub(crate) fn rings(&mut self) -> impl Iterator<Item = &mut Ring> {
        self.buffers.iter_mut().map(|buffer| &mut buffer.ring)
    }

    /// A descriptor to wait on for each buffer that can still fill. A buffer wakes all of its
    /// writers, so one is enough, however many threads there are.
    pub(crate) fn sentinels(&self) -> impl Iterator<Item = (usize, BorrowedFd<'_>)> {
        let sentinel = |buffer: &Buffer| Some(self.all[*buffer.writers.last()?].counter.as_fd());
        self.buffers.iter().enumerate().filter_map(move |(index, it)| Some((index, sentinel(it)?)))
    }

    /// Replaces each sentinel whose thread and its descendants have ended, as `poll` tells.
    pub(crate) fn retire_ended(&mut self, buffers: &[usize], states: &[PollFlags]) {
        for (&buffer, state) in buffers.iter().zip(states) {
            if state.intersects(PollFlags::HUP | PollFlags::ERR) {
                self.buffers[buffer].writers.pop();
            }
        }
    }
}

/// A workload has been forked by now, so it keeps its own limit.
fn raise_descriptor_limit() {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).ok();
}

fn open_group(
    plan: &Plan,
    index: usize,
    first_event: usize,
    threads: &[u32],
    filters: &SampleFilters,
) -> Result<Vec<Opened>, Failure> {
    let group = &plan.groups[index];
    let cgroup = group.cgroup.as_deref().map(Cgroup::open).transpose()?;
    let (mut all, mut vanished) = (Vec::new(), None);
    'scopes: for (scope, buffer_key) in scopes(plan, group, cgroup.as_ref(), threads) {
        let mut opened: Vec<Opened> = Vec::new();
        for (member, event) in group.events.iter().enumerate() {
            let counter =
                match Counter::open(&event.attr, scope, opened.first().map(|it| &it.counter)) {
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
            filters.attach(first_event + member, event, &counter)?;
            set_filter(plan, event, &counter)?;
            opened.push(Opened {
                counter,
                event: first_event + member,
                is_leader: member == 0,
                is_tracker: group.is_tracker,
                is_inherited: event.attr.flags.contains(AttrFlags::INHERIT),
                buffer_key,
            });
        }
        all.extend(opened);
    }
    vanished.filter(|_| all.is_empty()).map_or(Ok(all), Err)
}

/// Where a group is opened, each with the key of the buffer that it writes to there.
fn scopes<'a>(
    plan: &Plan,
    group: &PlannedGroup,
    cgroup: Option<&'a Cgroup>,
    threads: &[u32],
) -> Vec<(Scope<'a>, u32)> {
    let cpus = group.cpus.iter();
    if plan.options.per_thread {
        threads.iter().map(|&tid| (Scope::Thread { tid, cpu: None }, tid)).collect()
    } else if let Some(cgroup) = cgroup {
        cpus.map(|cpu| (Scope::Cgroup(cgroup, cpu), cpu)).collect()
    } else if plan.watches_cpus() || group.is_bpf_output() {
        cpus.map(|cpu| (Scope::Cpu(cpu), cpu)).collect()
    } else {
        let on = |cpu| threads.iter().map(move |&tid| (Scope::Thread { tid, cpu: Some(cpu) }, cpu));
        cpus.flat_map(on).collect()
    }
}

fn set_filter(plan: &Plan, event: &Event, counter: &Counter) -> Result<(), Error> {
    let (Some(filter), Some(tracepoint)) = (&event.filter, &event.tracepoint) else {
        return Ok(());
    };
    let Err(cause) = counter.set_filter(filter) else { return Ok(()) };
    let format = plan.catalogue().tracefs()?.format(tracepoint)?;
    let names = |format: Format| format.fields().iter().map(|it| it.name().to_owned()).collect();
    let fields = Format::parse(&tracepoint.system, &format).map(names).unwrap_or_default();
    Err(Error::Filter { event: event.name.clone(), filter: filter.clone(), fields, cause })
}

/// Halves a size that we chose ourselves until it fits the user's allowance.
fn map_buffers(
    plan: &mut Plan,
    all: &[Opened],
    notes: &mut Vec<String>,
) -> Result<Vec<Buffer>, Error> {
    let wanted = plan.buffer_pages;
    let copy = plan.events().map(|event| event.attr.sample_stack_user).max().unwrap_or(0);
    let fewest = (SAMPLE_ROOM + copy as usize).div_ceil(plan.host.page_size);
    let buffers = loop {
        let pages = plan.buffer_pages;
        match map_rings(all, pages) {
            Ok(buffers) => break buffers,
            Err(_) if plan.options.buffer_size.is_none() && pages / 2 >= fewest => {
                plan.buffer_pages /= 2
            }
            Err(cause) => return Err(Error::Buffer { pages, cause }),
        }
    };
    if plan.buffer_pages < wanted {
        notes.push(format!("locked memory is short, so buffers have {} pages", plan.buffer_pages));
    }
    share_buffers(all, &buffers).map_err(Error::Control)?;
    Ok(buffers)
}

fn share_buffers(all: &[Opened], buffers: &[Buffer]) -> io::Result<()> {
    for buffer in buffers {
        let owner = &all[buffer.writers[0]].counter;
        for &writer in &buffer.writers[1..] {
            all[writer].counter.redirect_to(owner)?;
        }
    }
    Ok(())
}

fn map_rings(all: &[Opened], pages: usize) -> io::Result<Vec<Buffer>> {
    let mut buffers = BTreeMap::new();
    for (index, opened) in all.iter().enumerate() {
        let buffer = match buffers.entry(opened.buffer_key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry
                .insert(Buffer { ring: Ring::map(&opened.counter, pages)?, writers: Vec::new() }),
        };
        buffer.writers.push(index);
    }
    Ok(buffers.into_values().collect())
}
