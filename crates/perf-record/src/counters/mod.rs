//! The open events of a recording or a count.

mod attach;
mod opening;
mod witness;

use event_spec::Event;
use perf_events::{Counter, OpenError, Workload};
use rustix::process::{Resource, Rlimit};

use self::attach::Family;
use self::opening::{Failure, Opener};
pub(crate) use self::opening::{Opened, Prepare, Role, Switching};
use crate::refusal::{self, Place};
use crate::{Error, Plan, Target, procfs, uprobes};

#[derive(Debug)]
pub(crate) struct Counters {
    pub(crate) all: Vec<Opened>,
    _uprobe_holds: Vec<Counter>,
}

impl Counters {
    /// Opens the plan on its targets, and leaves it as it was opened. What the user should hear of
    /// is added to `notes`.
    pub(crate) fn open(
        plan: &mut Plan,
        workload: Option<&Workload>,
        prepare: Prepare<'_>,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let asked: Vec<String> = plan.events().map(|event| event.name.clone()).collect();
        Self::open_relaxing(plan, workload, prepare, |plan, place, cause| {
            let event = asked[place.position(plan)].clone();
            log::debug!("the kernel refused {event}: {cause}");
            if refusal::relax(plan, place, cause.refusal(), notes) {
                return Ok(());
            }
            let advice =
                refusal::advice(plan, &plan.groups[place.group], place.member, cause.refusal());
            Err(Error::Open { event, cause, advice })
        })
    }

    /// The same for counting. An event that the machine lacks is taken out of the plan, and given
    /// back with its position.
    pub(crate) fn open_to_count(
        plan: &mut Plan,
        workload: Option<&Workload>,
    ) -> Result<(Self, Vec<(usize, Event)>), Error> {
        let mut unsupported = Vec::new();
        let counters =
            Self::open_relaxing(plan, workload, &|_, _| Ok(()), |plan, place, cause| {
                let position = place.position(plan) + unsupported.len();
                let removed = refusal::relax_or_remove(plan, place, cause)?;
                unsupported.extend(removed.map(|event| (position, event)));
                Ok(())
            })?;
        Ok((counters, unsupported))
    }

    /// `relax` changes the plan after a refusal, or gives up.
    fn open_relaxing(
        plan: &mut Plan,
        workload: Option<&Workload>,
        prepare: Prepare<'_>,
        mut relax: impl FnMut(&mut Plan, Place, OpenError) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        raise_descriptor_limit();
        let family = Family::before_attaching(plan);
        let threads = target_threads(plan, workload)?;
        let mut holds = uprobes::hold(plan, &threads);
        let (mut all, mut group) = (Vec::new(), 0);
        while group < plan.groups.len() {
            match (Opener { plan, prepare }).group(group, &threads) {
                Ok(opened) => {
                    all.extend(opened);
                    group += 1;
                }
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Refused(place, cause)) => relax(plan, place, cause)?,
            }
        }
        let opener = Opener { plan, prepare };
        all.extend(opener.companions(&threads)?);
        opening::start_early(&all)?;
        if let Some(family) = family.filter(|family| family.has_grown(&threads)) {
            all = family.attach_again(&opener, all, &mut holds)?;
        }
        Ok(Self { all, _uprobe_holds: holds })
    }

    /// The counters of the event at a position in the plan.
    pub(crate) fn of_event(&self, event: usize) -> impl Iterator<Item = &Opened> {
        self.all.iter().filter(move |opened| opened.role == Role::Planned(event))
    }

    pub(crate) fn ids(&self, event: usize) -> Vec<u64> {
        self.of_event(event).map(|opened| opened.counter.id()).collect()
    }

    /// Turns the counters on or off that the kernel's own switch is good for.
    pub(crate) fn switch_in_kernel(&self, enables: bool) -> Result<(), Error> {
        self.switch(|switching| switching == Switching::InKernel, enables)
    }

    /// Ends the sampling for good, when a child that is missed no longer matters.
    pub(crate) fn stop(&self) -> Result<(), Error> {
        self.switch(|switching| switching != Switching::Never, false)
    }

    fn switch(&self, is_chosen: impl Fn(Switching) -> bool, enables: bool) -> Result<(), Error> {
        let is_due = |opened: &&Opened| opened.is_leader && is_chosen(opened.switching);
        let mut leaders: Vec<_> = self.all.iter().filter(is_due).collect();
        // Wake-ups come last in a plan, and must be on for as long as switches are.
        if enables {
            leaders.reverse();
        }
        let action = if enables { Counter::enable } else { Counter::disable };
        leaders.iter().try_for_each(|opened| action(&opened.counter)).map_err(Error::Control)
    }
}

/// The threads to open events on, in order; none for whole CPUs.
pub(crate) fn target_threads(plan: &Plan, workload: Option<&Workload>) -> Result<Vec<u32>, Error> {
    let mut threads = Vec::new();
    match &plan.options.target {
        Target::System if plan.host.may_watch_cpus() => return Ok(threads),
        Target::System => return Err(Error::CpusForbidden { paranoid: plan.host.paranoid }),
        Target::Workload => threads.extend(workload.map(Workload::pid)),
        target @ (Target::Processes(ids) | Target::Threads(ids)) => {
            for &id in ids {
                match (procfs::threads(id), target) {
                    (found, _) if found.is_empty() => return Err(Error::NoSuchTask(id)),
                    (found, Target::Processes(_)) => threads.extend(found),
                    _ => threads.push(id),
                }
            }
        }
    }
    threads.sort_unstable();
    threads.dedup();
    if threads.is_empty() {
        return Err(Error::options("there is nothing to record; give a workload or a process"));
    }
    Ok(threads)
}

/// A workload has been forked by now, so it keeps its own limit.
fn raise_descriptor_limit() {
    let limit = rustix::process::getrlimit(Resource::Nofile);
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).ok();
}
