//! `--weight-by`, against the amounts that `amounts.c` lists.

use harness::{Need, Scratch, Terminal, needs, workload};
use serde_json::Value;

const WRITES: &str = "-e syscalls:sys_enter_write";
/// The bytes that the program passes to `write`.
const OFFERED: u64 = 1000 + 150_000 + 14;

fn recorded(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(workload("amounts.c"));
    scratch.perf_cli(&format!("record --call-graph unwind {flags} ./amounts")).succeeds();
    scratch
}

/// The weight of the folded stacks that have `part`.
fn sum(folded: &str, part: &str) -> u64 {
    let lines = folded.lines().filter(|line| line.contains(part));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// A probe of `malloc` that has its argument as `bytes`.
fn malloc_probe() -> String {
    let register = if cfg!(target_arch = "aarch64") { "%x0" } else { "%di" };
    format!("uprobe:libc.so.6:malloc bytes={register}")
}

#[test]
fn every_view_has_the_bytes_that_were_written_and_names_the_field() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = recorded(WRITES);
    let view = |words: &str| scratch.perf_cli(words).words("--weight-by count").succeeds();

    let folded = view("export --format folded");
    folded.assert_quiet();
    let parts = [";small_writes;", ";large_writes;", ";empty_write;", ""];
    assert_eq!(parts.map(|part| sum(&folded.stdout, part)), [1000, 150_000, 0, OFFERED]);

    view("report --stdio --show-total-period")
        .assert_stdout_has(&format!("# Sum of 'count': {OFFERED}\n"))
        .assert_stdout_has("   Sum  ");
    let report = json(&view("report --json --sort symbol").stdout);
    let event = &report["events"][0];
    assert!(event["period"] == OFFERED && event["samples"] == 106, "{report}");
    assert_eq!(event["weight_field"], "count");
    let row = event["rows"].as_array().unwrap().iter().find(|row| row["symbol"] == "small_writes");
    assert_eq!(row.unwrap()["children"]["period"], 1000);

    view("flamegraph -o -")
        .assert_stdout_has("151,014 in 'count' of syscalls:sys_enter_write")
        .assert_stdout_has("<title>large_writes (99.33%)");

    let lines = view("export --format jsonl").stdout;
    assert_eq!(
        lines.lines().map(|line| json(line)["period"].as_u64().unwrap()).sum::<u64>(),
        OFFERED
    );
    let periods = view("script -G -F period").stdout;
    assert_eq!(
        periods.split_whitespace().map(|it| it.parse::<u64>().unwrap()).sum::<u64>(),
        OFFERED
    );
    view("script").assert_stdout_has(" 50000 syscalls:sys_enter_write:");

    let firefox = json(&view("export --format firefox").stdout);
    let weights = firefox["threads"][0]["samples"]["weight"].as_array().unwrap();
    assert_eq!(weights.iter().map(|weight| weight.as_u64().unwrap()).sum::<u64>(), OFFERED);
    assert!(firefox["meta"]["product"].as_str().unwrap().contains("'count'"));

    scratch
        .perf_cli(&format!("top --stdio -d 1000 {WRITES} --weight-by count ./amounts"))
        .succeeds()
        .assert_stdout_has(&format!("Sum of 'count': {OFFERED}\n"));
}

#[test]
fn the_browser_names_the_field() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::Tmux);
    let scratch = recorded(WRITES);
    let terminal = Terminal::run(&scratch, "$PERF_CLI report --weight-by count");
    terminal.wait_for(&format!("Sum of 'count': {OFFERED}"));
}

#[test]
fn a_flame_graph_of_allocations_is_one_probe_and_one_flag() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let run = |words: &str| {
        let command = scratch.perf_cli(words).arg("-e").arg(malloc_probe());
        command.words("--weight-by bytes --").arg(workload("amounts.c")).succeeds()
    };
    let folded = run("export --format folded").stdout;
    let parts = [";main;small_blocks;", ";main;large_blocks;"];
    assert_eq!(parts.map(|part| sum(&folded, part)), [4800, 6_000_000_000]);
    run("flamegraph -o -").assert_stdout_has("in 'bytes' of probe_libc:malloc");

    let samples = &json(&run("export --format firefox").stdout)["threads"][0]["samples"];
    let weights = samples["weight"].as_array().unwrap().iter().map(|it| it.as_u64().unwrap());
    assert_eq!(weights.sum::<u64>(), sum(&folded, ""));
    assert_eq!(samples["weightType"], "bytes");
}

