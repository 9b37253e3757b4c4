//! Opens a plan's events to count them, without samples or buffers.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use event_spec::Event;
use perf_events::{Reading, Workload};
use tracefs::Probes;

use crate::counters::Counters;
use crate::objects::Objects;
use crate::recorder::threads;
use crate::steering::Steering;
use crate::{Ending, Error, Plan, Target, procfs};

/// A counter without a buffer cannot be waited for, so its thread is looked for this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// The open events of [`Plan::counting`].
#[derive(Debug)]
pub struct Counting<'a> {
    plan: Plan,
    counters: Counters,
    unsupported: Vec<(usize, Event)>,
    steering: Steering,
    /// Those that have not been seen to end.
    threads: Vec<u32>,
    /// Dropped after the counters, as the kernel keeps a probe that is in use.
    _probes: Vec<Probes>,
    _objects: Objects,
    workload: Option<&'a mut Workload>,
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
    /// Opens the events, as [`Recorder::open`](crate::Recorder::open) does.
    pub fn open(plan: Plan, workload: Option<&'a mut Workload>) -> Result<Self, Error> {
        let threads = threads(&plan, workload.as_deref())?;
        let steering = Steering::new(&plan.options)?;
        let (mut plan, _objects) = plan.attach_objects(workload.as_deref())?;
        let _probes = plan.add_probes()?;
        let (counters, unsupported) = Counters::open_to_count(&mut plan, &threads)?;
        Ok(Self { plan, counters, unsupported, steering, threads, _probes, _objects, workload })
    }

    /// Starts the events and releases the workload, whose own events start at its `exec`.
    pub fn start(&mut self) -> Result<(), Error> {
        let options = &self.plan.options;
        self.steering.start(options);
        if options.schedule.starts_disabled {
            log::info!("Events disabled");
        } else if options.target != Target::Workload {
            self.counters.set_sampling(true)?;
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
            matches!(self.plan.options.target, Target::Processes(_) | Target::Threads(_));
        let workload = self.workload.as_deref().map(|it| (it.as_fd(), Ending::WorkloadEnded));
        let ends: Vec<_> =
            stop.map(|fd| (fd, Ending::Stopped)).into_iter().chain(workload).collect();
        loop {
            if self.steering.act(&self.counters)? {
                return Ok(Some(Ending::Commanded));
            }
            while attaches && self.threads.pop_if(|&mut tid| procfs::has_ended(tid)).is_some() {}
            if attaches && self.threads.is_empty() {
                return Ok(Some(Ending::TargetsEnded));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let longest = if attaches { LOOK_INTERVAL } else { Duration::from_secs(3600) };
            let states = self
                .steering
                .wait(ends.iter().map(|end| end.0), left.unwrap_or(longest).min(longest))?;
            let ending = ends.iter().zip(states).find(|it| !it.1.is_empty()).map(|(end, _)| end.1);
            if ending.is_some() || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Ok(ending);
            }
        }
    }

    /// For how long the events have been on.
    pub fn time_enabled(&self) -> Duration {
        self.steering.time_enabled()
    }

    /// Every event of the plan, in order.
    pub fn read(&self) -> Result<Vec<Count<'_>>, Error> {
        let groups = self.plan.groups.iter();
        let events =
            groups.flat_map(|it| it.events.iter().map(|event| (event, it.cgroup.as_deref())));
        let mut counts = Vec::new();
        for (position, (event, cgroup)) in events.enumerate() {
            let readings = self.counters.with_cpus(position).map(|(key, it)| Ok((key, it.read()?)));
            let readings = readings.collect::<Result<_, _>>().map_err(Error::Control)?;
            counts.push(Count { event, cgroup, readings });
        }
        for (position, event) in &self.unsupported {
            counts.insert(
                *position.min(&counts.len()),
                Count { event, cgroup: None, readings: Vec::new() },
            );
        }
        Ok(counts)
    }
}
