//! Keeps events from being paired across lost records.
//!
//! A loss is told of at its end. While one CPU's buffer was full the others went on, so a thread
//! that moved between them may seem to have ended one wait with the end of another. Events are
//! therefore held back for a while, and those from the time of a loss are thrown away.

use std::collections::VecDeque;

use foldhash::HashMap;
use perf_session::{BatchSample, SideRecord};
use perfdata_format::LossCause;

/// How many events are held back.
const CAPACITY: usize = 1 << 16;
/// A recorder that is behind drops all CPUs' samples within one round, which is far shorter than this.
const LONGEST_ROUND: u64 = 250_000_000;

/// What comes out of a [`GapFilter`].
pub(super) enum Passed<E> {
    Event(E),
    /// Events are missing here, so nothing before it may be paired with anything after it.
    Gap,
}

struct Held<E> {
    passed: Passed<E>,
    time: u64,
    is_sample: bool,
}

pub(super) struct GapFilter<E> {
    held: VecDeque<Held<E>>,
    /// The time of each CPU's latest sample.
    latest_by_cpu: HashMap<u32, u64>,
    /// The time of the latest event.
    pub(super) latest: u64,
    /// The samples that were thrown away.
    pub(super) discarded: u64,
}

impl<E> GapFilter<E> {
    pub(super) fn new() -> Self {
        Self { held: VecDeque::new(), latest_by_cpu: HashMap::default(), latest: 0, discarded: 0 }
    }

    /// Adds what a sample said. One that cannot be understood is as bad as a lost one.
    pub(super) fn add_sample(&mut self, sample: &BatchSample<'_>, event: Option<E>) {
        match event {
            Some(event) => self.add_hit(sample.time.unwrap_or(0), sample.cpu, event),
            None => {
                self.discarded += 1;
                self.hold(Passed::Gap, self.latest, false);
            }
        }
    }

    /// Adds what another record said, which stays true whatever was lost.
    pub(super) fn add_record(&mut self, time: u64, event: E) {
        self.hold(Passed::Event(event), time, false);
    }

    pub(super) fn add_loss(&mut self, record: &SideRecord<'_>) {
        match LossCause::from_misc(record.misc) {
            LossCause::TrackingBufferFull => {}
            LossCause::Backlog => self.lose(None),
            _ => self.lose(record.cpu),
        }
    }

    /// The next of the events that need be held no longer.
    pub(super) fn next_due(&mut self) -> Option<Passed<E>> {
        if self.held.len() > CAPACITY { self.next_held() } else { None }
    }

    /// The next of all events, once no more will come.
    pub(super) fn next_held(&mut self) -> Option<Passed<E>> {
        self.held.pop_front().map(|held| held.passed)
    }

    fn add_hit(&mut self, time: u64, cpu: Option<u32>, event: E) {
        self.latest_by_cpu.insert(cpu.unwrap_or(0), time);
        self.hold(Passed::Event(event), time, true);
    }

    fn lose(&mut self, cpu: Option<u32>) {
        let began = match cpu {
            Some(cpu) => self.latest_by_cpu.get(&cpu).copied().unwrap_or(0),
            None => {
                let earliest = self.latest_by_cpu.values().copied().min().unwrap_or(0);
                earliest.max(self.latest.saturating_sub(LONGEST_ROUND))
            }
        };
        let first_in_doubt = self.held.partition_point(|held| held.time <= began);
        let in_doubt = self.held.split_off(first_in_doubt);
        self.held.push_back(Held { passed: Passed::Gap, time: began, is_sample: false });
        for held in in_doubt {
            match held {
                Held { is_sample: true, .. } => self.discarded += 1,
                Held { passed: Passed::Gap, .. } => {}
                held => self.held.push_back(held),
            }
        }
    }

    fn hold(&mut self, passed: Passed<E>, time: u64, is_sample: bool) {
        self.latest = self.latest.max(time);
        self.held.push_back(Held { passed, time: self.latest, is_sample });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_other_cpus_saw_during_a_loss_is_thrown_away() {
        let mut filter = GapFilter::new();
        filter.add_hit(10, Some(1), "earlier");
        filter.add_hit(20, Some(0), "begin");
        filter.add_record(30, "mapping");
        filter.add_hit(40, Some(1), "the end of another wait");
        filter.lose(Some(0));
        filter.add_hit(50, Some(0), "later");
        let passed = std::iter::from_fn(|| filter.next_held()).map(|passed| match passed {
            Passed::Event(name) => name,
            Passed::Gap => "gap",
        });
        assert_eq!(Vec::from_iter(passed), ["earlier", "begin", "gap", "mapping", "later"]);
        assert_eq!(filter.discarded, 1);
    }
}
