//! What the workload is known to do is what we print. No perf takes part.

use std::fs;

use harness::{HOT_TRACEPOINT, Need, Scratch, needs, workload};

use super::recorded;

#[test]
fn the_hot_function_tops_the_report() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (flags, mode) in [("", ""), ("-z", "--thread"), ("", "--fork")] {
        let report = recorded(flags, mode).perf_cli("report --stdio").succeeds();
        let top = report.stdout.lines().find(|line| !line.starts_with('#')).unwrap();
        let columns: Vec<_> = top.split_whitespace().collect();
        assert_eq!(columns[1..], ["hot", "hot", "[.]", "hot_leaf"], "{report}");
    }
}

#[test]
fn each_hit_of_a_tracepoint_is_printed_in_order() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = recorded(&format!("-e {HOT_TRACEPOINT}"), "--thread --calls 3000 --millis 0");
    let expected: String = (0..3000).map(|call| format!("policy: {call:#010x}\n")).collect();
    for jobs in [1, 3] {
        let script = scratch.perf_cli(&format!("script -F trace --jobs {jobs}")).succeeds();
        assert!(script.stdout == expected, "{script}");
    }
    let report = scratch.perf_cli("report --stdio -n -q --sort comm").succeeds().stdout;
    assert_eq!(report.split_whitespace().collect::<Vec<_>>(), ["100.00%", "3000", "hot"]);
}

#[test]
fn control_characters_in_names_are_escaped() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let program = scratch.path("a\x1b[2J\nb");
    fs::rename(scratch.copy_in(workload("hot.c")), &program).unwrap();
    scratch.perf_cli("record").arg(program).words("--millis 30").succeeds();
    for command in ["script --show-task-events --show-mmap-events", "report", "buildid-list"] {
        let outcome = scratch.perf_cli(command).succeeds();
        outcome.assert_stdout_has(r"a\x1b[2J\nb");
        assert!(!outcome.stdout.contains('\x1b'), "{outcome}");
    }
    let header = scratch.perf_cli("script --header-only").succeeds();
    assert!(!header.stdout.contains('\x1b'), "{header}");
}
