//! `perf-cli sched`.

mod against_perf;
mod bad_input;
mod explanations;
mod real_kernel;
mod timeline;

use harness::sched::SchedRecording;
use harness::{Peer, Scratch};
use serde_json::Value;

const MS: u64 = 1_000_000;

/// A time in milliseconds after the first second, and a CPU.
fn at(milliseconds: u64, cpu: u32) -> (u64, u32) {
    (1000 * MS + milliseconds * MS, cpu)
}

/// A folder with the perf.data that `write` makes, of two CPUs and the threads `ten[10]`,
/// `eleven[11]` and `twelve[12/11]`.
fn made_up(write: impl FnOnce(&mut SchedRecording)) -> Scratch {
    let scratch = Scratch::new();
    let mut recording = SchedRecording::create(&scratch.path("perf.data"), 2);
    recording.thread(10, 10, "ten").thread(11, 11, "eleven").thread(11, 12, "twelve");
    write(&mut recording);
    recording.finish();
    scratch
}

fn json(scratch: &Scratch, words: &str) -> Value {
    serde_json::from_str(&scratch.perf_cli(words).succeeds().stdout).unwrap()
}

fn json_lines(scratch: &Scratch, words: &str) -> Vec<Value> {
    let text = scratch.perf_cli(words).succeeds().stdout;
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The lines of ours and of perf 7.3. A summary's are sorted, as perf lists its threads in no order.
fn both_outputs(scratch: &Scratch, words: &str) -> [Vec<String>; 2] {
    [scratch.perf_cli(words), scratch.peer(Peer::Perf7, words)].map(|command| {
        let mut lines: Vec<_> = command.succeeds().stdout.lines().map(str::to_owned).collect();
        let summary = lines.iter().position(|line| line.ends_with(" summary"));
        let start = summary.unwrap_or(lines.len());
        lines[start..].sort();
        lines
    })
}

#[track_caller]
fn assert_same_as_perf(scratch: &Scratch, words: &str) {
    let [ours, perfs] = both_outputs(scratch, words);
    for (number, (ours, perfs)) in ours.iter().zip(&perfs).enumerate() {
        assert_eq!(ours, perfs, "line {number} of `{words}`");
    }
    assert_eq!(ours.len(), perfs.len(), "{words}");
    assert!(ours.len() > 8, "`{words}` shows nothing");
}
