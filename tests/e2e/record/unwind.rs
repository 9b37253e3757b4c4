//! `--call-graph unwind`, on a program that has no frame pointers.

use std::path::PathBuf;

use harness::{HOT_CHAIN, Need, Outcome, Peer, Scratch, compile, needs};

const CHAINS: &str = "script -i perf.data -F ip,sym";

fn hot() -> PathBuf {
    compile("cc", "hot.c", "-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread")
}

fn record(scratch: &Scratch, flags: &str, arguments: &str) -> Outcome {
    let words = format!("record -o perf.data -F 1000 {flags} --");
    scratch.perf_cli(&words).arg(hot()).words(arguments).succeeds()
}

/// The names in each chain that begins in the hot function.
#[track_caller]
fn hot_chains(script: &Outcome) -> Vec<Vec<&str>> {
    let chains: Vec<Vec<_>> = (script.stdout.split("\n\n"))
        .map(|sample| sample.lines().filter_map(|line| line.split_whitespace().nth(1)).collect())
        .filter(|names: &Vec<_>| names.first() == Some(&HOT_CHAIN[0]))
        .collect();
    assert!(chains.len() >= 10, "too few samples in:\n{}", script.stdout);
    chains
}

#[track_caller]
fn assert_chains(scratch: &Scratch, caller: &str) {
    for reader in [scratch.perf_cli(CHAINS), scratch.peer(Peer::Perf6, CHAINS)] {
        for chain in hot_chains(&reader.succeeds()) {
            assert!(chain.starts_with(&[&HOT_CHAIN[..], &[caller]].concat()), "{chain:?}");
        }
    }
}

#[test]
fn chains_are_true_and_small() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    let scratch = Scratch::new();
    let outcome = record(&scratch, "-e task-clock:u --call-graph unwind", "");
    assert!(!outcome.stderr.contains("cut short"), "{}", outcome.stderr);
    assert_chains(&scratch, "main");

    let mut reader = perfdata_format::Reader::open(scratch.path("perf.data")).unwrap();
    let mut samples = 0;
    while let Some(block) = reader.next_block().unwrap() {
        for record in block.records() {
            let Ok(sample) = record.parse_sample() else { continue };
            let frames = sample.callchain.unwrap().len() - 1;
            assert_eq!(record.bytes().len(), 56 + 8 * frames);
            samples += 1;
        }
    }
    outcome.assert_stderr_has(&format!("({samples} samples)"));
}

#[test]
fn threads_and_children_are_unwound_and_compressed() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    for (argument, caller) in [("--thread", "thread_main"), ("--fork", "child_main")] {
        let scratch = Scratch::new();
        record(&scratch, "-z -e task-clock --call-graph unwind", argument);
        assert_chains(&scratch, caller);
    }
}

#[test]
fn a_group_keeps_its_counters_and_the_registers_that_were_asked_for() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    let scratch = Scratch::new();
    record(&scratch, "-i -e {task-clock,cpu-clock}:uS --user-regs=sp --call-graph unwind", "");
    assert_chains(&scratch, "main");
    let script = scratch.perf_cli("script -i perf.data -G -F event,uregs").succeeds();
    let count = |event| script.stdout.lines().filter(|line| line.contains(event)).count();
    assert_eq!(count("task-clock"), count("cpu-clock"));
    assert!(script.stdout.lines().all(|line| line.to_lowercase().contains("sp:0x")));
    assert!(script.stdout.lines().all(|line| line.matches(":0x").count() == 1));
}

#[test]
fn a_copy_that_is_too_small_is_marked_and_reported() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    let scratch = Scratch::new();
    record(&scratch, "-e task-clock:u --call-graph unwind,8", "")
        .assert_stderr_has("at the 8 bytes that were copied; copy more with --call-graph unwind,");
    let marker = perf_session::cut_marker(perf_session::StackEnd::CopyTooSmall).unwrap();
    let marker = format!("{marker:x}");
    scratch.peer(Peer::Perf6, CHAINS).succeeds().assert_stdout_has(&marker);
    let ours = scratch.perf_cli(CHAINS).succeeds();
    assert!(!ours.stdout.contains(&marker));
    assert!(hot_chains(&ours).iter().all(|chain| !chain.contains(&"main")));
}
