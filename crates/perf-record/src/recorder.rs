//! Runs a recording: starts the workload, and drains the buffers until the end.

mod live;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use perf_events::Workload;
use perfdata_format::{Record, SampleId, SampleTimes, Writer};
use tracefs::Probes;

pub use self::live::{LiveRecorder, LiveRecords};
use crate::bpf_programs::BpfPrograms;
use crate::counters::Counters;
use crate::mapped_files::{MappedFiles, Watcher};
use crate::objects::Objects;
use crate::output::Output;
use crate::sample_filter::SampleFilters;
use crate::steering::Steering;
use crate::tally::Tally;
use crate::unwinding::{ROUND_INTERVAL, StoredEvents, Unwinding};
use crate::{Destination, Error, Plan, Target, existing, header, off_cpu, procfs};

/// The longest that records wait in a buffer, which bounds what a killed recorder loses.
const DRAIN_INTERVAL: Duration = Duration::from_millis(200);

/// Open events that have not started yet.
#[derive(Debug)]
pub struct Recorder<'a> {
    plan: Plan,
    counters: Counters,
    watcher: Option<Watcher>,
    filters: SampleFilters,
    steering: Steering,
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
        let filters = SampleFilters::load(&plan)?;
        let counters = Counters::open(&mut plan, &threads, &filters)?;
        objects.connect(&plan, &counters)?;
        let watcher = Watcher::open(&plan, &threads);
        log::debug!("{}", plan.to_string().trim_end());
        Ok(Self {
            plan,
            counters,
            watcher,
            filters,
            steering,
            _objects: objects,
            _probes: probes,
            workload,
        })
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
        let files =
            MappedFiles::new(&self.plan, &metadata, self.watcher.take(), stored_events.is_some());
        let (writer, new_file, unwinding) = match stored_events {
            None => destination.create(metadata).map(|(file, new_file)| (file, new_file, None)),
            Some(events) => {
                let stored = events.describe(metadata.clone());
                let (file, new_file) = destination.create(stored).map_err(failed)?;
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
        let failed = |cause| destination.failure_midway(cause);
        let ending = self.follow(&mut sink, stop, &failed)?;
        let end = self.plan.now();
        self.counters.set_sampling(false)?;
        sink.drain(&mut self.counters, true).map_err(failed)?;
        let mut sink = sink.finish_unwinding(end).map_err(failed)?;
        self.filters.write_counts(&self.counters, &mut sink.writer).map_err(failed)?;
        sink.finish(&self.counters, ending).map_err(failed)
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
        let interval = if sink.unwinding.is_some() { ROUND_INTERVAL } else { DRAIN_INTERVAL };
        loop {
            if self.steering.act(&self.counters)? {
                return Ok(Ending::Commanded);
            }
            if let Some(ending) = self.wait(stop, interval)? {
                return Ok(ending);
            }
            sink.drain(&mut self.counters, false).map_err(failed)?;
        }
    }

    /// Sleeps until a buffer is half full, the time is up, or the recording should end.
    fn wait(
        &mut self,
        stop: Option<BorrowedFd<'_>>,
        timeout: Duration,
    ) -> Result<Option<Ending>, Error> {
        let (buffers, sentinels): (Vec<_>, Vec<_>) = self.counters.sentinels().unzip();
        // A workload's events hang up a moment before its status can be had.
        if buffers.is_empty() && self.plan.options.target != Target::Workload {
            return Ok(Some(Ending::TargetsEnded));
        }
        let workload = self.workload.as_deref().map(|it| (it.as_fd(), Ending::WorkloadEnded));
        let ends: Vec<_> =
            stop.map(|fd| (fd, Ending::Stopped)).into_iter().chain(workload).collect();
        let all = sentinels.into_iter().chain(ends.iter().map(|end| end.0));
        let states = self.steering.wait(all, timeout)?;
        let (of_buffers, of_ends) = states.split_at(buffers.len());
        let ending = ends.iter().zip(of_ends).find(|it| !it.1.is_empty()).map(|(end, _)| end.1);
        self.counters.retire_ended(&buffers, of_buffers);
        Ok(ending)
    }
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

/// Takes records from the buffers to the file.
struct Sink {
    writer: Writer<Output>,
    /// Present while `writer` leads to the unwinder, or to a live view.
    unwinding: Option<Unwinding>,
    files: MappedFiles,
    programs: BpfPrograms,
    tally: Tally,
    rounds: u64,
}

impl Sink {
    fn new(
        plan: &Plan,
        writer: Writer<Output>,
        unwinding: Option<Unwinding>,
        files: MappedFiles,
    ) -> Self {
        let (programs, tally) = (BpfPrograms::new(plan), Tally::new(plan));
        Self { writer, unwinding, files, programs, tally, rounds: 0 }
    }

    fn drain(&mut self, counters: &mut Counters, is_last: bool) -> io::Result<()> {
        // A program that is new now cannot have run before the records that are already written.
        let last_time = self.tally.latest;
        self.programs.look();
        let mut has_written = false;
        let mut write = |records: &[u8]| {
            has_written = true;
            match &mut self.unwinding {
                Some(unwinding) => unwinding.write(records, &mut self.writer),
                None => self.writer.write_bytes(records),
            }
        };
        for ring in counters.rings() {
            ring.drain(|records| {
                self.tally.add(records, &mut self.programs);
                self.files.pass(records, &mut write)
            })?;
        }
        let is_whole = self.files.end_round(is_last, &mut write)?;
        let found_programs = self.programs.write_found(last_time, &mut self.writer)?;
        if let Some(unwinding) = &mut self.unwinding {
            unwinding.write_loss(self.tally.latest, &mut self.writer)?;
        }
        let has_news = has_written || found_programs;
        self.rounds += u64::from(has_news);
        // The unwinder holds a round's records until the next round ends, even an empty one.
        if has_news || self.unwinding.is_some() {
            if is_whole {
                self.writer.write_record(&Record::FinishedRound)?;
            }
            self.writer.flush()?;
        }
        Ok(())
    }

    /// From here on, records go straight to the file.
    fn finish_unwinding(mut self, end: Option<u64>) -> io::Result<Self> {
        if let Some(unwinding) = self.unwinding.take() {
            let (file, stored) = unwinding.finish(self.writer, end.or(self.tally.latest))?;
            stored
                .last_wait
                .into_iter()
                .for_each(|it| SampleTimes::include(&mut self.tally.times, it));
            self.writer = file;
            (self.tally.samples, self.tally.bytes) = (stored.samples, stored.bytes);
        }
        Ok(self)
    }

    /// A buffer reports a loss only with its next record, so the counters may know of more.
    fn write_losses(&mut self, counters: &Counters) -> io::Result<u64> {
        let mut lost = 0;
        for (event, id, count) in self.tally.lost_samples(counters) {
            let mut sample_id = SampleId::default();
            sample_id.id = Some(id);
            self.writer.write_event_record(event, &Record::LostSamples(count), &sample_id)?;
            lost += count;
        }
        Ok(lost)
    }

    fn finish(mut self, counters: &Counters, ending: Ending) -> io::Result<Summary> {
        let lost = self.write_losses(counters)?;
        self.programs.write_metadata(&mut self.writer)?;
        self.writer.features_mut().sample_times = self.tally.times;
        self.writer.flush()?;
        let bytes_written = self.writer.bytes_written();
        let jit_folder = self.writer.features_mut().jit_folder();
        self.writer.finish()?;
        self.files.finish(jit_folder);
        Ok(Summary {
            ending,
            samples: self.tally.samples,
            lost: lost.max(self.tally.lost),
            throttles: self.tally.throttles,
            rounds: self.rounds,
            bytes_read: self.tally.bytes,
            bytes_written,
        })
    }
}
