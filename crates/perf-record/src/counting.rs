//! Counts a plan's events, through `event-targets`.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use event_spec::Event;
use perf_events::{Reading, Workload};

use crate::{Ending, Error, Plan};

/// The open events of [`Plan::counting`]. A program that only counts needs less with
/// [`event_targets::Counting`], which this wraps.
#[derive(Debug)]
pub struct Counting<'a>(event_targets::Counting<'a>);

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
        Ok(Self(event_targets::Counting::open(plan.placed, workload)?))
    }

    /// Starts the events and releases the workload, whose own events start at its `exec`.
    pub fn start(&mut self) -> Result<(), Error> {
        Ok(self.0.start()?)
    }

    /// Counts until the workload ends, the targets end or `stop` is readable; or until `deadline`,
    /// and then gives `None`.
    pub fn wait(
        &mut self,
        stop: Option<BorrowedFd<'_>>,
        deadline: Option<Instant>,
    ) -> Result<Option<Ending>, Error> {
        Ok(self.0.wait(stop, deadline)?.map(Ending::from))
    }

    /// For how long the events have been on.
    pub fn time_enabled(&self) -> Duration {
        self.0.time_enabled()
    }

    /// Every event of the plan, in order.
    pub fn read(&self) -> Result<Vec<Count<'_>>, Error> {
        let counts = self.0.read()?.into_iter();
        Ok(counts
            .map(|count| Count {
                event: count.event,
                cgroup: count.cgroup,
                readings: count.readings,
            })
            .collect())
    }

    #[doc(hidden)]
    pub fn inner(&self) -> &event_targets::Counting<'a> {
        &self.0
    }
}

impl From<event_targets::Ending> for Ending {
    fn from(ending: event_targets::Ending) -> Self {
        match ending {
            event_targets::Ending::WorkloadEnded => Self::WorkloadEnded,
            event_targets::Ending::TargetsEnded => Self::TargetsEnded,
            event_targets::Ending::Stopped => Self::Stopped,
            _ => Self::Commanded,
        }
    }
}
