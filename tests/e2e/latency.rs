//! `latency`.

use harness::{Arch, Need, Scratch, Signal, needs, perf_cli, workload};
use serde_json::Value;

/// Times functions of a copy of `waits.c`, and gives the JSON and what the program printed.
fn timed(scratch: &Scratch, words: &str) -> (Value, String) {
    scratch.copy_in(workload("waits.c"));
    let outcome = scratch.perf_cli("latency --json -o out.json -x ./waits").words(words).succeeds();
    outcome.assert_quiet();
    let probes = scratch.perf_cli("probe -l").succeeds().stdout;
    assert!(!probes.contains(scratch.path("").to_str().unwrap()), "{probes}");
    (serde_json::from_slice(&scratch.read("out.json")).unwrap(), outcome.stdout)
}

#[test]
fn twelve_calls_across_a_thread_and_a_child() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let (all, printed) = timed(&Scratch::new(), "timed -- ./waits calls");
    let mut measured: Vec<f64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    measured.sort_by(f64::total_cmp);
    assert_eq!((&all["calls"], &all["functions"]["timed"]["calls"]), (&12.into(), &12.into()));
    let figures =
        ["min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"].map(|key| all[key].as_f64().unwrap());
    assert!(figures.is_sorted() && figures[0] >= 2e6, "{all:#}");
    // A call can be preempted outside the program's own clock readings, which moves it up the order.
    assert!(
        figures[1] >= measured[5] * 0.99 && figures[1] <= measured[9] * 1.1,
        "{all:#} {measured:?}"
    );
}

#[test]
fn recursion_pairs_and_calls_that_never_return_are_counted_apart() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let (all, _) =
        timed(&Scratch::new(), "rec?rse jumper quit recurse --slowest 5 -- ./waits tangle");
    let counts = |name: &str| {
        ["calls", "never_returned", "unpaired"]
            .map(|key| all["functions"][name][key].as_u64().unwrap())
    };
    assert_eq!(["recurse", "jumper", "quit"].map(counts), [[4, 0, 0], [1, 3, 0], [0, 1, 0]]);
    assert_eq!(all["calls"], 5);
    let slowest =
        all["slowest"].as_array().unwrap().iter().filter(|call| call["function"] == "recurse");
    for (depth, call) in (1..=4).zip(slowest) {
        let stack = call["stack"].as_array().unwrap();
        assert!(
            stack[..depth].iter().all(|frame| frame == "recurse") && stack[depth] == "main",
            "{all:#}"
        );
        assert!(call["duration_ns"].as_u64().unwrap() >= (5 - depth as u64) * 2_000_000, "{all:#}");
    }
}

#[test]
fn a_running_process_is_timed_as_text() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let mut target =
        scratch.command(scratch.copy_in(workload("hot.c"))).words("--wait --millis 20").spawn();
    target.wait_for_line("ready");
    let mut timer = scratch
        .perf_cli(&format!("latency -x ./hot hot_leaf --slowest 1 -p {}", target.pid()))
        .spawn();
    timer.wait_for_line("Timing");
    target.signal(Signal::SIGUSR1);
    let outcome = timer.wait();
    outcome
        .assert_status(0)
        .assert_stdout_has("\thot_leaf\n\thot_middle\n\thot_outer\n")
        .assert_stdout_has("####");
    assert_eq!(outcome.stdout.lines().nth(1).unwrap().split_whitespace().next(), Some("1"));
}

#[test]
fn go_programs_and_missing_privileges_are_refused_before_the_workload_starts() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Need::Go);
    let scratch = Scratch::new();
    scratch.shell(r#"cp "$(go env GOROOT)/bin/gofmt" ."#).succeeds();
    scratch
        .perf_cli("latency -x ./gofmt main.main -- touch started")
        .fails()
        .assert_stderr_has("crashes a Go program");
    scratch.copy_in(workload("waits.c"));
    scratch
        .perf_cli_unprivileged("latency -x ./waits timed -- touch started")
        .fails()
        .assert_stderr_has("sudo");
    scratch
        .perf_cli("latency -x ./waits timde -- touch started")
        .fails()
        .assert_stderr_has("timed");
    assert!(!scratch.path("started").exists());
}

#[test]
fn a_kernel_function_is_timed() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("waits.c"));
    scratch
        .guest(
            Arch::Amd64,
            "./perf-cli latency --json -o out.json sys_clock_nanosleep -- ./waits sleeps 9",
        )
        .succeeds();
    let all: Value = serde_json::from_slice(&scratch.read("out.json")).unwrap();
    assert!(all["calls"] == 9 && all["min_ns"].as_u64().unwrap() >= 1_000_000, "{all:#}");
}

#[test]
fn a_tracepoint_is_refused_with_commands_that_work() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    let said = scratch.perf_cli("latency syscalls:sys_enter_read -- true").fails().stderr;
    assert!(said.contains("is a tracepoint") && !said.contains("use a tracepoint"), "{said}");
    let advised: Vec<_> =
        said.split('`').filter_map(|quoted| quoted.strip_prefix("perf-cli ")).collect();
    let [count, time] = advised[..] else { panic!("{said}") };
    let run = |words| scratch.perf_cli(words).words("-- cat /dev/null").succeeds();
    run(count).assert_stderr_has("syscalls:sys_enter_read");
    run(time).assert_stdout_has("  read\n");
}
