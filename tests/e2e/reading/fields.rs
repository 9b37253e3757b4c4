//! The fields of `script -F` that come from more than the sample.

use harness::{Need, Peer, Scratch, needs, workload};

use super::like_perf::check;
use super::recorded;

#[test]
fn instructions_and_times_of_day_are_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u -g -k mono",
        &[
            "script -F +insn -S hot_leaf",
            "script -G -F ip,insnlen,insn -S hot_leaf",
            "script -F tid,misc,tod,time",
            "script -F tod --ns --show-task-events",
        ],
    );
}

#[test]
fn the_fields_of_traces_and_guests_are_empty_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u",
        &["script -F +callindent,+ipc,+synth,+machine_pid,+vcpu", "script -F synth:tid"],
    );
}

#[test]
fn the_time_of_day_needs_a_clock() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.peer(Peer::Perf7, "record -e cpu-clock:u").arg(workload("hot.c")).succeeds();
    scratch.perf_cli("script -F +tod").fails().assert_stderr_has("-k mono");
}

/// perf 7.3 prints no source.
#[test]
fn source_code_is_as_in_perf_6() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    let scratch = recorded("-e cpu-clock:u -F 10000", "--millis 200");
    let command = "script -F ip,srccode -S hot_leaf";
    let perfs = scratch.peer(Peer::Perf6, command).succeeds().stdout;
    assert!(perfs.contains("\n|"), "{perfs}");
    assert_eq!(scratch.perf_cli(command).succeeds().stdout, perfs);
}
