//! Reading a recording of the scheduler.
//!
//! A real one is of the whole system, so this one is simulated. It is complete, so our text must be
//! the same as that of perf 7.3.

use super::recording::{Recording, Source};
use super::rows::{Output, Row, row};

const SAME_TEXT: Output = Output::Lines(|ours, theirs| ours == theirs);

pub(super) const ROWS: &[Row] = &[
    row("sched-timehist", &SWITCHES, "sched timehist", SAME_TEXT),
    row("sched-latency", &SWITCHES, "sched latency", SAME_TEXT),
];

const SWITCHES: Recording = Recording {
    name: "switches",
    subject: "simulated switches on 8 CPUs, with their wake-ups and run times",
    samples: 1_000_000,
    needs: &[],
    source: Source::Generated(harness::sched::simulate),
};
