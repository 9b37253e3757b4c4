//! Reads open counters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use event_spec::Time;
use event_targets::{Count, Counting, Error, Placement};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use perf_events::{KernelFiles, Reading, Topology};
use perf_session::printable_text;

use crate::places::Place;
use crate::tally::{self, CountedEvent, Snapshot, Tally};
use crate::{Aggregation, Breakdown, Counts};

/// Gives what was counted since it last did.
#[derive(Debug)]
pub struct Meter {
    tally: Arc<Tally>,
    /// The counters as they were before the counting began.
    baseline: Snapshot,
    previous: Snapshot,
    previous_time: Duration,
    children_time: [Duration; 2],
}

#[cfg(feature = "record")]
impl Meter {
    /// Make it before the counting starts.
    pub fn new(
        counting: &perf_record::Counting<'_>,
        breakdown: Breakdown,
    ) -> Result<Self, perf_record::Error> {
        Ok(Self::start(counting.inner(), Aggregation { breakdown, ..Aggregation::default() })?)
    }

    /// Reads every counter.
    pub fn read(
        &mut self,
        counting: &perf_record::Counting<'_>,
    ) -> Result<Counts, perf_record::Error> {
        Ok(self.advance(counting.inner())?)
    }
}

impl Meter {
    pub(crate) fn start(counting: &Counting<'_>, aggregation: Aggregation) -> Result<Self, Error> {
        let (counts, placement) = (counting.read()?, counting.placement());
        let keys: BTreeSet<_> =
            counts.iter().flat_map(|count| &count.readings).map(|&(key, _)| key).collect();
        let positions = 0..counts.len();
        let per_core: BTreeSet<_> =
            positions.filter(|&position| counts[position].event.overrides.per_core).collect();
        let shows_cores = aggregation.breakdown == Breakdown::Cpu && !per_core.is_empty();
        let cores = if shows_cores { cores_of(&keys) } else { BTreeMap::new() };
        let places = match aggregation.breakdown {
            Breakdown::None => Default::default(),
            Breakdown::Cpu => keys.into_iter().map(|cpu| (cpu, Place::Cpu(cpu))).collect(),
            // They are read at the start, as a thread may be gone by the end.
            Breakdown::Thread => keys.into_iter().map(|tid| (tid, thread(tid))).collect(),
            breakdown => {
                let files = KernelFiles::of_this_machine();
                let mut topology = Topology::read(&files, &keys.into_iter().collect());
                if breakdown == Breakdown::Cache {
                    topology.read_caches(&files);
                }
                breakdown.domains(&topology, aggregation.cache_level)
            }
        };
        let events = counts.iter().map(|count| describe(count, placement)).collect();
        Ok(Self {
            tally: Arc::new(Tally {
                events,
                aggregation,
                places,
                cores,
                per_core,
                is_by_cpu: !placement.per_thread,
            }),
            baseline: snapshot(&counts),
            previous: Snapshot::new(),
            previous_time: Duration::ZERO,
            children_time: children_time(),
        })
    }

    pub(crate) fn advance(&mut self, counting: &Counting<'_>) -> Result<Counts, Error> {
        let time = counting.time_enabled();
        let now = tally::subtract(&snapshot(&counting.read()?), &self.baseline);
        let elapsed = time.saturating_sub(std::mem::replace(&mut self.previous_time, time));
        let before = std::mem::replace(&mut self.previous, now.clone());
        Ok(self.tally.counts(now, &before, elapsed))
    }

    /// All that was counted up to the last reading.
    pub(crate) fn total(&self) -> Counts {
        self.tally.counts(self.previous.clone(), &Snapshot::new(), self.previous_time)
    }

    /// Replaces the CPU times of the last reading, which were to a tick of the clock, with those of
    /// the workload that has since been waited for.
    pub(crate) fn refine_times(&mut self) {
        let [user, system] = self.workload_time();
        for (event, counters) in self.tally.events.iter().zip(&mut self.previous) {
            match (event.time, counters.first_mut()) {
                (Some(Time::User), Some((_, totals))) => totals[0] = user.as_nanos() as u64,
                (Some(Time::System), Some((_, totals))) => totals[0] = system.as_nanos() as u64,
                _ => {}
            }
        }
    }

    /// Adds the CPU time of the children that this process has waited for since it was made.
    pub fn add_workload_time(&self, counts: &mut Counts) {
        counts.cpu_time = Some(self.workload_time());
    }

    fn workload_time(&self) -> [Duration; 2] {
        let now = children_time();
        [0, 1].map(|kind| now[kind].saturating_sub(self.children_time[kind]))
    }
}

fn describe(count: &Count<'_>, placement: &Placement) -> CountedEvent {
    let (event, printable) = (count.event, |text: &str| printable_text(text.as_bytes()));
    let (scale, unit) = match &event.scale {
        _ if event.attr.is_clock() => (1e-6, "msec"),
        Some((scale, unit)) => (*scale, unit.as_str()),
        None => (1.0, ""),
    };
    CountedEvent {
        name: printable(&event.name),
        attr: event.attr.clone(),
        origin: event.origin.index,
        merged_name: printable(&event.origin.text),
        pmu: event.pmu().map(|pmu| pmu.name.clone()),
        is_of_core: event.pmu().is_some_and(|pmu| pmu.is_core),
        follows_threads: placement.per_thread && event.overrides.cpus.is_none(),
        cgroup: count.cgroup.map(printable),
        scale,
        unit: printable(unit),
        time: event.time,
    }
}

fn snapshot(counts: &[Count<'_>]) -> Snapshot {
    let totals = |&(key, reading): &(u32, Reading)| {
        (key, [reading.value, reading.time_enabled.unwrap_or(0), reading.time_running.unwrap_or(0)])
    };
    counts.iter().map(|count| count.readings.iter().map(totals).collect()).collect()
}

fn cores_of(cpus: &BTreeSet<u32>) -> BTreeMap<u32, Place> {
    let topology = Topology::read(&KernelFiles::of_this_machine(), &cpus.iter().copied().collect());
    let core = |(cpu, place)| match place {
        Place::Domain(core) => (cpu, Place::Core(core)),
        other => (cpu, other),
    };
    Breakdown::Core.domains(&topology, None).into_iter().map(core).collect()
}

fn thread(tid: u32) -> Place {
    let comm = std::fs::read(format!("/proc/{tid}/comm")).unwrap_or_default();
    Place::Thread { tid, comm: printable_text(comm.trim_ascii_end()) }
}

fn children_time() -> [Duration; 2] {
    let usage =
        getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| [usage.user_time(), usage.system_time()]);
    let duration =
        |time: nix::sys::time::TimeVal| Duration::from_micros(time.num_microseconds() as u64);
    usage.map(|times| times.map(duration)).unwrap_or_default()
}
