//! Opens events to count them, without samples or buffers.

use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use event_spec::{Event, Time};
use perf_events::{Reading, Workload};
use perfdata_format::{AttrFlags, EventKind};
use tracefs::Probes;

use crate::counters::{Counters, Extras, Opened, Role, Switching, Unsupported, target_threads};
use crate::idle_parent::ProcessTree;
use crate::objects::Objects;
use crate::placement::PlacedGroup;
use crate::polling::Readiness;
use crate::switchboard::{Action, Switchboard};
use crate::times::TimeCounter;
use crate::window::Window;
use crate::{BusyChildren, Error, Placement, Target, procfs};

/// A counter without a buffer cannot be waited for, so its thread is looked for this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// The open events of [`Placement::for_counting`].
#[derive(Debug)]
pub struct Counting<'a> {
    placement: Placement,
    counters: Counters,
    /// One for each counter.
    windows: Vec<Window>,
    /// For each of [`Placement::times`].
    times: Vec<Vec<TimeCounter>>,
    unsupported: Vec<Unsupported>,
    switchboard: Switchboard,
    process_tree: ProcessTree,
    /// Those that have not been seen to end.
    threads: Vec<u32>,
    /// Dropped after the counters, as the kernel keeps a probe that is in use.
    _probes: Vec<Probes>,
    _objects: Objects,
    workload: Option<&'a mut Workload>,
}

/// Why counting ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The workload ended.
    WorkloadEnded,
    /// Every counted thread ended.
    TargetsEnded,
    /// The caller asked.
    Stopped,
    /// Another program asked, through [`Options::control`](crate::Options).
    Commanded,
}

/// The present values of one event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Count<'c> {
    /// The event.
    pub event: &'c Event,
    /// The control group that it is confined to.
    pub cgroup: Option<&'c str>,
    /// By thread, or else by CPU if CPUs were chosen or the target is the system. There are none
    /// for an event that the machine lacks.
    pub readings: Vec<(u32, Reading)>,
}

impl<'a> Counting<'a> {
    /// Opens the events. One that the machine lacks is left out, and has no readings.
    ///
    /// Probes that are for this run alone are added now, and removed with the result, so catch
    /// signals first. This raises the process's soft limit on file descriptors.
    pub fn open(
        mut placement: Placement,
        workload: Option<&'a mut Workload>,
    ) -> Result<Self, Error> {
        target_threads(&placement, workload.as_deref())?;
        let switchboard = Switchboard::new(&placement.options)?;
        let mut _objects = Objects::default();
        if !placement.written.objects().is_empty() {
            let Placement { mut written, options, host, .. } = placement;
            _objects = Objects::attach(&mut written, &options, workload.as_deref(), false)?;
            placement = Placement::for_counting(written, options, host)?;
        }
        let _probes = placement.add_probes()?;
        let extras = Extras {
            delegated: AttrFlags::empty(),
            companions: &presences,
            prepare: &|_, _| Ok(()),
        };
        let (counters, unsupported) =
            Counters::open_to_count(&mut placement, workload.as_deref(), &extras)?;
        let threads = target_threads(&placement, workload.as_deref()).unwrap_or_default();
        let windows = vec![Window::default(); counters.all.len()];
        let pid = workload.as_deref().map(Workload::pid);
        let counters_of = |(event, cgroup): (&Event, Option<&str>)| {
            // /proc knows the CPU time of no control group.
            let time = event.time.filter(|&time| time == Time::Elapsed || cgroup.is_none());
            time.map(|time| TimeCounter::all(time, &placement, pid)).unwrap_or_default()
        };
        Ok(Self {
            times: placement.times().map(counters_of).collect(),
            process_tree: ProcessTree::of(&placement.options.target),
            placement,
            counters,
            windows,
            unsupported,
            switchboard,
            threads,
            _probes,
            _objects,
            workload,
        })
    }

    /// Starts the events and releases the workload, whose own events start at its `exec`.
    pub fn start(&mut self) -> Result<(), Error> {
        let options = &self.placement.options;
        self.switchboard.start(options);
        if options.schedule.starts_disabled {
            log::info!("Events disabled");
        } else if options.target == Target::Workload {
            switch_windows(&self.counters, &mut self.windows, &mut self.times, true)?;
        } else {
            switch(&self.counters, &mut self.windows, &mut self.times, true)?;
        }
        Ok(self.workload.as_mut().map_or(Ok(()), |workload| workload.release())?)
    }

    /// Counts until the workload ends, the targets end or `stop` is readable; or until `deadline`,
    /// and then gives `None`.
    pub fn wait(
        &mut self,
        stop: Option<BorrowedFd<'_>>,
        deadline: Option<Instant>,
    ) -> Result<Option<Ending>, Error> {
        let attaches =
            matches!(self.placement.options.target, Target::Processes(_) | Target::Threads(_));
        let workload =
            self.workload.as_deref().map(|workload| (workload.as_fd(), Ending::WorkloadEnded));
        let ends: Vec<_> =
            stop.map(|fd| (fd, Ending::Stopped)).into_iter().chain(workload).collect();
        loop {
            let perform = |action| match action {
                Action::Switch { enables } => {
                    switch(&self.counters, &mut self.windows, &mut self.times, enables)
                }
                Action::Snapshot => {
                    log::warn!("`snapshot` is for a recording of a hardware trace");
                    Ok(())
                }
            };
            if self.switchboard.act(perform)? {
                return Ok(Some(Ending::Commanded));
            }
            while attaches && self.threads.pop_if(|&mut tid| procfs::has_ended(tid)).is_some() {}
            if attaches && self.threads.is_empty() {
                // A process may outlive all the threads that it had at first.
                self.threads = target_threads(&self.placement, None).unwrap_or_default();
                self.threads.retain(|&tid| !procfs::has_ended(tid));
            }
            if attaches && self.threads.is_empty() {
                return Ok(Some(Ending::TargetsEnded));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let longest = if attaches { LOOK_INTERVAL } else { Duration::from_secs(3600) };
            let states = self
                .switchboard
                .wait(ends.iter().map(|&(fd, _)| fd), left.unwrap_or(longest).min(longest))?;
            let ready = ends.iter().zip(states).find(|&(_, state)| state != Readiness::Idle);
            let ending = ready.map(|(&(_, ending), _)| ending);
            if ending.is_some() || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(ending);
            }
        }
    }

