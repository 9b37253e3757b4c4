//! Keeps a recorder running, and replaces it when it can no longer see everything.

use std::num::NonZeroUsize;
use std::os::fd::BorrowedFd;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use event_spec::{CallGraph, Catalogue, EventList, Rate};
use perf_events::{Cgroup, Host};
use perf_record::{BufferSize, Ending, Interval, IntervalOptions, Plan, Recorder};
use perfdata_format::{AttrFlags, SampleType};

use crate::cpus::CpuWatch;
use crate::error::with_causes;
use crate::metrics::Metrics;
use crate::{Error, Options, Target};

/// Every machine has it, it takes no counter from other tools, and its periods are CPU time.
const EVENT: &str = "cpu-clock";
const SMALLEST_BUFFER: u64 = 512 << 10;
const LARGEST_BUFFER: u64 = 16 << 20;
/// A thread unwinds some tens of thousands of stacks a second.
const SAMPLES_FOR_ONE_THREAD: u64 = 5000;
/// Shorter waits are added up by thread and stack, for each interval.
const SHORTEST_SINGLE_WAIT: Duration = Duration::from_secs(1);
/// A recorder that is worn is kept this long anyway, as the next may be so at once too.
const SHORTEST_LIFE: Duration = Duration::from_secs(60);
/// A CPU can go again while its events are being opened.
const ATTEMPTS: u32 = 5;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);

/// What the latest interval has told.
#[derive(Default)]
struct News {
    processes: Vec<u32>,
    is_worn: bool,
}

struct Sampler<'s> {
    options: &'s Options,
    /// With `Target::Processes`, those that are left of them and of their children.
    target: Target,
    is_first: bool,
    /// False once the kernel has refused to tell each sample's cgroup.
    names_cgroups: bool,
}

/// Runs until `stop` is readable, the targets have ended or `is_abandoned` says so.
pub(crate) fn run(
    options: &Options,
    stop: BorrowedFd<'_>,
    deliveries: SyncSender<Interval>,
    metrics: &Arc<Metrics>,
    is_abandoned: impl Fn() -> bool,
) -> Result<(), Error> {
    let mut sampler =
        Sampler { options, target: options.target.clone(), is_first: true, names_cgroups: true };
    loop {
        let (recorder, mut cpus) = match sampler.open() {
            Err(_) if !sampler.is_first && sampler.targets_have_ended() => return Ok(()),
            opened => opened?,
        };
        let mut is_unannounced = std::mem::take(&mut sampler.is_first);
        let (news, start) = (Arc::new(Mutex::new(News::default())), Instant::now());
        let deliver = deliverer(deliveries.clone(), Arc::clone(&news), Arc::clone(metrics));
        let mut cause = None;
        let should_end = || {
            // Only by now has it read what is running, and switched its events on.
            if std::mem::take(&mut is_unannounced) {
                log::info!(
                    "sampling at {} Hz into {}",
                    options.frequency,
                    options.folder.display()
                );
            }
            if cpus.has_new_cpu() {
                cause = Some("a CPU has come online");
            } else if lock(&news).is_worn && start.elapsed() >= SHORTEST_LIFE {
                cause =
                    Some("what it knows of the processes is incomplete, or has grown too large");
            }
            cause.is_some() || is_abandoned()
        };
        let intervals = sampler.interval_options();
        let ending = recorder.run_in_intervals(&intervals, Some(stop), should_end, deliver)?;
        let Some(cause) = cause else {
            if ending == Ending::TargetsEnded {
                log::info!("the sampled processes have ended");
            }
            return Ok(());
        };
        log::info!("sampling starts again, as {cause}");
        metrics.restarts.add(1);
        if let Target::Processes(pids) = &mut sampler.target {
            *pids = std::mem::take(&mut lock(&news).processes);
        }
    }
}

fn deliverer(
    deliveries: SyncSender<Interval>,
    news: Arc<Mutex<News>>,
    metrics: Arc<Metrics>,
) -> impl FnMut(Interval) + Send + Sync {
    move |mut interval| {
        let (samples, is_worn) = (interval.samples, interval.is_worn);
        *lock(&news) = News { processes: std::mem::take(&mut interval.processes), is_worn };
        if deliveries.try_send(interval).is_err() {
            metrics.count_unstored(samples, "writing has fallen behind");
        }
    }
}

