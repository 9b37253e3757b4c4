use std::ffi::OsStr;

use harness::{Need, Runtime, Scratch, cache_dir, needs};

use super::{RECORD, Sample, assert_same_stacks, check_attached, check_started, samples, source};

const STRIPPED: &str = "-ldflags=-s -w";

/// Builds `./app`.
fn build(scratch: &Scratch, go: &OsStr, name: &str, flags: &[&str]) {
    let build = scratch
        .command(go)
        .env("GOCACHE", cache_dir().join("go-build"))
        .env("CC", "cc")
        .env("CGO_ENABLED", "1");
    build.words("build -o app").args(flags).arg(source(name)).succeeds();
}

fn check_marks(go: &OsStr) {
    let external = "-ldflags=-s -w -linkmode=external";
    let builds: [&[&str]; 4] =
        [&[], &[STRIPPED], &[STRIPPED, "-buildmode=pie"], &[external, "-buildmode=pie"]];
    for flags in builds {
        let scratch = Scratch::new();
        build(&scratch, go, "marks.go", flags);
        let record = "record -e syscalls:sys_enter_getppid --call-graph unwind ./app";
        let printed = scratch.perf_cli(record).succeeds().stdout;
        let samples = samples(&scratch, "");
        let stacks = samples.iter().map(|sample| sample.callers_of_mark(|_| true));
        assert_same_stacks(stacks, &printed, &format!("{go:?} {flags:?}"));

        let probes = scratch.perf_cli("stat -x, -e uprobe:./app:main.deep -e");
        let counts =
            probes.arg("uprobe:./app:list.(*List).PushFrontList").arg("./app").succeeds().stderr;
        let counts = Vec::from_iter(counts.lines().filter_map(|line| line.split(',').next()));
        assert_eq!(counts, ["100", "7"], "{go:?} {flags:?}");
    }
}

/// Of the samples in `inner`, the percentage that are whole and in `outer` too.
#[track_caller]
fn share(samples: &[Sample], inner: &str, outer: &str) -> usize {
    let within = Vec::from_iter(samples.iter().filter(|sample| sample.is_in(inner)));
    assert!(within.len() >= 10, "{} samples are in {inner}", within.len());
    100 * within.iter().filter(|sample| sample.is_whole() && sample.is_in(outer)).count()
        / within.len()
}

fn check_switches(go: &OsStr) {
    let scratch = Scratch::new();
    build(&scratch, go, "switches.go", &[]);
    scratch.perf_cli(RECORD).arg("./app").succeeds();
    // Goroutines' stacks are copied from when the recorder has recognised the program.
    let mut found = samples(&scratch, "");
    let is_copied = |sample: &Sample| sample.is_in("copystack") && sample.is_whole();
    let early = found.iter().position(is_copied).unwrap();
    assert!(early < found.len() / 2, "{go:?}: {early} of {} samples", found.len());
    found.drain(..early);
    for (inner, outer) in [
        ("gcDrain", "goexit"),
        ("newstack", "morestack"),
        ("spin_in_c", "callC"),
        ("schedule", "schedule"),
    ] {
        assert!(share(&found, inner, outer) >= 95, "{go:?}: {inner} is not under {outer}");
    }
    let growing = Vec::from_iter(found.into_iter().filter(|sample| sample.is_in("newstack")));
    assert!(share(&growing, "copystack", "grow") >= 90, "{go:?}");

    // Without eBPF, frame pointers lead back from the collector.
    scratch.shell("rm perf.data").succeeds();
    scratch.perf_cli_unprivileged(RECORD).arg("./app").succeeds();
    assert!(share(&samples(&scratch, ""), "gcDrain", "goexit") >= 95, "{go:?}");
}

fn check(go: &OsStr) {
    let scratch = Scratch::new();
    build(&scratch, go, "split.go", &[STRIPPED]);
    let app = scratch.path("app");
    check_started(&scratch, &[app.as_ref()]);
    check_attached(&scratch, &[app.as_ref()]);
    check_marks(go);
    check_switches(go);
}

#[test]
fn the_distributions_own() {
    needs!(Need::Tracepoints, Need::Go, Need::CCompiler);
    check("go".as_ref());
}

#[test]
fn a_recent_one() {
    needs!(Need::Tracepoints, Runtime::Go, Need::CCompiler);
    check(Runtime::Go.program().as_ref());
}

#[test]
fn the_compiler_optimises_by_our_profile() {
    needs!(Need::PerfEvents, Runtime::Go);
    let (scratch, go) = (Scratch::new(), Runtime::Go.program());
    build(&scratch, go.as_ref(), "split.go", &[STRIPPED]);
    scratch.perf_cli("export --format pprof -F 999 -o cpu.pprof -- ./app").succeeds();
    let tool = scratch.command(&go).env("GOCACHE", cache_dir().join("go-build"));
    let edges = tool.words("tool preprofile -i cpu.pprof").succeeds().stdout;
    // A call is known by its distance from the `func` line.
    let text = std::fs::read_to_string(source("split.go")).unwrap();
    let line_of =
        |start: &str| text.lines().position(|line| line.trim().starts_with(start)).unwrap();
    let edge = format!("main.run\nmain.heavy\n{} ", line_of("part()") - line_of("func run("));
    assert!(edges.contains(&edge), "{edges}");
}
