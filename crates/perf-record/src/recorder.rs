//! Runs a recording: starts the workload, and drains the buffers until the end.

mod live;
mod sink;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use perf_events::Workload;
use tracefs::Probes;

pub use self::live::{LiveRecorder, LiveRecords};
use self::sink::Sink;
use crate::counters::Counters;
use crate::mapped_files::{Copier, MappedFiles, Watcher};
use crate::objects::Objects;
use crate::output::{Link, Output};
use crate::sample_filter::SampleFilters;
use crate::steering::Steering;
use crate::unwinding::{ROUND_INTERVAL, StoredEvents, USUAL_DELAY, Unwinding};
use crate::{Destination, Error, Plan, Target, existing, header, off_cpu, procfs};

/// The longest that records wait in a buffer, which bounds what a killed recorder loses.
const DRAIN_INTERVAL: Duration = Duration::from_millis(200);

/// Open events that have not started yet.
#[derive(Debug)]
pub struct Recorder<'a> {
    plan: Plan,
    counters: Counters,
    watcher: Option<Watcher>,
    copier: Option<Copier>,
    filters: SampleFilters,
    steering: Steering,
    link: Link,
    switch_requests: Option<BorrowedFd<'a>>,
    /// Dropped after the counters, as the kernel keeps a probe that is in use.
    _probes: Vec<Probes>,
    _objects: Objects,
    workload: Option<&'a mut Workload>,
}

/// Why a recording ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The workload ended.
    WorkloadEnded,
    /// Every recorded thread ended.
    TargetsEnded,
    /// The caller asked.
    Stopped,
    /// Another program asked, through [`Options::control`](crate::Options).
    Commanded,
    /// It reached [`OutputOptions::max_size`](crate::OutputOptions).
    SizeReached,
}

/// How a recording went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Why it ended.
    pub ending: Ending,
    /// The samples in it.
    pub samples: u64,
    /// The records that found their buffer full.
    pub lost: u64,
    /// How often the kernel paused an event for sampling too fast.
    pub throttles: u64,
    /// How often there was something to write.
    pub rounds: u64,
    /// Bytes of the kernel's records, after any unwinding and before any compression.
    pub bytes_read: u64,
    /// Bytes of headers and records that were written.
    pub bytes_written: u64,
}

impl<'a> Recorder<'a> {
    /// Opens the plan's events. Where the kernel refuses one, something close may take its place
    /// (a clock for `cycles`, user space alone, smaller buffers), which is logged as a warning.
    ///
    /// Probes that are for this run alone are added now, and removed with the recorder, so catch
    /// signals first. This raises the process's soft limit on file descriptors.
    pub fn open(plan: Plan, workload: Option<&'a mut Workload>) -> Result<Self, Error> {
        let threads = threads(&plan, workload.as_deref())?;
        let steering = Steering::new(&plan.options)?;
        let (mut plan, objects) = plan.attach_objects(workload.as_deref())?;
        let probes = plan.add_probes()?;
        let copier = Copier::start(&plan);
        let filters = SampleFilters::load(&plan)?;
        let counters = Counters::open(&mut plan, &threads, &filters)?;
        objects.connect(&plan, &counters)?;
        let watcher = Watcher::open(&plan, &threads);
        log::debug!("{}", plan.to_string().trim_end());
        Ok(Self {
            plan,
            counters,
            watcher,
            copier,
            filters,
            steering,
            link: Link::default(),
            switch_requests: None,
            _objects: objects,
            _probes: probes,
            workload,
        })
    }

    /// Goes on to the next file whenever there is something to read from `requests`, if the options
    /// [allow for that](crate::OutputOptions::can_switch).
    pub fn switch_when_readable(&mut self, requests: BorrowedFd<'a>) {
        self.switch_requests = Some(requests);
    }

    /// Releases the workload, and records until it ends, the targets end, or `stop` is readable.
    /// The workload is left for the caller to end and wait for.
    pub fn run(
        mut self,
        destination: &Destination,
        stop: Option<BorrowedFd<'_>>,
    ) -> Result<Summary, Error> {
        let failed = |source| Error::Write { destination: destination.to_string(), source };
        let metadata = header::metadata(&self.plan, &self.counters)?;
        let stored_events = StoredEvents::new(&self.plan)?;
        let (watcher, copier) = (self.watcher.take(), self.copier.take());
        let files =
            MappedFiles::new(&self.plan, &metadata, watcher, copier, stored_events.is_some());
        let create = |metadata| Output::create(destination, &self.plan, metadata, &self.link);
        let (writer, new_file, unwinding) = match stored_events {
            None => create(metadata).map(|(file, new_file)| (file, new_file, None)),
            Some(events) => {
                let stored = events.describe(metadata.clone());
                let (file, new_file) = create(stored).map_err(failed)?;
                Unwinding::start(&self.plan, metadata, events, file, &files)
                    .map(|(unwinding, stream)| (stream, new_file, Some(unwinding)))
            }
        }
        .map_err(failed)?;
        let mut sink = Sink::new(&self.plan, writer, unwinding, files);

        self.start(&mut sink, &failed)?;
        if self.workload.is_none() {
            log::info!("Recording; press Ctrl-C to stop");
        }
        new_file.map_or(Ok(()), |file| file.install()).map_err(failed)?;
        self.link.begin();
        let failed = |cause| destination.failure_midway(cause);
        let ending = self.follow(&mut sink, stop, &failed)?;
        let end = self.plan.now();
        self.counters.stop_sampling()?;
        sink.drain(&mut self.counters, true).map_err(failed)?;
        let mut sink = sink.finish_unwinding(end).map_err(failed)?;
        self.filters.write_counts(&self.counters, &mut sink.writer).map_err(failed)?;
        sink.finish(&self.counters, ending, &self.link).map_err(failed)
    }

