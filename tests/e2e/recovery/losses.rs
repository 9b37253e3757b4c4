//! Full buffers are reported when they cost samples, and only then.

use harness::{Need, Scratch, needs, workload};

#[test]
fn a_late_timer_is_not_taken_for_a_full_buffer() {
    needs!(Need::PerfEvents, Need::CCompiler);
    // All the samples together take 320 KB of a buffer's 512.
    let record = "record -e task-clock:u -F 20000 -m 128";
    let scratch = Scratch::new();
    let outcome = scratch.perf_cli(record).arg(workload("hot.c")).words("--millis 400").succeeds();
    assert!(!outcome.stderr.contains("lost"), "{outcome}");
}

#[test]
fn samples_that_find_the_buffer_full_until_the_end_are_counted() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let stall = r#"kill -STOP $PPID; "$0" --millis 300; kill -CONT $PPID"#;
    let record = scratch.perf_cli("record -e task-clock:u --call-graph dwarf -m 32 sh -c");
    record.arg(stall).arg(workload("hot.c")).succeeds().assert_stderr_has("lost");
    scratch.perf_cli("report --stats").succeeds().assert_stdout_has("LOST");
}
