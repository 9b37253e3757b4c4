//! The views of a hardware trace, on traces of a single-stepped program.

mod inject;
mod script;
mod sums;
mod timeline;

use std::sync::LazyLock;

use harness::intel_pt::{Timing, TraceRecording, Truth};
use harness::{Arch, Need, Scratch, SteppedRun, workload};

const STEPPING: Need = Need::Host(Arch::Amd64);
/// How often the part `calls` of `winding.c` calls `choose`, and how deep it goes into `descend`.
const CHOICES: usize = 20;
const DESCENTS: usize = 81;

/// It has one thread, so its samples have only one order.
static RUN: LazyLock<SteppedRun> =
    LazyLock::new(|| SteppedRun::of(&workload("winding.c"), "calls library signals longjmp"));
static THREADED_RUN: LazyLock<SteppedRun> =
    LazyLock::new(|| SteppedRun::of(&workload("winding.c"), "threads ptwrite"));

/// A thread's trace in one record, as perf forgets the open calls between two.
fn unbroken(timing: Timing) -> TraceRecording {
    TraceRecording { timing, psb_period: 1 << 20, time_slice: 1 << 20, ..TraceRecording::default() }
}

fn recorded(run: &SteppedRun, recording: TraceRecording) -> (Scratch, Truth) {
    let scratch = Scratch::new();
    let truth = recording.write(run, &scratch.path("perf.data"));
    (scratch, truth)
}

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str, what: &str) {
    assert!(!theirs.is_empty(), "{what}");
    for (number, (ours, theirs)) in ours.lines().zip(theirs.lines()).enumerate() {
        assert_eq!(ours, theirs, "line {} of {what}", number + 1);
    }
    assert_eq!(ours.lines().count(), theirs.lines().count(), "{what}");
}