#[test]
fn pprof_shows_the_field_and_its_bytes() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::Go);
    let scratch = Scratch::new();
    let export = scratch.perf_cli("export --format pprof -o p --weight-by bytes -e");
    export.arg(malloc_probe()).arg(workload("amounts.c")).succeeds();
    let top = scratch.shell("go tool pprof -top -unit=B -cum -nodefraction=0 p").succeeds();
    top.assert_stdout_has("Type: probe_libc:malloc.bytes").assert_stdout_has(" 6000000000B ");
}

#[test]
fn annotate_and_diff_weigh_by_the_field() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("amounts.c"));
    for (file, scale) in [("perf.data.old", "1"), ("perf.data", "2")] {
        let record = scratch.perf_cli(&format!("record -g -o {file} -e"));
        record.arg("uprobe:./amounts:write_often size").arg("./amounts").arg(scale).succeeds();
    }
    scratch
        .perf_cli("annotate write_often --weight-by size")
        .succeeds()
        .assert_stdout_has("(4 samples, percent: local sum of 'size')");

    // The calls are the same, and each was recorded, so even one call's growth is no noise.
    let gate = "diff --absolute --fail-above 50";
    scratch.perf_cli(gate).succeeds();
    let diff = scratch.perf_cli(gate).words("--weight-by size").fails();
    diff.assert_stdout_has("# Sum of 'size': 50017 before, 100017 after")
        .assert_stderr_has("write_often rose by 99.97 points");
}

#[test]
fn failed_calls_weigh_nothing_and_events_without_the_field_are_left_out() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = recorded("-e task-clock -e syscalls:sys_exit_write");
    let folded = scratch.perf_cli("export --format folded --weight-by").arg(" RET ").succeeds();
    assert_eq!([";failed_writes;", ""].map(|part| sum(&folded.stdout, part)), [0, OFFERED - 14]);
    let note = "`ret` is negative in 2 of the 106 samples";
    folded.assert_stderr_has(note).assert_stderr_has("left out: task-clock");
    scratch.perf_cli("flamegraph -o - --weight-by ret").succeeds().assert_stdout_has(note);

    // A probe's result is unsigned.
    let probe = "uretprobe:libc.so.6:write result=$retval";
    let export = scratch.perf_cli("export --format folded --weight-by result -e").arg(probe);
    assert_eq!(sum(&export.arg("./amounts").succeeds().stdout, ""), OFFERED - 14);
}

#[test]
fn a_sampled_tracepoint_gives_an_estimate_and_says_so() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    // Each CPU would count its own ten hits.
    let record = format!("record {WRITES} -c 10 --per-thread --call-graph unwind");
    scratch.perf_cli(&record).arg(workload("amounts.c")).succeeds();
    let folded = scratch.perf_cli("export --format folded --weight-by count").succeeds();
    folded.assert_stderr_has("sums are estimates");
    assert_eq!(sum(&folded.stdout, ";small_writes;"), 1000);
}

#[test]
fn sums_that_overflow_stop_at_the_most_and_say_so() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record -g -e").arg(malloc_probe());
    record.arg(workload("amounts.c")).arg("0").succeeds();
    for view in ["report --stdio", "flamegraph -o -", "export --format folded"] {
        let outcome = scratch.perf_cli(view).words("--weight-by bytes").succeeds();
        outcome.assert_stdout_has(&u64::MAX.to_string()).assert_stderr_has("shares are wrong");
    }
    let firefox = scratch.perf_cli("export --format firefox --weight-by bytes").fails();
    firefox.assert_stderr_has("too much for this format");
}

#[test]
fn a_field_that_is_no_amount_is_refused_before_the_workload_starts() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = recorded(WRITES);
    let fields = "The numeric fields of syscalls:sys_enter_write are: fd, count";
    for (words, message) in [
        ("report --weight-by size", fields),
        ("script --weight-by buf", "is a `const char *`, which is no amount"),
        ("report --weight-by count --wall", "cannot be used with"),
        ("report --weight-by count --stats", "cannot be used with"),
        ("flamegraph --weight-by count --wall touch started", "cannot be used with"),
        ("flamegraph -e syscalls:sys_enter_write --weight-by size touch started", fields),
        ("top -e sched:sched_process_exec --weight-by filename touch started", "no amount"),
        ("flamegraph -e task-clock --weight-by size touch started", "has no numeric fields"),
    ] {
        scratch.perf_cli(words).fails().assert_stderr_has(message);
    }
    assert!(!scratch.path("started").exists());
}