    /// Tracking starts before /proc is read, so that no change falls between the two.
    fn start(
        &mut self,
        sink: &mut Sink,
        failed: &impl Fn(io::Error) -> Error,
    ) -> Result<(), Error> {
        let options = &self.plan.options;
        let attaches = options.target != Target::Workload;
        let has_tracker = self.plan.groups.iter().any(|group| group.is_tracker);
        existing::identify_files(&options.target, &sink.files);
        match (attaches, has_tracker) {
            (true, true) => self.counters.enable_tracker()?,
            (true, false) => self.counters.set_sampling(true)?,
            (false, _) => {}
        }
        let workload = self.workload.as_deref().map(Workload::pid);
        sink.programs.look();
        sink.programs.write_found(None, &mut sink.writer).map_err(failed)?;
        existing::describe(&self.plan, workload, &mut sink.writer, &mut sink.files)
            .map_err(failed)?;
        sink.writer.flush().map_err(failed)?;
        if options.schedule.starts_disabled {
            log::info!("Events disabled");
        } else if attaches && has_tracker {
            self.counters.set_sampling(true)?;
        }
        if attaches && options.off_cpu && !options.schedule.starts_disabled {
            off_cpu::write_sleepers(&self.plan, &self.counters, &mut sink.writer)
                .map_err(failed)?;
        }
        if let Some(workload) = &mut self.workload {
            workload.release()?;
        }
        Ok(())
    }

    fn follow(
        &mut self,
        sink: &mut Sink,
        stop: Option<BorrowedFd<'_>>,
        failed: &impl Fn(io::Error) -> Error,
    ) -> Result<Ending, Error> {
        self.steering.start(&self.plan.options);
        let (interval, delay) = match sink.unwinding {
            Some(_) => (ROUND_INTERVAL, USUAL_DELAY),
            None => (DRAIN_INTERVAL, Duration::ZERO),
        };
        let mut switch_asked = None;
        loop {
            if self.steering.act(&self.counters)? {
                return Ok(Ending::Commanded);
            }
            match self.wait(stop, interval)? {
                Wakening::End(ending) => return Ok(ending),
                Wakening::Switch => switch_asked = switch_asked.or(Some(Instant::now())),
                Wakening::Drain => {}
            }
            // The file gets the samples up to the request, also those that are being unwound.
            if switch_asked.take_if(|asked| asked.elapsed() >= delay).is_some() {
                self.link.switch();
            }
            sink.drain(&mut self.counters, false).map_err(failed)?;
            let limit = self.plan.options.output.max_size;
            if limit.is_some_and(|limit| self.link.bytes_written() >= limit.0) {
                return Ok(Ending::SizeReached);
            }
        }
    }

    /// Sleeps until a buffer is half full, the time is up, or the recording should end.
    fn wait(&mut self, stop: Option<BorrowedFd<'_>>, timeout: Duration) -> Result<Wakening, Error> {
        let (buffers, sentinels): (Vec<_>, Vec<_>) = self.counters.sentinels().unzip();
        // A workload's events hang up a moment before its status can be had.
        if buffers.is_empty() && self.plan.options.target != Target::Workload {
            return Ok(Wakening::End(Ending::TargetsEnded));
        }
        let causes = [
            stop.map(|fd| (fd, Wakening::End(Ending::Stopped))),
            self.workload.as_deref().map(|it| (it.as_fd(), Wakening::End(Ending::WorkloadEnded))),
            self.switch_requests.map(|fd| (fd, Wakening::Switch)),
        ];
        let all = sentinels.into_iter().chain(causes.iter().flatten().map(|cause| cause.0));
        let states = self.steering.wait(all, timeout)?;
        let (of_buffers, of_causes) = states.split_at(buffers.len());
        let ready = causes.iter().flatten().zip(of_causes).find(|(_, state)| !state.is_empty());
        let wakening = ready.map_or(Wakening::Drain, |(cause, _)| cause.1);
        self.counters.retire_ended(&buffers, of_buffers);
        if let (Wakening::Switch, Some(requests)) = (wakening, self.switch_requests)
            && !matches!(rustix::io::read(requests, &mut [0; 64]), Ok(1..))
        {
            self.switch_requests = None;
            return Ok(Wakening::Drain);
        }
        Ok(wakening)
    }
}

#[derive(Clone, Copy)]
enum Wakening {
    Drain,
    Switch,
    End(Ending),
}

/// The threads to open events on; none for whole CPUs.
pub(crate) fn threads(plan: &Plan, workload: Option<&Workload>) -> Result<Vec<u32>, Error> {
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
    match threads.is_empty() {
        true => Err(Error::options("there is nothing to record; give a workload or a process")),
        false => Ok(threads),
    }
}
