//! Scales the growth of counters, and adds it up into lines.
//!
//! Where there are more events than the PMU has counters, the kernel takes turns among them. It
//! says for how long each was enabled and for how long it ran, and a count is scaled by that ratio.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use event_spec::Time;
use perfdata_format::Attr;

use crate::Breakdown;
use crate::places::Place;

/// How counts are added up. By default each event has one line, for all its CPUs and threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Aggregation {
    /// What gets a line of its own.
    pub breakdown: Breakdown,
    /// For [`Breakdown::Cache`], which level. The default is the last.
    pub cache_level: Option<u32>,
    /// Gives the kinds of core of a hybrid machine one line together.
    pub merges_cores: bool,
    /// Leaves a count as it is, even if its event ran for only part of the time.
    pub is_unscaled: bool,
    /// For [`Breakdown::Cpu`], gives each CPU its core's count of a `percore` event, and cores no lines.
    pub repeats_cores: bool,
}

/// What was counted in one run or interval.
#[derive(Clone, Debug)]
pub struct Counts {
    pub(crate) lines: Vec<Line>,
    pub(crate) elapsed: Duration,
    /// The workload's time in user space and in the kernel.
    pub(crate) cpu_time: Option<[Duration; 2]>,
    /// What the lines were made from, for a file.
    pub(crate) tally: Arc<Tally>,
    pub(crate) totals: Snapshot,
}

/// One event on one PMU.
#[derive(Clone, Debug, Default)]
pub(crate) struct CountedEvent {
    pub(crate) name: String,
    pub(crate) attr: Attr,
    /// The same for an event on each of several PMUs, and the name for those together.
    pub(crate) origin: usize,
    pub(crate) merged_name: String,
    pub(crate) pmu: Option<String>,
    pub(crate) is_of_core: bool,
    /// Whether it is enabled all the time that a thread runs, even on another kind of core.
    pub(crate) follows_threads: bool,
    pub(crate) cgroup: Option<String>,
    pub(crate) scale: f64,
    pub(crate) unit: String,
    pub(crate) time: Option<Time>,
}

/// For each event, the state of its counters since the start, each after its CPU or thread. An
/// event that the machine lacks has none.
pub(crate) type Snapshot = Vec<Vec<(u32, Totals)>>;

/// A count, and the nanoseconds for which it was enabled and running.
pub(crate) type Totals = [u64; 3];

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) events: Vec<CountedEvent>,
    pub(crate) aggregation: Aggregation,
    /// By CPU or thread. It is empty without a breakdown.
    pub(crate) places: BTreeMap<u32, Place>,
    /// By CPU, the lines of the events in `per_core`, where each CPU has a line for the others.
    pub(crate) cores: BTreeMap<u32, Place>,
    /// The positions of the events with the term `percore`.
    pub(crate) per_core: BTreeSet<usize>,
    /// Whether counters are told apart by their CPUs, and not by their threads.
    pub(crate) is_by_cpu: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub(crate) place: Place,
    pub(crate) name: String,
    /// The first of the events that it adds up.
    pub(crate) event: CountedEvent,
    /// How many counters those have here; none if the machine lacks them.
    pub(crate) counters: usize,
    pub(crate) sum: Sum,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sum {
    /// A float would lose the last digits of a large count.
    pub(crate) count: u128,
    pub(crate) enabled: u64,
    pub(crate) running: u64,
}

impl Tally {
    /// What was counted between two snapshots. `before` may be empty.
    pub(crate) fn counts(
        self: &Arc<Self>,
        now: Snapshot,
        before: &Snapshot,
        elapsed: Duration,
    ) -> Counts {
        let growth = subtract(&now, before);
        let mut lines: Vec<_> =
            self.merged().iter().flat_map(|members| self.lines(members, &growth)).collect();
        if self.aggregation.breakdown.needs_topology() {
            lines.sort_by(|a, b| a.place.cmp(&b.place));
        }
        Counts { lines, elapsed, cpu_time: None, tally: Arc::clone(self), totals: now }
    }

