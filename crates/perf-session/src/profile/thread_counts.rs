//! The counts that the kernel reports as each thread ends, with `record --stat`.

use foldhash::HashMap;
use perfdata_format::{Metadata, ThreadCounters};

/// What one thread counted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadCounts {
    /// Its process.
    pub pid: i32,
    /// Its own number.
    pub tid: i32,
    /// By the position of the event, summed over the CPUs. `None` where none was reported.
    pub counts: Vec<Option<u64>>,
}

/// One counter of one record.
pub(super) struct Reading {
    time: u64,
    pid: i32,
    tid: i32,
    id: Option<u64>,
    value: u64,
}

impl Reading {
    pub(super) fn all_of(record: &ThreadCounters<'_>, time: u64) -> Vec<Self> {
        let (pid, tid) = (record.pid, record.tid);
        let counters = record.counters.iter();
        counters
            .map(|counter| Self { time, pid, tid, id: counter.id, value: counter.value })
            .collect()
    }
}

/// In the order in which the threads ended.
pub(super) fn sum_by_thread(mut readings: Vec<Reading>, metadata: &Metadata) -> Vec<ThreadCounts> {
    let mut events = HashMap::default();
    for (position, event) in metadata.events.iter().enumerate() {
        events.extend(event.ids.iter().map(|&id| (id, position)));
    }
    readings.sort_by_key(|reading| (reading.time, reading.tid));

    let mut threads = Vec::new();
    let mut positions = HashMap::default();
    for Reading { pid, tid, id, value, .. } in readings {
        let event = id.map_or(Some(0), |id| events.get(&id).copied());
        let position = *positions.entry((pid, tid)).or_insert_with(|| {
            threads.push(ThreadCounts { pid, tid, counts: vec![None; metadata.events.len()] });
            threads.len() - 1
        });
        if let Some(count) = event.and_then(|event| threads[position].counts.get_mut(event)) {
            *count = Some(count.unwrap_or(0).saturating_add(value));
        }
    }
    threads
}
