//! Counts a command or a target once or many times, as a whole or by intervals.

use std::io;
use std::os::fd::BorrowedFd;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use event_targets::{BusyChildren, Counting, Ending, Error, Placement, Target};
use perf_events::Workload;

use crate::{Aggregation, Counts, Meter};

/// How often and for how long to count. The default is once, until the end.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Runs {
    /// How counts are added up.
    pub aggregation: Aggregation,
    /// How many runs to make. With `Some(0)` they go on until they are stopped.
    pub repeat: Option<usize>,
    /// Gives what was counted in each such time, as it ends.
    pub interval: Option<Duration>,
    /// Ends a run after so many intervals.
    pub interval_count: Option<u32>,
    /// Ends a run after this long.
    pub timeout: Option<Duration>,
}

/// Something that the caller may want to show or act on at once.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunEvent<'a> {
    /// A run is about to begin. What the caller does now is not counted.
    Starting,
    /// A run is over.
    Finished,
    /// An interval ended this long after the start, with these counts.
    Interval(Duration, &'a Counts),
    /// Most of the work was done by children that were not counted.
    BusyChildren(BusyChildren),
    /// The caller asked to stop, and the workload is about to be waited for.
    Stopping,
    /// A run's workload ended by itself.
    WorkloadEnded(ExitStatus),
}

/// The outcome of all the runs.
#[derive(Debug)]
#[non_exhaustive]
pub struct Measured {
    /// The counts of each run. One that was stopped is left out, unless it is the only one.
    pub runs: Vec<Counts>,
    /// Why the last run ended.
    pub ending: Ending,
    /// How its workload did.
    pub status: Option<ExitStatus>,
}

impl Runs {
    /// Counts what `next_run` gives for each run, until the last ends or `stop` is readable.
    pub fn measure<E: From<Error> + From<io::Error>>(
        &self,
        mut next_run: impl FnMut() -> Result<(Placement, Option<Workload>), E>,
        stop: Option<BorrowedFd<'_>>,
        mut observe: impl FnMut(RunEvent<'_>) -> Result<(), E>,
    ) -> Result<Measured, E> {
        let mut runs = Vec::new();
        loop {
            let (placement, workload) = next_run()?;
            let (counts, ending, status) = self.run(placement, workload, stop, &mut observe)?;
            let is_whole = ending != Ending::Stopped;
            // A run that was cut short would spoil the mean.
            if is_whole || runs.is_empty() {
                runs.push(counts);
            }
            if !is_whole || runs.len() == self.repeat.unwrap_or(1) {
                return Ok(Measured { runs, ending, status });
            }
        }
    }

    fn run<E: From<Error> + From<io::Error>>(
        &self,
        placement: Placement,
        mut workload: Option<Workload>,
        stop: Option<BorrowedFd<'_>>,
        observe: &mut impl FnMut(RunEvent<'_>) -> Result<(), E>,
    ) -> Result<(Counts, Ending, Option<ExitStatus>), E> {
        let counts_workload = placement.options.target == Target::Workload;
        let options = &placement.options;
        let is_always_on = !options.schedule.starts_disabled && options.control.is_none();
        observe(RunEvent::Starting)?;
        let mut counting = Counting::open(placement, workload.as_mut())?;
        let mut meter = Meter::start(&counting, self.aggregation)?;
        let start = Instant::now();
        counting.start()?;
        let end = self.timeout.map(|timeout| start + timeout);
        let mut intervals = 0;
        let ending = loop {
            intervals += 1;
            let tick = self.interval.map(|interval| start + interval * intervals);
            let ending = counting.wait(stop, tick.into_iter().chain(end).min())?;
            let counts = meter.advance(&counting)?;
            if tick.is_some() {
                observe(RunEvent::Interval(start.elapsed(), &counts))?;
            }
            let is_over = end.is_some_and(|end| end <= Instant::now())
                || self.interval_count == Some(intervals);
            if let Some(ending) = ending.or(is_over.then_some(Ending::Commanded)) {
                break ending;
            }
        };
        if let Some(children) = counting.busy_children() {
            observe(RunEvent::BusyChildren(children))?;
        }
        drop(counting);
        if ending == Ending::Stopped {
            observe(RunEvent::Stopping)?;
        }

        workload.iter().for_each(Workload::terminate);
        let status = workload.as_mut().map(Workload::wait).transpose()?;
        if counts_workload && is_always_on && ending == Ending::WorkloadEnded {
            meter.refine_times();
        }
        let mut counts = meter.total();
        if counts_workload {
            meter.add_workload_time(&mut counts);
        }
        if let Some(status) = status.filter(|_| ending == Ending::WorkloadEnded) {
            observe(RunEvent::WorkloadEnded(status))?;
        }
        observe(RunEvent::Finished)?;
        Ok((counts, ending, status))
    }
}