    /// The targets' earlier children, which are not counted, if they have done most of the work.
    pub fn busy_children(&self) -> Option<BusyChildren> {
        self.process_tree.busy_children()
    }

    /// For how long the events have been on.
    pub fn time_enabled(&self) -> Duration {
        self.switchboard.time_enabled()
    }

    /// Every event of the plan, in order.
    pub fn read(&self) -> Result<Vec<Count<'_>>, Error> {
        let mut counts = Vec::new();
        for (index, group) in self.placement.groups.iter().enumerate() {
            let presence = self.presence(index)?;
            for event in &group.events {
                let readings = self.readings(counts.len(), group, &presence)?;
                counts.push(Count { event, cgroup: group.cgroup.as_deref(), readings });
            }
        }
        for ((event, cgroup), times) in self.placement.times().zip(&self.times) {
            counts.push(Count {
                event,
                cgroup,
                readings: times.iter().map(TimeCounter::read).collect(),
            });
        }
        for Unsupported { event, cgroup } in &self.unsupported {
            counts.push(Count { event, cgroup: cgroup.as_deref(), readings: Vec::new() });
        }
        counts.sort_by_key(|count| count.event.origin.position);
        Ok(counts)
    }

    /// As it was opened.
    #[doc(hidden)]
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    fn readings(
        &self,
        event: usize,
        group: &PlacedGroup,
        presence: &Presence,
    ) -> Result<Vec<(u32, Reading)>, Error> {
        let mut readings = Vec::new();
        for (opened, mut reading) in self.read_all(Role::Planned(event))? {
            if is_confined(&self.placement, group) {
                let on_cpu = presence.get(&(opened.thread, opened.cpu)).copied().flatten();
                reading.time_enabled = reading.time_running.max(on_cpu);
            }
            readings.push((opened.buffer_key, reading));
        }
        Ok(readings)
    }

    fn presence(&self, group: usize) -> Result<Presence, Error> {
        let readings = self.read_all(Role::Companion(group))?.into_iter();
        let time = |(opened, reading): (&Opened, Reading)| {
            ((opened.thread, opened.cpu), reading.time_running)
        };
        Ok(readings.map(time).collect())
    }

    fn read_all(&self, role: Role) -> Result<Vec<(&Opened, Reading)>, Error> {
        let mut readings = Vec::new();
        for (opened, window) in self.counters.all.iter().zip(&self.windows) {
            if opened.role == role {
                let reading = opened.counter.read().map_err(Error::Control)?;
                let is_windowed = opened.switching == Switching::AtOutput;
                readings.push((opened, if is_windowed { window.apply(reading) } else { reading }));
            }
        }
        Ok(readings)
    }
}

/// By thread and CPU, the nanoseconds that the one spent on the other.
type Presence = HashMap<(Option<u32>, Option<u32>), Option<u64>>;

/// Whether a group follows threads on only some CPUs. The kernel then has it enabled but not running
/// while a thread is elsewhere, just as if it were waiting for its turn.
fn is_confined(placement: &Placement, group: &PlacedGroup) -> bool {
    !placement.watches_cpus() && (placement.options.cpus.is_some() || group.has_chosen_cpus())
}

/// For each confined group that may have to share hardware counters, an event that runs whenever
/// the group could.
fn presences(placement: &Placement) -> Vec<(usize, PlacedGroup)> {
    let always_runs = [EventKind::SOFTWARE, EventKind::TRACEPOINT, EventKind::BREAKPOINT];
    let mut companions = Vec::new();
    for (index, group) in placement.groups.iter().enumerate() {
        let takes_turns = group.events.iter().any(|event| !always_runs.contains(&event.attr.kind));
        if takes_turns && is_confined(placement, group) {
            let (mut event, leader) = (Event::dummy(), &group.events[0]);
            let shared = AttrFlags::INHERIT | AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC;
            event.attr.flags |= leader.attr.flags & shared;
            event.attr.read_format = leader.attr.read_format;
            event.overrides.cpus = group.has_chosen_cpus().then(|| group.cpus.clone());
            companions
                .push((index, PlacedGroup { name: None, events: vec![event], ..group.clone() }));
        }
    }
    companions
}

fn switch(
    counters: &Counters,
    windows: &mut [Window],
    times: &mut [Vec<TimeCounter>],
    enables: bool,
) -> Result<(), Error> {
    switch_windows(counters, windows, times, enables)?;
    counters.switch_in_kernel(enables)
}

fn switch_windows(
    counters: &Counters,
    windows: &mut [Window],
    times: &mut [Vec<TimeCounter>],
    enables: bool,
) -> Result<(), Error> {
    times.iter_mut().flatten().for_each(|time| time.switch(enables));
    for (opened, window) in counters.all.iter().zip(windows) {
        if opened.switching == Switching::AtOutput {
            window.switch(enables, || opened.counter.read()).map_err(Error::Control)?;
        }
    }
    Ok(())
}
