//! How a recording ends, and what it leaves.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use harness::{Need, Peer, Scratch, Signal, needs, perf_cli, workload};

use super::assert_hot;

#[test]
fn the_workloads_status_is_passed_on() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.perf_cli("record -q sh -c").arg("exit 7").run().assert_status(7).assert_quiet();
    scratch.perf_cli("record sh -c").arg("kill -KILL $$").run().assert_status(128 + 9);
}

#[test]
fn an_ignored_sigchld_costs_neither_the_result_nor_the_status() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    for (tool, result) in
        [("record", "samples)"), ("stat -r 2", "task-clock"), ("flamegraph", "flamegraph.svg")]
    {
        let ours = scratch.command("env").arg("--ignore-signal=CHLD").arg(perf_cli()).words(tool);
        let outcome = ours.arg("--").arg(workload("hot.c")).words("--exit 7").run();
        outcome.assert_status(7).assert_stderr_has(result);
    }
}

#[test]
fn an_interruption_completes_the_file_and_ends_the_workload() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for signal in [None, Some(Signal::SIGINT), Some(Signal::SIGTERM)] {
        let scratch = Scratch::new();
        let record = scratch.perf_cli("record sh -c").arg(r#""$0"; echo pid $$; exec sleep 300"#);
        let mut record = record.arg(workload("hot.c")).spawn();
        let pid = record.wait_for_line("pid ").replace("pid ", "");
        match signal {
            Some(signal) => record.signal(signal),
            None => record.ctrl_c(),
        }
        let outcome = record.wait();
        outcome.assert_stderr_has("Captured and wrote");
        assert_eq!(outcome.status.signal(), Some(signal.unwrap_or(Signal::SIGINT) as i32));
        assert!(!fs::exists(format!("/proc/{pid}")).unwrap());
        assert_hot(&scratch);
    }
}

#[test]
fn samples_reach_the_file_before_a_buffer_fills() {
    needs!(Need::PerfEvents, Need::CCompiler);
    // Only the workload's own mapping record can put this name in the file.
    let until_written =
        r#"./hot --millis 1; until grep -qa "$PWD/hot" perf.data; do sleep 0.1; done"#;
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    scratch.perf_cli("record -m 128 -F 10 timeout 10 sh -c").arg(until_written).succeeds();
}

#[test]
fn the_last_recording_is_kept_and_a_false_start_displaces_nothing() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.write("perf.data", "last");
    scratch.write("perf.data.old", "older");
    scratch.perf_cli("record ./missing").fails();
    assert_eq!(
        [scratch.read("perf.data"), scratch.read("perf.data.old")],
        [&b"last"[..], b"older"]
    );
    let names = fs::read_dir(scratch.path(".")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().contains("perf.data")).count(), 2);

    scratch.perf_cli("record true").succeeds();
    assert_eq!(scratch.read("perf.data.old"), b"last");
    let mode = fs::metadata(scratch.path("perf.data")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}
