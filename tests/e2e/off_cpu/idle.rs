//! `--hide-idle`, on the threads of `wakers.c`.

use harness::{Need, Scratch, needs};
use serde_json::Value;

use super::wakers::furnished;
use super::{MILLISECOND, weight};

#[test]
fn threads_that_only_slept_are_left_out_and_named() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = furnished();
    scratch.perf_cli("record --off-cpu -e task-clock -g ./wakers idle").succeeds();
    let output = |words: &str| scratch.perf_cli(words).succeeds();
    let report = |flags: &str| -> Value {
        serde_json::from_str(&output(&format!("report --json --sort pid {flags}")).stdout).unwrap()
    };
    let threads = |report: &Value| report["events"][0]["rows"].as_array().unwrap().len();
    let total = |report: &Value| report["events"][0]["period"].as_f64().unwrap();
    let (all, busy) = (report("--wall"), report("--hide-idle"));
    assert_eq!([&all, &busy].map(threads), [4, 2], "{busy}");
    assert_eq!(weight(&scratch, "--hide-idle", &[]), total(&busy));
    assert_eq!(
        weight(&scratch, "--hide-idle", &["poller;"]),
        weight(&scratch, "--wall", &["poller;"])
    );

    let share = 100.0 * (1.0 - total(&busy) / total(&all));
    let note =
        format!("2 idle threads are left out, with {share:.1}% of the wall time: stuck, ticker");
    assert_eq!(busy["idle_note"], note);
    for view in ["report --stdio", "flamegraph -o -", "export --format firefox"] {
        let outcome = output(&format!("{view} --wall --hide-idle"));
        outcome.assert_stdout_has(&note).assert_stderr_has(&note);
        assert!(!outcome.stdout.replace(&note, "").contains("ticker"), "{view}");
    }

    // The main thread's work is filtered out, and still shows that it is not idle.
    let asleep = weight(&scratch, "--hide-idle --dsos libc.so.6", &["wakers;", "[blocked]"]);
    assert!(asleep > 250.0 * MILLISECOND);
}

#[test]
fn a_program_that_only_sleeps_keeps_its_picture() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    let folded = scratch.perf_cli("export --format folded --hide-idle sleep 2").succeeds();
    folded.assert_stdout_has("[blocked]").assert_stderr_has("every thread only slept");
    let jsonl = scratch.perf_cli("export --format jsonl --hide-idle true").fails();
    jsonl.assert_stderr_has("leave out --wall and --hide-idle");
}
