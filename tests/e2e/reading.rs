//! The commands that read a recording: `script`, `report`, `evlist` and `buildid-list`.

mod bad_input;
mod branch_paths;
mod dump;
mod fields;
mod flags;
mod foreign;
mod joined;
mod known_truth;
mod like_perf;
mod stitched_stacks;

use harness::{Scratch, workload};

/// A folder whose `perf.data` is our recording of `hot.c`.
#[track_caller]
fn recorded(flags: &str, arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    let record = scratch.perf_cli(&format!("record {flags}"));
    record.arg(workload("hot.c")).words(arguments).succeeds();
    scratch
}
