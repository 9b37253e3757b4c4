//! Finds the threads that only slept, for [`no_idle_threads`](super::ProfileOptions::no_idle_threads).

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::wall_time::WallTime;
use super::{Profile, Thread, Weight};
use crate::{Wait, printable_text};

/// Of an idle thread's time, under this share is on a CPU, and at least this share is blocked.
const MOST_RUNNING: f64 = 0.01;
const LEAST_BLOCKED: f64 = 0.9;
/// Shorter sleeps are taken for waits in the course of work: for a disk, a lock or a client.
const SHORTEST_MEAN_SLEEP_NANOS: u64 = 10_000_000;
const MOST_NAMES: usize = 8;

/// A thread's number and birth, which stay when it is renamed.
pub(super) type TaskKey = (i32, u64);

#[derive(Default)]
pub(super) struct IdleThreads {
    /// By the position in [`Profile::threads`]. It may be empty.
    is_idle: Vec<bool>,
    /// What was left out.
    pub(super) note: Option<String>,
}

#[derive(Default)]
struct Activity<'p> {
    name: &'p [u8],
    running: Weight,
    runnable: Weight,
    blocked: Weight,
    /// The part of those that the filters kept.
    selected: Weight,
}

impl IdleThreads {
    /// `filtered` are the samples that the profile lacks, with their threads and events. A thread is
    /// judged by all that it did.
    pub(super) fn find(
        profile: &Profile,
        wall_time: &WallTime,
        filtered: impl Iterator<Item = ((TaskKey, usize), Weight)>,
    ) -> Self {
        let (recording, mut threads) = (&profile.recording, BTreeMap::<_, Activity<'_>>::new());
        for entry in &profile.entries {
            let Some(time) = wall_time.in_time(recording, entry.event, entry.weight) else {
                continue;
            };
            let activity = threads.entry(key(&profile[entry.thread])).or_default();
            activity.add(recording.events[entry.event].wait(), time);
            activity.selected += time;
        }
        for ((key, event), weight) in filtered {
            let time = wall_time.in_time(recording, event, weight);
            if let Some((activity, time)) = threads.get_mut(&key).zip(time) {
                activity.add(recording.events[event].wait(), time);
            }
        }
        for thread in &profile.threads {
            threads.entry(key(thread)).and_modify(|activity| activity.name = &thread.comm);
        }

        let (count, total) = (threads.len(), wall_time.total(profile));
        threads.retain(|_, activity| activity.is_idle());
        if threads.is_empty() {
            return Self::default();
        }
        if threads.len() == count {
            let note = "every thread only slept, so none is left out as idle";
            return Self { note: Some(note.into()), ..Self::default() };
        }
        Self {
            is_idle: profile
                .threads
                .iter()
                .map(|thread| threads.contains_key(&key(thread)))
                .collect(),
            note: Some(describe(&Vec::from_iter(threads.values()), total)),
        }
    }

    pub(super) fn has(&self, thread: super::ThreadId) -> bool {
        self.is_idle.get(thread.index()) == Some(&true)
    }
}

impl Activity<'_> {
    fn add(&mut self, wait: Option<Wait>, time: Weight) {
        match wait {
            None => self.running += time,
            Some(Wait::Runnable) => self.runnable += time,
            Some(Wait::Blocked) => self.blocked += time,
        }
    }

    fn is_idle(&self) -> bool {
        let [running, runnable, blocked] =
            [self.running, self.runnable, self.blocked].map(|time| time.period as f64);
        let all = running + runnable + blocked;
        running < MOST_RUNNING * all
            && blocked >= LEAST_BLOCKED * all
            && self.blocked.period / self.blocked.samples.max(1) >= SHORTEST_MEAN_SLEEP_NANOS
    }
}

fn key(thread: &Thread) -> TaskKey {
    (thread.tid, thread.birth)
}

fn describe(idle: &[&Activity<'_>], total: Weight) -> String {
    let mut counts = BTreeMap::<&[u8], usize>::new();
    idle.iter().for_each(|activity| *counts.entry(activity.name).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    let named = |&(name, count): &(&[u8], usize)| match count {
        1 => printable_text(name),
        _ => format!("{} ({count})", printable_text(name)),
    };
    let mut names = Vec::from_iter(counts.iter().take(MOST_NAMES).map(named));
    names.extend((counts.len() > MOST_NAMES).then(|| "and others".to_owned()));

    let time: Weight = idle.iter().map(|activity| activity.selected).sum();
    let share = 100.0 * time.period as f64 / total.period.max(1) as f64;
    let threads = if idle.len() == 1 { "thread is" } else { "threads are" };
    format!(
        "{} idle {threads} left out, with {share:.1}% of the wall time: {}",
        idle.len(),
        names.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_sleeps_with_little_between_them_are_idle() {
        let time = |samples, millis: u64| Weight { samples, period: millis * 1_000_000 };
        for (what, running, runnable, sleeps, expected) in [
            ("asleep throughout", 0, 0, 1, true),
            ("ticking on a busy machine", 2, 50, 10, true),
            ("waiting for a disk", 5, 0, 500, false),
            ("working a little", 20, 0, 2, false),
            ("starved", 1, 400, 2, false),
        ] {
            let activity = Activity {
                running: time(1, running),
                runnable: time(1, runnable),
                blocked: time(sleeps, 1000),
                ..Activity::default()
            };
            assert_eq!(activity.is_idle(), expected, "{what}");
        }
    }
}
