//! Runs a recording: starts the workload, and drains the buffers until the end.

mod collector;
mod endless;
mod live;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use event_targets::sampling::Readiness;
use perf_events::Workload;
use perf_session::{BusyChildren, Health};
use perfdata_format::{Metadata, RawRecord};
use tracefs::Probes;

use self::collector::Collector;
pub use self::live::{LiveRecorder, LiveRecords};
use crate::mapped_files::{Copier, FileKeepers, MappedFiles};
use crate::off_cpu::WakeupPrograms;
use crate::output::{self, DiskOptions};
use crate::ring_messages::RingMessages;
use crate::runtimes::RuntimeStacks;
use crate::sample_filter::SampleFilters;
use crate::sampling::Sampling;
use crate::stages::{Census, Closing, Signal, Stage, TracePart};
use crate::tracking::Tracker;
use crate::unwinding::{ROUND_INTERVAL, StoredEvents, Unwinder};
use crate::{Destination, Error, Plan, Target, existing, header, off_cpu};
use event_targets::sampling::Objects;
use event_targets::sampling::ProcessTree;
use event_targets::sampling::target_threads;
use event_targets::sampling::{Action, Switchboard};

/// The longest that records wait in a buffer, which bounds what a killed recorder loses.
const DRAIN_INTERVAL: Duration = Duration::from_millis(200);
const UNBUFFERED_INTERVAL: Duration = Duration::from_millis(1);

