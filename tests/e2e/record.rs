//! `perf-cli record`, judged by what we and both perfs read in its files.

mod attaching;
mod attributes;
mod bad_input;
mod ending;
mod events;
mod habits;
mod hardware_traces;
mod outputs;
mod sample_filter;
mod series;
mod targets;
mod unwind;

use harness::{Peer, Scratch};

/// The lines that `script` prints for `perf.data`, with single spaces. We and both perfs must
/// print the same, and complain of nothing.
#[track_caller]
fn script(scratch: &Scratch, flags: &str) -> Vec<String> {
    let words = format!("script -i perf.data {flags}");
    let [old, new] = Peer::ALL.map(|peer| scratch.peer(peer, &words));
    let [old, new, ours] = [old, new, scratch.perf_cli(&words)].map(|reader| {
        let outcome = reader.reads();
        // We say why nothing is shown.
        if !outcome.stdout.is_empty() {
            outcome.assert_quiet();
        }
        let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        outcome.stdout.lines().map(tidy).collect::<Vec<_>>()
    });
    assert_eq!(old, new, "the two perfs disagree");
    assert_eq!(ours, new, "we disagree with the perfs");
    new
}

/// How many samples are in the hot function.
#[track_caller]
fn hot_samples(scratch: &Scratch) -> usize {
    // The two perfs name PLT stubs and aliases differently, so only this name is compared.
    script(scratch, "-G -F comm,tid,time,event,ip");
    let hot = script(scratch, "-G -F comm,ip,sym -S hot_leaf");
    hot.iter().filter(|line| line.starts_with("hot ") && line.ends_with(" hot_leaf")).count()
}

/// The workload's 200 ms give 800 samples, and a busy virtual machine can cost many of them.
#[track_caller]
fn assert_hot(scratch: &Scratch) {
    let samples = hot_samples(scratch);
    assert!(samples >= 50, "only {samples} samples are in hot_leaf");
}
