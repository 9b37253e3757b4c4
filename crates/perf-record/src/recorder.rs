//! Runs a recording: starts the workload, and drains the buffers until the end.

mod live;
mod sink;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use perf_events::Workload;
use perf_session::Health;
use perfdata_format::{Metadata, Writer};
use rustix::event::PollFlags;
use tracefs::Probes;

pub use self::live::{LiveRecorder, LiveRecords};
use self::sink::Sink;
use crate::counters::target_threads;
use crate::idle_parent::ProcessTree;
use crate::mapped_files::{Copier, MappedFiles};
use crate::objects::Objects;
use crate::off_cpu::WakeupPrograms;
use crate::output::{Link, Output};
use crate::sample_filter::SampleFilters;
use crate::sampling::Sampling;
use crate::steering::Steering;
use crate::tracking::Tracker;
use crate::unwinding::{ROUND_INTERVAL, StoredEvents, USUAL_DELAY, Unwinding};
use crate::{Destination, Error, Plan, Target, existing, header, off_cpu};

/// The longest that records wait in a buffer, which bounds what a killed recorder loses.
const DRAIN_INTERVAL: Duration = Duration::from_millis(200);

/// Open events that have not started yet.
#[derive(Debug)]
pub struct Recorder<'a> {
    plan: Plan,
    sampling: Sampling,
    /// Until the recording starts.
    tracker: Option<Tracker>,
    metadata: Metadata,
    process_tree: ProcessTree,
    copier: Option<Copier>,
    filters: SampleFilters,
    steering: Steering,
    link: Link,
    switch_requests: Option<BorrowedFd<'a>>,
    /// Dropped after the counters, as the kernel keeps a probe that is in use.
    _probes: Vec<Probes>,
    _objects: Objects,
    wakeup_programs: Option<WakeupPrograms>,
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
    /// The records that were dropped before they reached it.
    pub lost: u64,
    /// What the recorder knows to be wrong with it. Stacks and names are not looked at.
    pub health: Health,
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
        target_threads(&plan, workload.as_deref())?;
        let steering = Steering::new(&plan.options)?;
        let (mut plan, objects) = plan.attach_objects(workload.as_deref())?;
        let probes = plan.add_probes()?;
        let copier = Copier::start(&plan);
        let filters = SampleFilters::load(&plan)?;
        let wakeup_programs = WakeupPrograms::load(&mut plan)?;
        let process_tree = ProcessTree::of(&plan.options.target);
        let (sampling, tracker) =
            Sampling::open(&mut plan, workload.as_deref(), &|event, opened| {
                filters.attach(event, opened)?;
                objects.connect(event, opened)?;
                wakeup_programs.iter().try_for_each(|programs| programs.connect(event, opened))
            })?;
        log::debug!("{}", plan.to_string().trim_end());
        Ok(Self {
            metadata: header::metadata(&plan, &sampling.counters, &tracker)?,
            plan,
            sampling,
            tracker: Some(tracker),
            process_tree,
            copier,
            filters,
            steering,
            link: Link::default(),
            switch_requests: None,
            _objects: objects,
            wakeup_programs,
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
        let failed = |source| destination.failure(source);
        let _claim = destination.claim()?;
        self.link = Link::new(stop.map(|fd| fd.try_clone_to_owned()).transpose().map_err(failed)?);
        let metadata = self.metadata.clone();
        let stored_events = StoredEvents::new(&self.plan)?;
        let files =
            MappedFiles::new(&self.plan, &metadata, self.copier.take(), stored_events.is_some());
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
        let mut sink = self.sink(writer, unwinding, files)?;

        self.start(&mut sink, &failed)?;
        if self.workload.is_none() {
            log::info!("Recording; press Ctrl-C to stop");
        }
        new_file.map_or(Ok(()), |file| file.install()).map_err(failed)?;
        self.link.begin();
        let failed = |cause| destination.failure_midway(cause);
        let ending = self.follow(&mut sink, stop, &failed)?;
        let end = self.plan.now();
        self.sampling.counters.stop()?;
        let busy_children = self.process_tree.busy_children();
        sink.drain(&mut self.sampling, true).map_err(failed)?;
        let mut sink = sink.finish_unwinding(end).map_err(failed)?;
        self.filters.write_counts(&self.sampling.counters, &mut sink.writer).map_err(failed)?;
        // Totals would count again what the earlier files of a series have told.
        if !self.plan.options.output.is_series() {
            sink.write_losses(&self.sampling, &self.plan).map_err(failed)?;
        }
        sink.finish(ending, busy_children, &self.link).map_err(failed)
    }

    /// Tracking starts here, before /proc is read, so that no change falls between the two.
    fn sink(
        &mut self,
        writer: Writer<Output>,
        unwinding: Option<Unwinding>,
        files: MappedFiles,
    ) -> Result<Sink, Error> {
        let tracker = self.tracker.take().expect("a recorder starts once");
        let mut watcher = files.watcher();
        let tracking = tracker.start(move |records| watcher.observe(records));
        let tracking = tracking.map_err(Error::Control)?;
        Ok(Sink::new(&self.plan, &self.metadata, tracking, writer, unwinding, files))
    }

    fn start(
        &mut self,
        sink: &mut Sink,
        failed: &impl Fn(io::Error) -> Error,
    ) -> Result<(), Error> {
        let options = &self.plan.options;
        let attaches = options.target != Target::Workload;
        existing::identify_files(&options.target, &sink.files);
        let workload = self.workload.as_deref().map(Workload::pid);
        sink.programs.look();
        sink.programs.write_found(None, &mut sink.writer).map_err(failed)?;
        existing::describe(&self.plan, workload, &mut sink.writer, &mut sink.files)
            .map_err(failed)?;
        sink.writer.flush().map_err(failed)?;
        if options.schedule.starts_disabled {
            log::info!("Events disabled");
        } else if attaches {
            self.sampling.switch(true)?;
            let (counters, programs) = (&self.sampling.counters, self.wakeup_programs.as_ref());
            off_cpu::write_sleepers(&self.plan, counters, programs, &mut sink.writer)
                .map_err(failed)?;
        } else {
            self.sampling.connect_inherited()?;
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
            if self.steering.act(|enables| self.sampling.switch(enables))? {
                return Ok(Ending::Commanded);
            }
            match self.wait(stop, sink.tracking.targets_ended(), interval)? {
                Wakening::End(ending) => return Ok(ending),
                Wakening::Switch => switch_asked = switch_asked.or(Some(Instant::now())),
                Wakening::Drain => {}
            }
            // The file gets the samples up to the request, also those that are being unwound.
            if switch_asked.take_if(|asked| asked.elapsed() >= delay).is_some() {
                self.link.switch();
            }
            sink.drain(&mut self.sampling, false).map_err(failed)?;
            let limit = self.plan.options.output.max_size;
            if limit.is_some_and(|limit| self.link.bytes_written() >= limit.0) {
                return Ok(Ending::SizeReached);
            }
        }
    }

    /// Sleeps until a buffer is half full, the time is up, or the recording should end.
    fn wait(
        &mut self,
        stop: Option<BorrowedFd<'_>>,
        targets_ended: BorrowedFd<'_>,
        timeout: Duration,
    ) -> Result<Wakening, Error> {
        let (buffers, files): (Vec<_>, Vec<_>) = self.sampling.files().unzip();
        // A workload's events hang up a moment before its status can be had.
        let attaches = self.plan.options.target != Target::Workload;
        let causes = [
            stop.map(|fd| (fd, Wakening::End(Ending::Stopped))),
            self.workload.as_deref().map(|it| (it.as_fd(), Wakening::End(Ending::WorkloadEnded))),
            attaches.then_some((targets_ended, Wakening::End(Ending::TargetsEnded))),
            self.switch_requests.map(|fd| (fd, Wakening::Switch)),
        ];
        let all = files.into_iter().chain(causes.iter().flatten().map(|cause| cause.0));
        let states = self.steering.wait(all, timeout)?;
        let (of_buffers, of_causes) = states.split_at(buffers.len());
        let ready = causes.iter().flatten().zip(of_causes).find(|(_, state)| !state.is_empty());
        let wakening = ready.map_or(Wakening::Drain, |(cause, _)| cause.1);
        for (&buffer, state) in buffers.iter().zip(of_buffers) {
            if state.intersects(PollFlags::HUP | PollFlags::ERR) {
                self.sampling.retire(buffer);
            }
        }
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
