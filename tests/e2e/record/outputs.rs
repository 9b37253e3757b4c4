//! Outputs that something else has a say in: another recorder, or the reader of a pipe.

use std::fs;

use harness::{Need, Peer, Scratch, Signal, needs, workload};

use super::assert_hot;

#[test]
fn a_name_that_another_recorder_is_writing_is_refused() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for (first, before) in [("", None), ("--overwrite", Some("earlier")), ("", Some(""))] {
        let scratch = Scratch::new();
        before.inspect(|contents| scratch.write("perf.data", contents));
        std::os::unix::fs::symlink("perf.data", scratch.path("link")).unwrap();
        let record = scratch.perf_cli(&format!("record {first} sh -c"));
        let mut record =
            record.arg(r#""$0"; echo done; exec sleep 300"#).arg(workload("hot.c")).spawn();
        record.wait_for_line("done");
        for flags in ["", "-o ./link", "--switch-output", "-o perf.data.old"] {
            let second = scratch.perf_cli(&format!("record {flags} touch ran")).fails();
            second.assert_stderr_has("another recorder is writing");
        }
        assert!(!scratch.path("ran").exists());
        scratch.perf_cli("record -o other.data true").succeeds();
        record.ctrl_c();
        record.wait();
        assert_hot(&scratch);
        scratch.perf_cli("record true").succeeds();
    }
}

#[test]
fn a_reader_that_goes_away_is_an_error() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for flags in ["", "--aio", "--call-graph unwind"] {
        let pipeline =
            format!(r#"$PERF_CLI record {flags} -e task-clock:u "$1" --millis 300000 | head -c 8"#);
        let outcome = Scratch::new().shell(&pipeline).arg(workload("hot.c")).run();
        outcome.assert_status(1).assert_stdout_has("PERFILE2");
        outcome.assert_stderr_has("incomplete, as the reader of standard output stopped reading");
    }
}

#[test]
fn a_signal_ends_a_recorder_whose_reader_has_stalled() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for flags in ["--call-graph dwarf", "--aio -g -F 20000", "--call-graph unwind -F 20000"] {
        let scratch = Scratch::new();
        scratch.shell("mkfifo pipe").succeeds();
        let _reader = scratch.shell("exec sleep 300 <pipe").spawn();
        // Far more than the pipe holds is recorded before the line is printed.
        let record = scratch.perf_cli(&format!("record {flags} -e task-clock:u -o pipe sh -c"));
        let script = r#""$0" --millis 400; echo pid $$; exec sleep 300"#;
        let mut record = record.arg(script).arg(workload("hot.c")).spawn();
        let pid = record.wait_for_line("pid ").replace("pid ", "");
        record.signal(Signal::SIGTERM);
        record.wait().assert_status(1).assert_stderr_has("the reader of pipe stopped reading");
        assert!(!fs::exists(format!("/proc/{pid}")).unwrap());
    }
}

#[test]
fn a_signal_ends_a_recorder_whose_pipe_has_no_reader_yet() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.shell("mkfifo pipe").succeeds();
    let mut record = scratch.perf_cli("record -v -o pipe touch ran").spawn();
    record.wait_for_line("target: the workload");
    record.signal(Signal::SIGTERM);
    record.wait().assert_status(1).assert_stderr_has("nothing has opened it for reading");
    assert!(!scratch.path("ran").exists());
}
