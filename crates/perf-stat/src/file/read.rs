//! Reads the counts that we or perf stored.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use event_spec::Time;
use perf_events::{CpuList, Position, Topology};
use perf_session::printable_text;
use perfdata_format::{Error, EventKind, Features, Metadata, Reader, StatRecord};

use super::{BREAKDOWN, BREAKDOWNS, CACHE_LEVEL, IS_SCALED, LAST_CACHE_LEVEL, OLD_BREAKDOWNS};
use crate::places::Place;
use crate::tally::{CountedEvent, Snapshot, Tally, Totals};
use crate::{Aggregation, Breakdown, Counts, defaults};

#[derive(Debug)]
#[doc(hidden)]
pub struct CountsReader {
    reader: Reader,
    /// What the caller chose, in place of the file's own breakdown.
    chosen: Aggregation,
    stored: Aggregation,
    pending: VecDeque<StatRecord>,
    threads: Vec<(i64, String)>,
    /// By event, CPU and thread.
    values: BTreeMap<(usize, Option<u32>, u32), Totals>,
    event_of_id: HashMap<u64, usize>,
    /// Of the round before.
    previous: BTreeMap<(usize, Option<u32>, u32), Totals>,
    previous_time: Duration,
}

/// One round of a file.
#[derive(Debug)]
#[doc(hidden)]
pub struct StoredCounts {
    pub counts: Counts,
    /// When the interval ended, unless these are a whole run's totals.
    pub interval_end: Option<Duration>,
    /// Whether the events are the default ones.
    pub is_default_set: bool,
    /// Whether the file tells what the breakdown that was asked for needs.
    pub has_breakdown: bool,
}

