//! Writes counts to a file that perf reads.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Seek, Write};
use std::time::Duration;

use event_targets::sampling::describe_machine;
use perf_events::{CpuList, Host, KernelFiles, Pmu, Topology};
use perfdata_format::{
    Cache, Caches, Event, FeatureId, Features, Metadata, NumaNode, SampleType, StatRecord, Writer,
};

use super::{
    BREAKDOWN, BREAKDOWNS, CACHE_LEVEL, INTERVAL, IS_SCALED, LAST_CACHE_LEVEL, OLD_BREAKDOWNS,
};
use crate::Counts;
use crate::places::Place;
use crate::tally::{Tally, Totals};

/// Writes the counts of one run, interval by interval.
#[derive(Debug)]
#[doc(hidden)]
pub struct CountsWriter<W> {
    writer: Writer<W>,
    /// The CPUs or threads. An event has an ID for each.
    keys: Vec<u32>,
}

#[doc(hidden)]
impl<W: Write + Seek> CountsWriter<W> {
    /// Takes the events from the run's first counts, which it does not write yet.
    pub fn new(
        out: W,
        is_pipe: bool,
        first: &Counts,
        host: &Host,
        command_line: Vec<String>,
        interval: Option<Duration>,
    ) -> io::Result<Self> {
        let tally = &first.tally;
        let keys: BTreeSet<u32> = first.totals.iter().flatten().map(|&(key, _)| key).collect();
        let keys = Vec::from_iter(keys);
        let mut metadata = Metadata::default();
        for (position, event) in tally.events.iter().enumerate() {
            let ids = (0..keys.len().max(1)).map(|index| id_of(position, index)).collect();
            let mut attr = event.attr.clone();
            // In a pipe, `perf script` takes an event that has any field for a sampled one.
            attr.sample_type = if is_pipe { SampleType::empty() } else { SampleType::IDENTIFIER };
            metadata.events.push(Event::new(&event.name, attr, ids));
        }
        describe(host, &mut metadata.features);
        metadata.features.command_line = Some(command_line);
        let start = if is_pipe { Writer::pipe } else { Writer::file };
        let mut this = Self { writer: start(out, metadata)?, keys };
        for (position, event) in tally.events.iter().enumerate() {
            if event.scale != 1.0 || !event.unit.is_empty() {
                let (id, unit) = (id_of(position, 0), event.unit.clone());
                this.write(&StatRecord::Scale { id, scale: event.scale, unit })?;
            }
        }
        this.write_targets(tally)?;
        this.write(&settings(tally, interval))?;
        Ok(this)
    }

    /// Without the end of an interval, the counts are the totals of a run that has none.
    pub fn write_round(
        &mut self,
        interval_end: Option<Duration>,
        counts: &Counts,
    ) -> io::Result<()> {
        for (position, counters) in counts.totals.iter().enumerate() {
            // A CPU may have a counter for each of several threads, and a thread for several CPUs.
            let mut by_key = BTreeMap::<u32, Totals>::new();
            for (key, totals) in counters {
                let sum = by_key.entry(*key).or_default();
                *sum = std::array::from_fn(|part| sum[part].saturating_add(totals[part]));
            }
            for (key, totals) in by_key {
                let index = self.keys.binary_search(&key).unwrap_or(0);
                let (cpu, thread) =
                    if counts.tally.is_by_cpu { (Some(key), 0) } else { (None, index as u32) };
                self.write(&StatRecord::Value { id: id_of(position, index), cpu, thread, totals })?;
            }
        }
        let time = interval_end.unwrap_or(counts.elapsed).as_nanos() as u64;
        self.write(&StatRecord::Round { is_final: interval_end.is_none(), time })?;
        self.writer.flush()
    }

    pub fn finish(self) -> io::Result<()> {
        self.writer.finish().map(drop)
    }

    fn write_targets(&mut self, tally: &Tally) -> io::Result<()> {
        let thread = |&tid: &u32| match tally.places.get(&tid) {
            Some(Place::Thread { comm, .. }) => (tid.into(), comm.clone()),
            _ => (tid.into(), String::new()),
        };
        let (threads, cpus) = if tally.is_by_cpu || self.keys.is_empty() {
            (vec![(-1, String::new())], self.keys.clone())
        } else {
            (self.keys.iter().map(thread).collect(), Vec::new())
        };
        self.write(&StatRecord::Threads(threads))?;
        self.write(&StatRecord::Cpus(cpus))
    }

    fn write(&mut self, record: &StatRecord) -> io::Result<()> {
        self.writer.write_bytes(&record.to_bytes()?)
    }
}

fn id_of(event: usize, key: usize) -> u64 {
    (event as u64 + 1) << 32 | key as u64
}

fn settings(tally: &Tally, interval: Option<Duration>) -> StatRecord {
    let aggregation = tally.aggregation;
    let number = BREAKDOWNS.iter().position(|&known| known == aggregation.breakdown).unwrap_or(1);
    let mut settings = vec![
        (BREAKDOWN, number as u64),
        (INTERVAL, interval.unwrap_or_default().as_millis() as u64),
        (IS_SCALED, (!aggregation.is_unscaled).into()),
    ];
    // perf 6.1 warns of this setting, so it is left out where both mean the same.
    if OLD_BREAKDOWNS.get(number) != Some(&aggregation.breakdown) {
        settings.push((CACHE_LEVEL, aggregation.cache_level.map_or(LAST_CACHE_LEVEL, u64::from)));
    }
    StatRecord::Config(settings)
}

/// With the nodes and caches, so that a reader can add up by those.
fn describe(host: &Host, features: &mut Features) {
    let files = KernelFiles::of_this_machine();
    describe_machine(host, &Pmu::all(files.sysfs()), features);
    features.other.insert(FeatureId::STAT, Vec::new());
    let mut topology = Topology::read(&files, &host.online_cpus);
    topology.read_caches(&files);
    let (mut nodes, mut caches) = (BTreeMap::<_, Vec<u32>>::new(), BTreeMap::<_, Vec<u32>>::new());
    for (&cpu, position) in &topology.cpus {
        nodes.entry(position.node).or_default().push(cpu);
        position.caches.iter().for_each(|cache| caches.entry(cache).or_default().push(cpu));
    }
    let list = |cpus: Vec<u32>| CpuList::from_iter(cpus).to_string();
    let node =
        |(number, cpus)| NumaNode { number, total_memory: 0, free_memory: 0, cpus: list(cpus) };
    features.numa_nodes = Some(nodes.into_iter().map(node).collect());
    let cache = |((&level, _), cpus)| {
        let (kind, size) = ("Unified".to_owned(), String::new());
        Cache { level, line_size: 0, sets: 0, ways: 0, kind, size, cpus: list(cpus) }
    };
    features.caches = Some(Caches { version: 1, caches: caches.into_iter().map(cache).collect() });
}