    /// The events that share lines, by their positions.
    fn merged(&self) -> Vec<Vec<usize>> {
        let mut all: Vec<Vec<usize>> = Vec::new();
        let mut by_origin = BTreeMap::new();
        for (position, event) in self.events.iter().enumerate() {
            let merges = if event.is_of_core {
                self.aggregation.merges_cores
            } else {
                event.pmu.is_some() && self.aggregation.breakdown != Breakdown::Cpu
            };
            let mut index = all.len();
            if merges {
                // An event that joins the group of each kind of core is one PMU's twice.
                let is_new = |&shared: &usize| {
                    all[shared].iter().all(|&other| self.events[other].pmu != event.pmu)
                };
                let key = (event.origin, &event.cgroup, &event.unit);
                index = by_origin.get(&key).copied().filter(is_new).unwrap_or(index);
                by_origin.insert(key, index);
            }
            all.resize(all.len().max(index + 1), Vec::new());
            all[index].push(position);
        }
        all
    }

    fn lines(&self, members: &[usize], growth: &Snapshot) -> Vec<Line> {
        let event = &self.events[members[0]];
        let is_per_core = self.per_core.contains(&members[0]) && !self.cores.is_empty();
        let places = if is_per_core { &self.cores } else { &self.places };
        let mut by_place = BTreeMap::<&Place, Vec<(u32, Totals)>>::new();
        for &(key, totals) in members.iter().flat_map(|&member| &growth[member]) {
            by_place
                .entry(places.get(&key).unwrap_or(&Place::All))
                .or_default()
                .push((key, totals));
        }
        if is_per_core && self.aggregation.repeats_cores {
            let of_its_core =
                |(cpu, place)| Some((place, by_place.get(self.cores.get(cpu)?)?.clone()));
            by_place = self.places.iter().filter_map(of_its_core).collect();
        }
        if by_place.is_empty() {
            let everywhere: BTreeSet<_> = self.places.values().collect();
            let nowhere = everywhere.is_empty().then_some(&Place::All);
            by_place.extend(everywhere.into_iter().chain(nowhere).map(|place| (place, Vec::new())));
        }
        let name = if members.len() > 1 { &event.merged_name } else { &event.name };
        let line = |(place, mut counters): (&Place, Vec<_>)| {
            if members.len() > 1 && event.follows_threads {
                counters = join_kinds_of_core(&counters);
            }
            let mut sum = Sum::default();
            counters.iter().for_each(|&(_, totals)| sum.add(totals, self.aggregation.is_unscaled));
            let (place, name, event) = (place.clone(), name.clone(), event.clone());
            Line { place, name, event, counters: counters.len(), sum }
        };
        by_place.into_iter().map(line).collect()
    }
}

pub(crate) fn subtract(now: &Snapshot, before: &Snapshot) -> Snapshot {
    let mut growth = now.clone();
    let earlier = before.iter().map(|counters| counters.iter().map(|(_, totals)| totals));
    for (counters, earlier) in growth.iter_mut().zip(earlier) {
        for ((_, totals), earlier) in counters.iter_mut().zip(earlier) {
            *totals = std::array::from_fn(|part| totals[part].saturating_sub(earlier[part]));
        }
    }
    growth
}

/// A thread is on one kind of core at a time, so its counters there are the parts of one. Scaling
/// each up to the whole time would count the thread once for each kind.
fn join_kinds_of_core(counters: &[(u32, Totals)]) -> Vec<(u32, Totals)> {
    let mut by_thread = BTreeMap::<u32, Totals>::new();
    for &(tid, [count, enabled, running]) in counters {
        let joined = by_thread.entry(tid).or_default();
        *joined = [
            joined[0].saturating_add(count),
            joined[1].max(enabled),
            joined[2].saturating_add(running),
        ];
    }
    by_thread.into_iter().collect()
}

impl Sum {
    fn add(&mut self, [count, enabled, running]: Totals, is_unscaled: bool) {
        let whole = if is_unscaled { running } else { enabled.max(running) };
        let scaled = (u128::from(count) * u128::from(whole)).checked_div(running.into());
        self.count = self.count.saturating_add(scaled.unwrap_or(0));
        self.enabled = self.enabled.saturating_add(enabled);
        self.running = self.running.saturating_add(running);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_counters_growth_is_scaled_by_its_own_times() {
        let now = vec![vec![(0, [150, 500, 200]), (1, [7, 400, 400]), (2, [0, 400, 0])]];
        let tally = Arc::new(Tally { events: vec![CountedEvent::default()], ..Tally::default() });
        let counts = tally.counts(now, &vec![vec![(0, [100, 100, 100])]], Duration::ZERO);
        assert_eq!(counts.lines[0].sum, Sum { count: 207, enabled: 1200, running: 500 });
    }
}