#[doc(hidden)]
impl CountsReader {
    pub fn new(reader: Reader, chosen: Aggregation) -> Self {
        let (stored, pending, threads, values, event_of_id, previous, previous_time) =
            Default::default();
        Self {
            reader,
            chosen,
            stored,
            pending,
            threads,
            values,
            event_of_id,
            previous,
            previous_time,
        }
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    pub fn next_round(&mut self) -> Result<Option<StoredCounts>, Error> {
        loop {
            let Some(record) = self.pending.pop_front() else {
                let Some(block) = self.reader.next_block()? else { return Ok(None) };
                for record in block.records() {
                    self.pending.extend(StatRecord::parse(record)?);
                }
                continue;
            };
            match record {
                StatRecord::Threads(threads) => self.threads = threads,
                StatRecord::Config(settings) => {
                    self.stored = aggregation(&settings.into_iter().collect())
                }
                StatRecord::Value { id, cpu, thread, totals } => {
                    if let Some(event) = self.event_of(id) {
                        self.values.insert((event, cpu, thread), totals);
                    }
                }
                StatRecord::Round { is_final, time } => {
                    return Ok(Some(self.end_round(Duration::from_nanos(time), is_final)));
                }
                StatRecord::Cpus(_) | StatRecord::Scale { .. } => {}
            }
        }
    }

    fn event_of(&mut self, id: u64) -> Option<usize> {
        if self.event_of_id.is_empty() {
            for (position, event) in self.reader.metadata().events.iter().enumerate() {
                self.event_of_id.extend(event.ids.iter().map(|&id| (id, position)));
            }
        }
        self.event_of_id.get(&id).copied()
    }

    fn end_round(&mut self, time: Duration, is_final: bool) -> StoredCounts {
        let mut aggregation = Aggregation { merges_cores: self.chosen.merges_cores, ..self.stored };
        if self.chosen.breakdown != Breakdown::None {
            (aggregation.breakdown, aggregation.cache_level) =
                (self.chosen.breakdown, self.chosen.cache_level);
        }
        let is_by_cpu = self.values.keys().any(|(_, cpu, _)| cpu.is_some());
        let events = events(self.reader.metadata(), is_by_cpu);
        let places = self.places(aggregation, is_by_cpu);
        let has_breakdown = !places.is_empty() || self.chosen.breakdown == Breakdown::None;
        let is_default_set = defaults::are_default(events.iter().map(CountedEvent::generic_name));

        let (mut now, mut before) =
            (vec![Vec::new(); events.len()], vec![Vec::new(); events.len()]);
        for (counter @ &(event, cpu, thread), &totals) in &self.values {
            let key = cpu.unwrap_or(thread);
            now[event].push((key, totals));
            before[event].push((key, self.previous.get(counter).copied().unwrap_or_default()));
        }
        self.previous.clone_from(&self.values);
        let since = std::mem::replace(&mut self.previous_time, time);
        let (before, since) =
            if is_final { (Snapshot::new(), Duration::ZERO) } else { (before, since) };
        let tally = Arc::new(Tally { events, aggregation, places, is_by_cpu, ..Tally::default() });
        let counts = tally.counts(now, &before, time.saturating_sub(since));
        StoredCounts {
            counts,
            interval_end: (!is_final).then_some(time),
            is_default_set,
            has_breakdown,
        }
    }

    fn places(&self, aggregation: Aggregation, is_by_cpu: bool) -> BTreeMap<u32, Place> {
        let cpus: BTreeSet<u32> = self.values.keys().filter_map(|&(_, cpu, _)| cpu).collect();
        let features = &self.reader.metadata().features;
        match aggregation.breakdown {
            Breakdown::Thread if !is_by_cpu => {
                let thread = |(tid, comm): &(i64, String)| Place::Thread {
                    tid: *tid as u32,
                    comm: printable_text(comm.as_bytes()),
                };
                (0..).zip(self.threads.iter().map(thread)).collect()
            }
            Breakdown::Cpu => cpus.into_iter().map(|cpu| (cpu, Place::Cpu(cpu))).collect(),
            // No file says which cores form a cluster.
            Breakdown::Cluster => BTreeMap::new(),
            Breakdown::Node if features.numa_nodes.is_none() => BTreeMap::new(),
            Breakdown::Cache if features.caches.is_none() => BTreeMap::new(),
            breakdown => breakdown.domains(&topology(features, cpus), aggregation.cache_level),
        }
    }
}

fn aggregation(settings: &BTreeMap<u64, u64>) -> Aggregation {
    let level = settings.get(&CACHE_LEVEL);
    let known = if level.is_some() { &BREAKDOWNS[..] } else { &OLD_BREAKDOWNS[..] };
    let breakdown = settings.get(&BREAKDOWN).and_then(|&number| known.get(number as usize));
    Aggregation {
        repeats_cores: false,
        breakdown: breakdown.copied().unwrap_or_default(),
        cache_level: level.filter(|&&level| level < LAST_CACHE_LEVEL).map(|&level| level as u32),
        merges_cores: false,
        is_unscaled: settings.get(&IS_SCALED) == Some(&0),
    }
}

fn events(metadata: &Metadata, is_by_cpu: bool) -> Vec<CountedEvent> {
    let pmus = metadata.features.pmu_mappings.as_deref().unwrap_or_default();
    let mut events: Vec<CountedEvent> = Vec::new();
    for (position, event) in metadata.events.iter().enumerate() {
        let name = printable_text(event.name_or_description(None).as_bytes());
        let is_generic = matches!(event.attr.kind, EventKind::HARDWARE | EventKind::HW_CACHE);
        let kind = if is_generic { (event.attr.config >> 32) as u32 } else { event.attr.kind.0 };
        let pmu = pmus.iter().find(|pmu| pmu.kind == kind && kind >= EventKind::RAW.0);
        let pmu = pmu.map(|pmu| pmu.name.as_str());
        let is_of_core = pmu.is_some_and(|pmu| metadata.is_core_pmu(pmu));
        let merged_name = match pmu.and_then(|pmu| Some((pmu, name.strip_prefix(pmu)?))) {
            Some((_, rest)) if is_of_core => rest.trim_matches('/').replace('/', ":"),
            Some((pmu, rest)) => format!("{}{rest}", perf_events::pmu_family(pmu)),
            None => name.clone(),
        };
        let is_twin =
            |other: &&CountedEvent| other.merged_name == merged_name && other.pmu.as_deref() != pmu;
        let origin = events.last().filter(is_twin).map_or(position, |twin| twin.origin);
        events.push(CountedEvent {
            time: Time::named(&name),
            name,
            attr: event.attr.clone(),
            origin,
            merged_name,
            pmu: pmu.map(str::to_owned),
            is_of_core,
            follows_threads: !is_by_cpu,
            cgroup: None,
            scale: event.scale_bits.map_or(1.0, f64::from_bits),
            unit: printable_text(event.unit.as_bytes()),
        });
    }
    events
}

fn topology(features: &Features, cpus: BTreeSet<u32>) -> Topology {
    let mut topology = Topology::default();
    let Some(stored) = &features.cpu_topology else { return topology };
    let number = |id: i32| id.try_into().unwrap_or(0);
    for cpu in cpus {
        let Some(&(core, socket)) = stored.core_and_socket_ids.get(cpu as usize) else { continue };
        let die = stored.die_ids.get(cpu as usize).map_or(0, |&die| number(die));
        let position =
            Position { core: number(core), socket: number(socket), die, ..Position::default() };
        topology.cpus.insert(cpu, position);
    }
    let list = |text: &str| text.parse::<CpuList>().unwrap_or_default();
    for node in features.numa_nodes.iter().flatten() {
        topology.set_node(node.number, &list(&node.cpus));
    }
    for cache in features.caches.iter().flat_map(|caches| &caches.caches) {
        let sharing = list(&cache.cpus);
        for (&cpu, position) in topology.cpus.iter_mut().filter(|(cpu, _)| sharing.contains(**cpu))
        {
            position.caches.insert(cache.level, sharing.iter().next().unwrap_or(cpu));
        }
    }
    topology
}
