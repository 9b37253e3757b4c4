//! The open events of a recording or a count.

mod attach;
mod opening;
mod witness;

use event_spec::Event;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use perf_events::{Counter, OpenError, Workload};

use self::attach::Family;
pub use self::opening::{Extras, Opened, Role, Switching};
use self::opening::{Failure, Opener};
use crate::refusal::{self, Place};
use crate::{Error, InvalidOption, Placement, Target, procfs, uprobes};

#[derive(Debug)]
#[doc(hidden)]
pub struct Counters {
    pub all: Vec<Opened>,
    _uprobe_holds: Vec<Counter>,
}

/// An event that the machine lacks.
#[derive(Debug)]
pub(crate) struct Unsupported {
    pub(crate) event: Event,
    pub(crate) cgroup: Option<String>,
}

#[doc(hidden)]
impl Counters {
    /// Opens the plan on its targets, and leaves it as it was opened. What the user should hear of
    /// is added to `notes`.
    pub fn open(
        placement: &mut Placement,
        workload: Option<&Workload>,
        extras: &Extras<'_>,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let asked: Vec<String> = placement.events().map(|event| event.name.clone()).collect();
        Self::open_relaxing(placement, workload, extras, |placement, place, cause| {
            let event = asked[place.position(placement)].clone();
            log::debug!("the kernel refused {event}: {cause}");
            if refusal::relax(placement, place, cause.refusal(), notes) {
                return Ok(());
            }
            let advice = refusal::advice(
                placement,
                &placement.groups[place.group],
                place.member,
                cause.refusal(),
            );
            Err(Error::Open { event, source: cause, advice })
        })
    }

    /// The same for counting. An event that the machine lacks is taken out of the plan, and given
    /// back.
    pub(crate) fn open_to_count(
        placement: &mut Placement,
        workload: Option<&Workload>,
        extras: &Extras<'_>,
    ) -> Result<(Self, Vec<Unsupported>), Error> {
        let mut unsupported = Vec::new();
        let counters =
            Self::open_relaxing(placement, workload, extras, |placement, place, cause| {
                let cgroup = placement.groups[place.group].cgroup.clone();
                let removed = refusal::relax_or_remove(placement, place, cause)?;
                unsupported.extend(removed.map(|event| Unsupported { event, cgroup }));
                Ok(())
            })?;
        Ok((counters, unsupported))
    }

    /// `relax` changes the plan after a refusal, or gives up.
    fn open_relaxing(
        placement: &mut Placement,
        workload: Option<&Workload>,
        extras: &Extras<'_>,
        mut relax: impl FnMut(&mut Placement, Place, OpenError) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        raise_descriptor_limit();
        let family = Family::before_attaching(placement);
        let threads = target_threads(placement, workload)?;
        let mut holds = uprobes::hold(placement, &threads);
        let (mut all, mut group) = (Vec::new(), 0);
        while group < placement.groups.len() {
            match (Opener { placement, extras }).group(group, &threads) {
                Ok(opened) => {
                    all.extend(opened);
                    group += 1;
                }
                Err(Failure::Fatal(error)) => return Err(error),
                Err(Failure::Refused(place, cause)) => relax(placement, place, cause)?,
            }
        }
        let opener = Opener { placement, extras };
        all.extend(opener.companions(&threads)?);
        opening::start_early(&all)?;
        if let Some(family) = family.filter(|family| family.has_grown(&threads)) {
            all = family.attach_again(&opener, all, &mut holds)?;
        }
        Ok(Self { all, _uprobe_holds: holds })
    }

    /// The counters of the event at a position in the plan.
    pub fn of_event(&self, event: usize) -> impl Iterator<Item = &Opened> {
        self.all.iter().filter(move |opened| opened.role == Role::Planned(event))
    }

    pub fn ids(&self, event: usize) -> Vec<u64> {
        self.of_event(event).map(|opened| opened.counter.id()).collect()
    }

    /// Turns the counters on or off that the kernel's own switch is good for.
    pub fn switch_in_kernel(&self, enables: bool) -> Result<(), Error> {
        self.switch(|switching| switching == Switching::InKernel, enables)
    }

    /// Ends the sampling for good, when a child that is missed no longer matters.
    pub fn stop(&self) -> Result<(), Error> {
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
pub fn target_threads(
    placement: &Placement,
    workload: Option<&Workload>,
) -> Result<Vec<u32>, Error> {
    let mut threads = Vec::new();
    match &placement.options.target {
        Target::System if placement.host.may_watch_cpus() => return Ok(threads),
        Target::System => return Err(Error::CpusForbidden { paranoid: placement.host.paranoid }),
        Target::Workload => threads.extend(workload.map(Workload::pid)),
        target @ (Target::Processes(ids) | Target::Threads(ids)) => {
            for &id in ids {
                match (procfs::threads(id), target) {
                    (found, _) if found.is_empty() && placement.options.skips_ended_targets => {}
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
        return Err(InvalidOption::NoTarget.into());
    }
    Ok(threads)
}

/// A workload has been forked by now, so it keeps its own limit.
fn raise_descriptor_limit() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        setrlimit(Resource::RLIMIT_NOFILE, hard, hard).ok();
    }
}
