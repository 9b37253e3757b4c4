//! `script -s` and `script -g`: perf's Python scripts.

mod endings;
mod handlers;
mod shipped;

use harness::sched::simulate;
use harness::{Command, Need, Peer, Scratch};

/// What a test needs to run a script under perf 7.3.
const PERF7_PYTHON: Need = Need::Runtime(Peer::PYTHON_OF_PERF7);

/// A folder with a simulated recording of the scheduler, and `source` as `s.py`.
fn with_script(switches: u64, source: &str) -> Scratch {
    let scratch = Scratch::new();
    simulate(&scratch.path("perf.data"), switches);
    scratch.write("s.py", source);
    scratch
}

/// `script` with these words, and the system's Python.
fn ours(scratch: &Scratch, words: &str) -> Command {
    scratch.perf_cli("script").words(words).env("PATH", "/usr/bin:/bin")
}

fn theirs(scratch: &Scratch, peer: Peer, words: &str) -> Command {
    let command = scratch.peer(peer, "script").words(words);
    match peer.python_home() {
        Some(home) => command.env("PYTHONHOME", home),
        None => command,
    }
}

/// perf leaves a hole in a counter's tuple where losses were not asked for.
fn mended(text: &str) -> String {
    text.replace(", <NULL>)", ")")
}

#[track_caller]
fn assert_same_lines<'a>(
    ours: impl Iterator<Item = &'a str>,
    theirs: impl Iterator<Item = &'a str>,
) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (ours.collect(), theirs.collect());
    for (index, (our_line, their_line)) in ours.iter().zip(&theirs).enumerate() {
        assert_eq!(our_line, their_line, "line {}", index + 1);
    }
    assert_eq!(ours.len(), theirs.len());
    assert!(!ours.is_empty());
}

#[test]
fn the_list_of_scripts_is_empty_and_says_how_to_run_one() {
    let listed = Scratch::new().perf_cli("script -l").succeeds();
    assert_eq!(listed.assert_stderr_has("-s FILE.py").stdout, "List of available trace scripts:\n");
}
