//! How many of a workload's threads were running at each moment, and so what each sample cost in
//! elapsed time: its period, divided by that number.

use perfdata_format::{Record, RecordKind};

use super::{Entry, Profile, Weight};
use crate::numbered::Numbered;

/// The records that change the number.
pub(super) const RECORD_KINDS: [RecordKind; 2] = [RecordKind::SWITCH, RecordKind::EXIT];

/// What a worker notes, as it sees only some of the records.
#[derive(Default)]
pub(super) struct ParallelismNotes {
    /// Times, and by how much the number changed then.
    changes: Vec<(u64, i64)>,
    /// The samples that a filter turned down, which still count towards the totals.
    filtered: Vec<FilteredSample>,
}

struct FilteredSample {
    time: Option<u64>,
    period: u64,
    event: usize,
}

impl ParallelismNotes {
    pub(super) fn note_record(&mut self, record: &Record<'_>, time: u64) {
        match record {
            Record::Switch(switch) => self.changes.push((time, if switch.is_out { -1 } else { 1 })),
            // A thread that ends is not seen to leave its CPU.
            Record::Exit(_) => self.changes.push((time, -1)),
            _ => {}
        }
    }

    pub(super) fn note_filtered(&mut self, time: Option<u64>, period: u64, event: usize) {
        self.filtered.push(FilteredSample { time, period, event });
    }

    /// Leaves `other` empty.
    pub(super) fn append(&mut self, other: &mut Self) {
        self.changes.append(&mut other.changes);
        self.filtered.append(&mut other.filtered);
    }

    /// Divides the entries of a profile that has its timeline by the number of threads, and fills in
    /// their latencies.
    pub(super) fn apply(self, profile: &mut Profile) {
        let cpus = profile.recording.metadata.features.cpu_count.as_ref();
        let most = cpus.map_or(u32::MAX, |cpus| cpus.online.max(1));
        let levels = levels(self.changes);
        let level_at = |time: Option<u64>| {
            let passed = levels.partition_point(|&(start, _)| Some(start) <= time);
            let level = levels[..passed].last().map_or(1, |&(_, level)| level);
            // Lost records can leave the number anywhere.
            level.clamp(1, most.into()) as u32
        };
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);

        profile.latency_totals = vec![0; profile.totals.len()];
        let mut parts = Numbered::default();
        for moment in &mut profile.timeline {
            let (whole, parallelism) = (&profile.entries[moment.entry], level_at(moment.time));
            let new_part =
                |_: &_| Entry { parallelism, weight: Weight::default(), ..whole.clone() };
            moment.entry = parts.number((moment.entry, parallelism), new_part) as usize;
            let (entry, latency) =
                (&mut parts.values[moment.entry], moment.period / u64::from(parallelism));
            entry.weight += Weight { samples: 1, period: moment.period };
            add(&mut entry.latency, latency);
            add(&mut profile.latency_totals[entry.event], latency);
        }
        profile.entries = parts.values;
        for FilteredSample { time, period, event } in self.filtered {
            add(&mut profile.latency_totals[event], period / u64::from(level_at(time)));
        }
    }
}

/// Each time with the number from then on. The workload is running when its recording starts.
fn levels(mut changes: Vec<(u64, i64)>) -> Vec<(u64, i64)> {
    changes.sort_unstable();
    let mut level = 1;
    for (_, change) in &mut changes {
        level += *change;
        *change = level;
    }
    changes
}
