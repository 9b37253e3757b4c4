//! Which instructions of a stream are sampled, and how many cycles they took.

use crate::Period;
use crate::time::Clock;

/// Counts down to the next sampled instruction.
#[derive(Clone, Debug)]
pub(super) struct Sampler {
    pace: Pace,
    /// The instructions since the last sample.
    passed: u64,
}

#[derive(Clone, Debug)]
enum Pace {
    Instructions(u64),
    /// The trace has no time for each instruction, so each is taken to need one tick.
    Ticks {
        /// A power of two, as in perf.
        period: u64,
        estimate: u64,
        /// The start of the period that was last sampled, unless tracing has only just begun.
        sampled: Option<u64>,
    },
}

/// The instructions and cycles that one event has still to tell of.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Effort {
    pub(super) instructions: u64,
    pub(super) cycles: u64,
}

impl Sampler {
    pub(super) fn new(period: Period, clock: &Clock) -> Self {
        let in_ticks = |ticks: u64| Pace::Ticks {
            period: 1 << ticks.max(1).ilog2(),
            estimate: 0,
            sampled: None,
        };
        let pace = match period {
            Period::Instructions(count) => Pace::Instructions(count.max(1)),
            Period::Ticks(ticks) => in_ticks(ticks),
            Period::Nanoseconds(nanoseconds) => in_ticks(clock.ticks_in(nanoseconds)),
        };
        Self { pace, passed: 0 }
    }

    pub(super) fn set_time(&mut self, ticks: u64) {
        if let Pace::Ticks { estimate, .. } = &mut self.pace {
            *estimate = ticks;
        }
    }

    /// Time that was not traced earns no sample.
    pub(super) fn pause(&mut self) {
        if let Pace::Ticks { sampled, .. } = &mut self.pace {
            *sampled = None;
        }
    }

    /// Passes at most `count` instructions, and stops after one that is sampled. Gives how many it
    /// passed, and for a sample, how many that stands for.
    #[inline]
    pub(super) fn advance(&mut self, count: u64) -> (u64, Option<u64>) {
        let distance = match &mut self.pace {
            Pace::Instructions(period) => *period - self.passed,
            Pace::Ticks { period, estimate, sampled } => {
                let start = |ticks: u64| ticks & !(*period - 1);
                let sampled = *sampled.get_or_insert(start(estimate.saturating_add(1)));
                sampled.saturating_add(*period).saturating_sub(*estimate).max(1)
            }
        };
        let taken = distance.min(count);
        self.passed += taken;
        if let Pace::Ticks { period, estimate, sampled } = &mut self.pace {
            *estimate = estimate.saturating_add(taken);
            if taken == distance {
                *sampled = Some(*estimate & !(*period - 1));
            }
        }
        (taken, (taken == distance).then(|| std::mem::take(&mut self.passed)))
    }
}

impl Effort {
    /// What has come since `told`, which catches up; or nothing, if no cycles have passed.
    #[inline]
    pub(super) fn since(self, told: &mut Self) -> Self {
        if self.cycles == told.cycles {
            return Self::default();
        }
        let old = std::mem::replace(told, self);
        Self {
            instructions: self.instructions - old.instructions,
            cycles: self.cycles - old.cycles,
        }
    }
}
