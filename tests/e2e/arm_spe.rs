//! Arm SPE traces, and the dump of any trace's packets.

mod dump;
mod samples;
mod views;

use harness::{Peer, Scratch};

#[track_caller]
fn assert_same_lines(ours: &str, theirs: &str, context: &str) {
    assert!(!theirs.is_empty(), "`{context}` gives nothing");
    for (number, (ours, theirs)) in (1..).zip(ours.lines().zip(theirs.lines())) {
        assert_eq!(ours, theirs, "line {number} of `{context}`");
    }
    assert_eq!(ours.lines().count(), theirs.lines().count(), "`{context}`");
}

#[track_caller]
fn assert_as_perf(scratch: &Scratch, words: &str) {
    let theirs = scratch.peer(Peer::Perf7, words).succeeds().stdout;
    assert_same_lines(&scratch.perf_cli(words).succeeds().stdout, &theirs, words);
}