/// The most bytes of ring buffers' messages that wait for a round.
const MOST_HELD: usize = 1 << 20;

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
    rings: RingMessages,
    runtimes: Option<Arc<RuntimeStacks>>,
    switchboard: Switchboard,
    bytes_written: Arc<AtomicU64>,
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
        target_threads(&plan.placed, workload.as_deref())?;
        let switchboard = Switchboard::new(&plan.placed.options)?;
        let (mut plan, objects) = plan.attach_objects(workload.as_deref())?;
        let probes = plan.placed.add_probes()?;
        let copier = Copier::start(&plan);
        let filters = SampleFilters::load(&plan)?;
        let wakeup_programs = WakeupPrograms::load(&mut plan)?;
        let runtimes = RuntimeStacks::open(&mut plan);
        let process_tree = ProcessTree::of(&plan.placed.options.target);
        let (sampling, tracker) =
            Sampling::open(&mut plan, workload.as_deref(), &|event, opened| {
                filters.attach(event, opened)?;
                objects.connect(event, opened)?;
                runtimes.iter().for_each(|runtimes| runtimes.connect(opened));
                wakeup_programs.iter().try_for_each(|programs| programs.connect(event, opened))
            })?;
        log::debug!("{}", plan.to_string().trim_end());
        let mut metadata = header::metadata(&plan, &sampling.counters, &tracker)?;
        if let Some(field) = &plan.options.weight_field {
            perf_session::check_weight_field(&metadata, field)?;
        }
        perf_session::store_message_layouts(objects.message_layouts(), &mut metadata.features);
        Ok(Self {
            metadata,
            rings: RingMessages::open(&plan, &objects, &sampling.counters)?,
            plan,
            sampling,
            tracker: Some(tracker),
            process_tree,
            copier,
            filters,
            runtimes,
            switchboard,
            bytes_written: Arc::default(),
            switch_requests: None,
            _objects: objects,
            wakeup_programs,
            _probes: probes,
            workload,
        })
    }

    /// Goes on to the next file whenever there is something to read from `requests`, if the options
    /// [allow for that](crate::OutputOptions::can_switch). With `--snapshot`, it takes a snapshot.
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
        let cpus = self.plan.placed.host.online_cpus.iter().len();
        let disk_options = DiskOptions {
            queue_length: self.plan.options.output.queued_writes * cpus,
            stop: stop
                .map(|fd| fd.try_clone_to_owned().map(Arc::new))
                .transpose()
                .map_err(failed)?,
            bytes_written: Arc::clone(&self.bytes_written),
        };
        let stored_events = StoredEvents::new(&self.plan)?;
        let interval = match stored_events {
            Some(_) => ROUND_INTERVAL,
            None if self.plan.options.no_buffering => UNBUFFERED_INTERVAL,
            None => DRAIN_INTERVAL,
        };
        let keepers = FileKeepers::new(&self.plan, self.copier.take(), stored_events.is_some());

        // The chain is built from its end.
        let stored = match &stored_events {
            Some(events) => events.describe(self.metadata.clone()),
            None => self.metadata.clone(),
        };
        let (sink, new_file) =
            output::create(destination, &self.plan, &stored, &disk_options).map_err(failed)?;
        let mut chain: Box<dyn Stage> = Box::new(Census::new(sink));
        if let Some(events) = stored_events {
            chain = Box::new(
                self.unwinder(events, self.session_options(&keepers), chain).map_err(failed)?,
            );
        }
        let mut collector = self.start(keepers, chain, &failed)?;

        if self.workload.is_none() {
            log::info!("Recording; press Ctrl-C to stop");
        }
        new_file.map_or(Ok(()), |file| file.install()).map_err(failed)?;
        let failed = |cause| destination.failure_midway(cause);
        collector.signal(Signal::Installed).map_err(failed)?;
        let ending = self.follow(&mut collector, stop, interval, &mut |_| Ok(false), &failed)?;
        let mut closing = self.stop(&mut collector, &failed)?;
        // Totals would count again what the earlier files of a series have told.
        if !self.plan.options.output.is_series() {
            collector.total_losses(&self.sampling, &self.plan).map_err(failed)?;
        }
        let rounds = collector.rounds;
        collector.finish(&mut closing).map_err(failed)?;

        let mut health = closing.totals.health;
        health.busy_children = closing.busy_children;
        health.runtime_notes = closing.runtime_notes;
        Ok(Summary {
            ending,
            samples: health.samples,
            lost: health.lost,
            throttles: health.throttles,
            health,
            rounds,
            bytes_read: closing.totals.bytes,
            bytes_written: self.bytes_written.load(Ordering::Relaxed),
        })
    }

    /// For a session that reads the files which `keepers` hold.
    fn session_options(&self, keepers: &FileKeepers) -> perf_session::Options {
        let mut options = perf_session::Options::default();
        options.symbols.build_id_dir.clone_from(&self.plan.options.build_id_dir);
        options.symbols.held_files = keepers.held();
        options
    }

    fn unwinder(
        &self,
        events: StoredEvents,
        options: perf_session::Options,
        next: Box<dyn Stage>,
    ) -> io::Result<Unwinder> {
        let runtimes = self.runtimes.clone();
        Unwinder::start(&self.plan, &self.metadata, events, options, runtimes, next)
    }

    /// Sends the preamble down `chain`, turns the events on, and releases the workload.
    fn start(
        &mut self,
        keepers: FileKeepers,
        chain: Box<dyn Stage>,
        failed: &impl Fn(io::Error) -> Error,
    ) -> Result<Collector, Error> {
        let files = MappedFiles::new(&self.plan, &self.metadata, keepers, chain);
        // Tracking starts before /proc is read, so that no change falls between the two.
        let mut watcher = files.watcher();
        let tracker = self.tracker.take().expect("a recorder starts once");
        let runtimes = self.runtimes.clone();
        let observe = move |records: &[RawRecord<'_>]| {
            watcher.observe(records);
            runtimes.iter().for_each(|runtimes| runtimes.observe(records.iter().copied()));
        };
        let tracking = tracker.start(observe).map_err(Error::Control)?;
        let mut collector = Collector::new(&self.plan, &self.metadata, tracking, files);
        if let Some(preamble) = self.sampling.traces.start(&self.plan, &self.metadata) {
            collector.first_stage.trace(TracePart::Preamble(&preamble)).map_err(failed)?;
        }
        self.send_preamble(&mut collector).map_err(failed)?;

        let options = &self.plan.options;
        if options.schedule.0.starts_disabled {
            log::info!("Events disabled");
        } else if options.target == Target::Workload {
            self.sampling.connect_inherited()?;
        } else {
            self.sampling.switch(true)?;
            let (counters, programs) = (&self.sampling.counters, self.wakeup_programs.as_ref());
            off_cpu::write_sleepers(&self.plan, counters, programs, &mut collector.own)
                .and_then(|()| collector.pass_own())
                .map_err(failed)?;
            if let Some(runtimes) = self.runtimes.as_ref().filter(|_| options.off_cpu) {
                runtimes.runtimes.read_sleepers();
            }
        }
        if let Some(workload) = &mut self.workload {
            workload.release()?;
        }
        Ok(collector)
    }

    fn send_preamble(&self, collector: &mut Collector) -> io::Result<()> {
        existing::identify_files(&self.plan.options.target, &collector.first_stage);
        collector.list_programs()?;
        let workload = self.workload.as_deref().map(Workload::pid);
        existing::describe(&self.plan, workload, &mut collector.own, &mut collector.first_stage)?;
        collector.pass_own()?;
        collector.signal(Signal::EndOfPreamble)?;
        collector.signal(Signal::Flush)
    }

    /// Collects a round at least every `interval`, until the end, or until `after_round` gives true.
    fn follow(
        &mut self,
        collector: &mut Collector,
        stop: Option<BorrowedFd<'_>>,
        interval: Duration,
        after_round: &mut dyn FnMut(&mut Collector) -> io::Result<bool>,
        failed: &impl Fn(io::Error) -> Error,
    ) -> Result<Ending, Error> {
        self.switchboard.start(&self.plan.placed.options);
        let mut last_round = Instant::now();
        loop {
            let perform = |action| match action {
                Action::Switch { enables } => {
                    self.rings.is_on = enables;
                    self.sampling.switch(enables)
                }
                Action::Snapshot => self.sampling.take_snapshot(),
            };
            if self.switchboard.act(perform)? {
                return Ok(Ending::Commanded);
            }
            let wakening = self.wait(stop, collector.tracking.targets_ended(), interval)?;
            if let Wakening::End(ending) = wakening {
                return Ok(ending);
            }
            if let Wakening::Snapshot = wakening {
                self.sampling.take_snapshot()?;
            }
            self.rings.drain(collector.latest_time(), &mut collector.own).map_err(failed)?;
            // Each message wakes us, and is not worth a round.
            let is_due = last_round.elapsed() >= interval || collector.own.bytes.len() > MOST_HELD;
            if matches!(wakening, Wakening::Messages) && !is_due {
                continue;
            }
            last_round = Instant::now();
            collector.collect_round(&mut self.sampling).map_err(failed)?;
            if let Wakening::Switch = wakening {
                collector.signal(Signal::Rotate).map_err(failed)?;
            }
            if after_round(collector).map_err(failed)? {
                return Ok(Ending::Commanded);
            }
            let written = self.bytes_written.load(Ordering::Relaxed);
            if self.plan.options.output.max_size.is_some_and(|limit| written >= limit.0) {
                return Ok(Ending::SizeReached);
            }
        }
    }

    /// Ends the sampling, and collects the last round and the totals.
    fn stop(
        &mut self,
        collector: &mut Collector,
        failed: &impl Fn(io::Error) -> Error,
    ) -> Result<Closing, Error> {
        let time = self.plan.now();
        self.sampling.stop()?;
        let busy_children = self.process_tree.busy_children().map(|busy| {
            BusyChildren::new(busy.targets, busy.targets_time, busy.children, busy.children_time)
        });
        self.rings.drain(collector.latest_time(), &mut collector.own).map_err(failed)?;
        collector.collect_round(&mut self.sampling).map_err(failed)?;
        self.sampling.traces.warn();
        self.filters.write_counts(&self.sampling.counters, &mut collector.own).map_err(failed)?;
        Ok(Closing { time: time.or(collector.latest_time()), busy_children, ..Closing::default() })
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
        let takes_snapshots = self.plan.options.snapshots.is_some();
        // A program may ask for a snapshot as the last thing that it does.
        let snapshot_requests = self.switch_requests.filter(|_| takes_snapshots);
        let causes = [
            snapshot_requests.map(|fd| (fd, Wakening::Snapshot)),
            stop.map(|fd| (fd, Wakening::End(Ending::Stopped))),
            self.workload
                .as_deref()
                .map(|workload| (workload.as_fd(), Wakening::End(Ending::WorkloadEnded))),
            attaches.then_some((targets_ended, Wakening::End(Ending::TargetsEnded))),
            self.switch_requests.map(|fd| (fd, Wakening::Switch)),
        ];
        let rings = self.rings.files().map(|fd| (fd, Wakening::Messages));
        let causes: Vec<_> = causes.into_iter().flatten().chain(rings).collect();
        let all = files.into_iter().chain(causes.iter().map(|&(fd, _)| fd));
        let states = self.switchboard.wait(all, timeout)?;
        let (of_buffers, of_causes) = states.split_at(buffers.len());
        let ready = causes.iter().zip(of_causes).find(|(_, state)| **state != Readiness::Idle);
        let has_samples = of_buffers.iter().any(|state| *state != Readiness::Idle);
        let wakening = match ready {
            None => Wakening::Drain,
            Some((&(_, Wakening::Messages), _)) if has_samples => Wakening::Drain,
            Some((&(_, wakening), _)) => wakening,
        };
        for (&buffer, state) in buffers.iter().zip(of_buffers) {
            if *state == Readiness::HungUp {
                self.sampling.retire(buffer);
            }
        }
        if let (Wakening::Switch | Wakening::Snapshot, Some(requests)) =
            (wakening, self.switch_requests)
            && !matches!(nix::unistd::read(requests, &mut [0; 64]), Ok(1..))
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
    /// Only ring buffers have news.
    Messages,
    Switch,
    Snapshot,
    End(Ending),
}
