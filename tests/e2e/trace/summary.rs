//! The summary of `trace`, as the kernel makes it and as samples do.

use std::collections::BTreeSet;

use harness::{Need, needs};
use serde_json::{Value, json};

use super::{calls_of, objects, row, traced, with_workload};

fn calls_by_thread(summary: &Value, name: &str) -> Vec<u64> {
    let threads = summary["threads"].as_array().unwrap().iter();
    let rows = threads.flat_map(|thread| calls_of(thread["syscalls"].as_array().unwrap(), name));
    rows.map(|row| row["calls"].as_u64().unwrap()).collect()
}

#[test]
fn counts_are_exact_across_threads_forks_and_exec() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    scratch.perf_cli("trace record ./system_calls family").succeeds();
    let in_kernel = traced(&scratch, "-s ./system_calls family").remove(0);
    let from_file = traced(&scratch, "-s -i perf.data").remove(0);
    for (summary, is_from_kernel) in [(in_kernel, true), (from_file, false)] {
        assert_eq!(summary["summed_in_kernel"], is_from_kernel);
        assert_eq!(calls_by_thread(&summary, "getppid"), [1000; 8]);
        let count = |name| calls_by_thread(&summary, name).iter().sum::<u64>();
        assert_eq!(count("clone") + count("clone3"), 8, "{summary:#}");
        let threads = summary["threads"].as_array().unwrap().iter();
        assert_eq!(BTreeSet::from_iter(threads.map(|thread| thread["tid"].as_i64())).len(), 9);
        let executions = row(&summary, "execve");
        assert_eq!([&executions["calls"], &executions["without_entry"]], [2, 1]);
        assert_eq!((&summary["without_exit"], &summary["lost"]), (&json!([]), &json!(0)));
    }
    let lines = traced(&scratch, "-e getppid,execve ./system_calls family");
    assert_eq!(calls_of(&lines, "getppid").len(), 8000);
    assert_eq!(calls_of(&lines, "execve")[1]["args"]["argv"], json!(["./system_calls", "again"]));

    let alone = traced(&scratch, "-S --no-inherit -e getppid,wait4 ./system_calls crowd 2");
    assert_eq!((alone.len(), calls_by_thread(&alone[2], "wait4")), (3, vec![2]));
    assert!(calls_by_thread(&alone[2], "getppid").is_empty());
}

#[test]
fn the_sums_of_ended_threads_leave_the_kernel_whole() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let summary = traced(&with_workload(), "-s -e getppid ./system_calls crowd 3000").remove(0);
    assert_eq!(calls_by_thread(&summary, "getppid"), [3; 3000]);
    assert_eq!(summary["syscalls"].as_array().unwrap().len(), 1);
}

#[test]
fn the_kernels_figures_are_those_of_the_lines() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    let outcome = scratch.perf_cli("trace --json -S ./system_calls naps").run();
    let lines = objects(&outcome.assert_status(7).stdout);
    let summary = lines.last().unwrap();
    let sleeps = calls_of(&lines, "clock_nanosleep");
    let mut durations =
        Vec::from_iter(sleeps.iter().map(|call| call["duration_ns"].as_f64().unwrap()));
    durations.sort_by(f64::total_cmp);
    let exact = [
        ("total_ns", durations.iter().sum()),
        ("min_ns", durations[0]),
        ("p50_ns", durations[49]),
        ("p99_ns", durations[98]),
        ("max_ns", durations[99]),
    ];
    for (key, exact) in exact {
        let figure = row(summary, "clock_nanosleep")[key].as_f64().unwrap();
        assert!((figure / exact - 1.0).abs() < 0.07, "{key} is {figure}, not {exact}");
    }
    assert_eq!(row(summary, "close")["errnos"], json!({ "EBADF": 5 }));

    let total = "trace --errno-summary --summary-mode total --max-summary 1 -e close,getuid";
    let text = scratch.perf_cli(total).words("./system_calls naps").run().stderr;
    assert!(text.contains("\n total, ") && text.contains("\n\t\t\t\tEBADF: 5\n"), "{text}");
}
