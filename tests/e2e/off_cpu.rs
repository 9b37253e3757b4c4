//! `record --off-cpu`, and the views of wall time.

mod idle;
mod wakers;

use harness::{Need, Peer, Scratch, compile, needs, workload};
use serde_json::Value;

const MILLISECOND: f64 = 1e6;

/// Records a mode of `waits.c`, built without frame pointers, and gives what it printed.
fn record(scratch: &Scratch, flags: &str, mode: &str) -> String {
    let program = compile("cc", "waits.c", "-O2 -g -pthread -fno-optimize-sibling-calls");
    scratch
        .perf_cli(&format!("record --off-cpu {flags} --"))
        .arg(program)
        .arg(mode)
        .succeeds()
        .stdout
}

/// The weight of the folded stacks that have every one of `parts`.
fn weight(scratch: &Scratch, flags: &str, parts: &[&str]) -> f64 {
    let text = scratch.perf_cli("export --format folded").words(flags).succeeds().stdout;
    let lines = text.lines().filter(|line| parts.iter().all(|part| line.contains(part)));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

#[test]
fn each_wait_is_what_the_program_measured_and_has_its_whole_stack() {
    needs!(Need::FullRun, Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["", "--call-graph dwarf -z", "--call-graph unwind --all-user -F 99"] {
        let scratch = Scratch::new();
        let printed = record(&scratch, flags, "blocks");
        for (measured, (function, asked)) in
            printed.lines().zip([("long_wait", 300.0), ("short_waits", 100.0)])
        {
            let stack = format!(";{function};nap;");
            let [blocked, runnable] = ["-e offcpu-time", "-e runnable-time"]
                .map(|event| weight(&scratch, event, &[";main;", &stack]));
            // On a busy machine, the program's own figure includes waiting for a CPU.
            let ratio = (blocked + runnable) / measured.parse::<f64>().unwrap();
            assert!(
                (0.9..1.1).contains(&ratio) && blocked > 0.9 * asked * MILLISECOND,
                "{flags}: {blocked} + {runnable} of {measured}"
            );
        }
        assert!(weight(&scratch, "-e offcpu-time", &[";stuck;"]) > 200.0 * MILLISECOND);

        let periods = "script -G -F event,period";
        let ours = scratch.perf_cli(periods).succeeds().stdout;
        for peer in Peer::ALL.into_iter().filter(|_| !flags.contains("-z")) {
            let theirs = scratch.peer(peer, periods).reads().stdout;
            assert!(theirs.split_whitespace().eq(ours.split_whitespace()), "{peer}: {theirs}");
        }
    }
}

#[test]
fn wall_time_splits_as_the_program_does() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, "-e task-clock --call-graph unwind", "wall");
    let report: Value =
        serde_json::from_str(&scratch.perf_cli("report --wall --json").succeeds().stdout).unwrap();
    let rows = report["events"][0]["rows"].as_array().unwrap();
    let own = |name| {
        rows.iter().find(|row| row["symbol"] == name).unwrap()["self"]["period"].as_f64().unwrap()
    };
    let ratio = own("[blocked]") / own("spin");
    assert!((2.4..4.5).contains(&ratio), "1:{ratio}");
    let total = report["events"][0]["period"].as_u64().unwrap();
    assert_eq!(weight(&scratch, "--wall", &[]), total as f64);

    let firefox = scratch.perf_cli("export --format firefox").succeeds().stdout;
    let markers = &serde_json::from_str::<Value>(&firefox).unwrap()["threads"][0]["markers"];
    let times =
        |key: &str| markers[key].as_array().unwrap().iter().map(|time| time.as_f64().unwrap());
    assert!(
        times("startTime").zip(times("endTime")).any(|(start, end)| end - start > 290.0),
        "{markers}"
    );

    let svg =
        scratch.perf_cli("flamegraph --wall -o -").arg(workload("waits.c")).arg("wall").succeeds();
    svg.assert_stdout_has(r##"fill="#ab9ff2"><title>[blocked] ("##)
        .assert_stdout_has("<title>spin (");
}

#[test]
fn waiting_for_a_cpu_is_not_blocking() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, "", "crowd");
    assert!(weight(&scratch, "--wall", &[";spin;", "[runnable]"]) > 200.0 * MILLISECOND);
    assert!(weight(&scratch, "--wall", &[";spin;", "[blocked]"]) < 20.0 * MILLISECOND);
}

#[test]
fn a_thread_that_sleeps_throughout_is_seen() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let mut target = scratch.command(compile("cc", "waits.c", "-O2 -pthread")).arg("stuck").spawn();
    target.wait_for_line("ready");
    scratch.perf_cli(&format!("record --off-cpu -p {} sleep 0.3", target.pid())).succeeds();
    assert!(weight(&scratch, "-e offcpu-time", &[";main;stuck;"]) > 250.0 * MILLISECOND);
}

#[test]
fn what_is_missing_is_named_before_the_workload_starts() {
    needs!(Need::Root, Need::Tracepoints);
    let scratch = Scratch::new();
    scratch
        .perf_cli_unprivileged("record --off-cpu touch started")
        .fails()
        .assert_stderr_has("sudo");
    scratch
        .perf_cli("record --off-cpu --per-thread touch started")
        .fails()
        .assert_stderr_has("every CPU");
    assert!(!scratch.path("started").exists());
    scratch.perf_cli("record true").succeeds();
    scratch.perf_cli("report --wall").fails().assert_stderr_has("--off-cpu");
}

#[test]
fn waits_below_a_threshold_are_added_up_by_stack() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let printed = record(&scratch, "-e dummy --off-cpu-thresh 250", "blocks");
    let measured: f64 = printed.lines().nth(1).unwrap().parse().unwrap();
    let events = ["-e offcpu-time", "-e runnable-time"];
    let ratio = events.map(|event| weight(&scratch, event, &[";short_waits;"])).iter().sum::<f64>()
        / measured;
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
    let samples = scratch.perf_cli("script -e offcpu-time").succeeds().stdout;
    let times_of = |function: &str| -> Vec<_> {
        let samples = samples.split("\n\n").filter(|sample| sample.contains(function));
        samples.map(|sample| sample.contains(" 18446744069.414584:")).collect()
    };
    assert_eq!((times_of("short_waits"), times_of("long_wait")), (vec![true], vec![false]));
}
