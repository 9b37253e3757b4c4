//! Decoding Intel PT, on traces of single-stepped programs.

mod against_perf;
mod bad_input;
mod decoded;
mod truth;

use std::sync::LazyLock;

use harness::intel_pt::{TraceRecording, Truth};
use harness::{Arch, Need, Scratch, SteppedRun, workload};

const STEPPING: Need = Need::Host(Arch::Amd64);
const PARTS: &str = "calls library signals longjmp threads ptwrite";

static RUN: LazyLock<SteppedRun> = LazyLock::new(|| SteppedRun::of(&workload("winding.c"), PARTS));

/// A folder with a perf.data of `winding.c`, and what really ran.
fn recorded(recording: TraceRecording) -> (Scratch, Truth) {
    recorded_from(&RUN, recording)
}

fn recorded_from(run: &SteppedRun, recording: TraceRecording) -> (Scratch, Truth) {
    let scratch = Scratch::new();
    let truth = recording.write(run, &scratch.path("perf.data"));
    (scratch, truth)
}

/// Unlike `assert_eq!`, it shows only where two long lists part.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T], what: &str) {
    let alike =
        found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
    let around =
        |list: &[T]| format!("{:#x?}", &list[alike.saturating_sub(1)..list.len().min(alike + 2)]);
    assert!(
        found == expected,
        "{what}: after {alike} alike, found {} of {}, and expected {} of {}",
        around(found),
        found.len(),
        around(expected),
        expected.len()
    );
}