fn lock(news: &Mutex<News>) -> MutexGuard<'_, News> {
    news.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sampler<'_> {
    fn open(&mut self) -> Result<(Recorder<'static>, CpuWatch), Error> {
        let mut attempts_left = if self.is_first { 1 } else { ATTEMPTS };
        loop {
            // A CPU that comes from here on is noticed, even if the plan has it already.
            let cpus = CpuWatch::new();
            attempts_left -= 1;
            match self.open_once() {
                Err(error) if attempts_left > 0 => log::debug!("{}", with_causes(&error)),
                opened => return Ok((opened?, cpus)),
            }
            std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS);
        }
    }

    fn open_once(&mut self) -> Result<Recorder<'static>, Error> {
        let open = |names_cgroups| Ok(Recorder::open(self.plan(names_cgroups)?, None)?);
        if !self.is_first {
            return open(self.names_cgroups);
        }
        let refusal = match Cgroup::open("/") {
            Err(error) => with_causes(&error),
            Ok(_) => match open(true) {
                Ok(recorder) => return Ok(recorder),
                Err(error) => with_causes(&error),
            },
        };
        let recorder = open(false)?;
        log::warn!("samples will have no cgroup, unit, container or pod: {refusal}");
        self.names_cgroups = false;
        Ok(recorder)
    }

    fn plan(&self, names_cgroups: bool) -> Result<Plan, Error> {
        let agent = self.options;
        let mut events = EventList::new(Catalogue::of_this_machine());
        events.add(EVENT).map_err(perf_record::Error::from)?;
        let mut options = perf_record::Options::default();
        if let Target::Processes(pids) = &self.target {
            options.target = perf_record::Target::Processes(pids.clone());
            options.skips_ended_targets = !self.is_first;
        } else {
            (options.target, options.inherit) = (perf_record::Target::System, Some(false));
            options.event_flags = AttrFlags::EXCLUDE_IDLE;
        }
        if let Target::Cgroup(name) = &self.target {
            events.confine_to_cgroups(name).map_err(perf_record::Error::from)?;
        }
        options.event_flags.set(AttrFlags::EXCLUDE_KERNEL, agent.user_only);
        options.rate = Some(Rate::Frequency(agent.frequency));
        (options.call_graph, options.no_runtime_stacks) =
            (agent.call_graph, agent.no_runtime_stacks);
        (options.off_cpu, options.off_cpu_threshold) = (agent.off_cpu, SHORTEST_SINGLE_WAIT);
        options.sample_fields = SampleType::CPU;
        options.sample_fields.set(SampleType::CGROUP, names_cgroups);
        options.tracking_flags.set(AttrFlags::CGROUP, names_cgroups);
        options.command_line.clone_from(&agent.command_line);
        let host = Host::detect().map_err(Error::Host)?;
        options.buffer_size = agent.buffer_size.or_else(|| self.usual_buffer_size(&host));
        Ok(Plan::new(events, options, host)?)
    }

    /// The recorder's own choice is for thousands of samples a second, or for a user who may lock
    /// little memory.
    fn usual_buffer_size(&self, host: &Host) -> Option<BufferSize> {
        let copy = match self.options.call_graph {
            CallGraph::Unwind { stack_size } => u64::from(stack_size),
            _ => 0,
        };
        let half_a_second = self.options.frequency.saturating_mul(copy) / 2;
        let bytes = half_a_second.clamp(SMALLEST_BUFFER, LARGEST_BUFFER).next_power_of_two();
        (host.unlimited_buffers && !self.options.off_cpu).then_some(BufferSize::Bytes(bytes))
    }

    fn interval_options(&self) -> IntervalOptions {
        let cpus = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let samples = self.options.frequency.saturating_mul(cpus as u64);
        let is_light = samples <= SAMPLES_FOR_ONE_THREAD && !self.options.off_cpu;
        let mut symbols = self.options.symbols.clone();
        symbols.split_unnamed = true;
        // It can be a gigabyte, and only its debug information would add anything.
        symbols.no_installed_vmlinux = !self.options.inline;
        IntervalOptions {
            length: self.options.interval,
            jobs: is_light.then_some(NonZeroUsize::MIN),
            symbols,
        }
    }

    fn targets_have_ended(&self) -> bool {
        let has_ended = |pid| !std::fs::exists(format!("/proc/{pid}")).unwrap_or(true);
        matches!(&self.target, Target::Processes(pids) if pids.iter().all(has_ended))
    }
}
