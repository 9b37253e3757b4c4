//! What handlers are given.

use harness::sched::{ASLEEP, SchedRecording};
use harness::{HOT_CHAIN, Need, Peer, Runtime, Scratch, needs, workload, workspace_dir};

use super::{PERF7_PYTHON, assert_same_lines, mended, ours, theirs, with_script};

/// Runs `dump.py`, which also empties all that it is given, under perf 7.3 and under us.
fn compare_dumps(scratch: &Scratch, flags: &str) -> String {
    scratch.copy_in(workspace_dir().join("tests/workloads/scripts/dump.py"));
    let words = format!("{flags} --no-inline -s dump.py");
    let our_text = ours(scratch, &words).succeeds().stdout;
    let their_text = mended(&theirs(scratch, Peer::Perf7, &words).succeeds().stdout);
    // As in perf 6.1, we have these keys even where no registers were recorded.
    let is_shared = |line: &&str| !line.ends_with("regs ''");
    assert_same_lines(our_text.lines().filter(is_shared), their_text.lines().filter(is_shared));
    our_text
}

#[test]
fn a_sample_is_what_perf_gives() {
    needs!(Need::Python, Need::PerfEvents, Need::CCompiler, Peer::Perf7, PERF7_PYTHON);
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record -g -d -W -I -F 200 --switch-events -e cpu-clock:u --");
    // Each run has the program at another address.
    record.args(["sh", "-c", "$0; $0"]).arg(workload("hot.c")).succeeds();
    let text = compare_dumps(&scratch, &format!("--symbols {}", HOT_CHAIN[0]));
    assert!(text.contains(&format!("event.callchain[].sym.name '{}'", HOT_CHAIN[1])));
}

#[test]
fn a_tracepoint_is_what_perf_gives_with_any_number_of_jobs() {
    needs!(Need::Python, Peer::Perf7, PERF7_PYTHON);
    let scratch = with_script(3000, "");
    let text = compare_dumps(&scratch, "");
    for jobs in [1, 7] {
        assert!(ours(&scratch, &format!("--jobs {jobs} -s dump.py")).succeeds().stdout == text);
    }
}

#[test]
fn a_handler_gets_what_its_parameters_ask_for() {
    needs!(Need::Python);
    let common = "name, context, cpu, secs, nsecs, tid, comm";
    let fields = "prev_comm, prev_pid, prev_prio, prev_state, next_comm, next_pid, next_prio";
    let scratch = Scratch::new();
    let mut recording = SchedRecording::create(&scratch.path("perf.data"), 2);
    recording.thread(7, 8, b"caf\xe9\x1b[2J").thread(9, 9, "naïve");
    recording.switch((3_000_000_004, 1), 8, ASLEEP, 9);
    recording.finish();
    for (parameters, check) in [
        (format!("{common}, {fields}"), "True"),
        (format!("{common}, chain, {fields}"), "chain == []"),
        (format!("{common}, chain, {fields}, event"), "event['sample']['pid'] == 7"),
    ] {
        let source = format!(
            "from Core import *
def sched__sched_switch({parameters}):
    assert {check} and prev_comm == comm
    print(name, cpu, secs, nsecs, tid, comm, next_comm, flag_str(name, 'prev_state', prev_state))"
        );
        scratch.write("s.py", source);
        let text = ours(&scratch, "-s s.py").succeeds().stdout;
        assert_eq!(text, "sched__sched_switch 1 3 4 8 caf\\xe9\\x1b[2J naïve S\n");
    }
}

/// Far more names than Python is asked to keep, so each worker's memo starts again many times.
#[test]
fn names_stay_right_when_there_are_too_many_to_keep() {
    needs!(Need::Python);
    let scratch = Scratch::new();
    let mut recording = SchedRecording::create(&scratch.path("perf.data"), 1);
    for round in 0..30_000 {
        let tid = 1 + round % 2;
        recording.thread(tid, tid, round.to_string()).switch((1 + round as u64, 0), tid, ASLEEP, 0);
    }
    recording.finish();
    let source = "right = 0
def trace_unhandled(name, context, fields, event):
    global right
    right += fields['prev_comm'] == str(event['sample']['time'] - 1)
def trace_end(): print(right)";
    scratch.write("s.py", source);
    assert_eq!(ours(&scratch, "--jobs 256 -s s.py").succeeds().stdout, "30000\n");
}

#[test]
fn the_context_answers_as_in_perf() {
    needs!(Need::Python, Need::Tracepoints, Need::CCompiler, Peer::Perf6);
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record -e cpu-clock:u,sched:sched_process_exit -F 200 --");
    record.arg(workload("hot.c")).succeeds();
    let source = format!(
        "from perf_trace_context import *
def trace_unhandled(name, context, fields):
    print(common_pc(context), common_flags(context), common_lock_depth(context))
def process_event(event):
    if event.get('symbol') == '{}':
        print(perf_sample_insn(perf_script_context), perf_sample_srccode(perf_script_context))",
        HOT_CHAIN[0]
    );
    scratch.write("s.py", source);
    let text = ours(&scratch, "-s s.py").succeeds().stdout;
    assert_same_lines(
        text.lines(),
        theirs(&scratch, Peer::Perf6, "-s s.py").reads().stdout.lines(),
    );
    assert!(text.contains("hot.c"), "{text}");
}

#[test]
fn the_starter_script_prints_what_perfs_does() {
    needs!(Need::Python, Peer::Perf7, PERF7_PYTHON);
    let scratch = with_script(200, "");
    theirs(&scratch, Peer::Perf7, "-g python").succeeds();
    ours(&scratch, "-g Python").succeeds().assert_stderr_has("perf-script.py.old");
    let text = ours(&scratch, "-s perf-script.py").succeeds().stdout;
    assert!(text.contains("prev_state=S"));
    for script in ["perf-script.py", "python:perf-script.py.old"] {
        let perfs = mended(&theirs(&scratch, Peer::Perf7, "-s").arg(script).succeeds().stdout);
        let with_us = ours(&scratch, "-s").arg(script).succeeds().stdout;
        let lines = |text| str::lines(text).map(str::trim_end);
        assert_same_lines(lines(&text), lines(&perfs));
        assert_same_lines(lines(&text), lines(&with_us));
    }
}

#[test]
fn the_oldest_and_the_newest_python_run_it() {
    needs!(Need::Python, Runtime::Python(8), Runtime::Python(14));
    let scratch = with_script(200, "");
    scratch.copy_in(workspace_dir().join("tests/workloads/scripts/dump.py"));
    let expected = ours(&scratch, "-s dump.py").succeeds().stdout;
    for python in [Runtime::Python(8), Runtime::Python(14)] {
        let run = ours(&scratch, "-s dump.py").env("PATH", python.prefix().join("bin"));
        assert_same_lines(run.succeeds().stdout.lines(), expected.lines());
    }
}
