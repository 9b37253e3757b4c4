//! Loss and other faults are told off a terminal too, and travel inside pictures and exports.

use harness::{HOT_TRACEPOINT, Need, Outcome, Scratch, compile, needs, workload};
use perfdata_format::{Lost, Record};

use super::made_up::MadeUp;
use super::{folded, json, list, output, pprof};

/// Runs `$0 "$@"` while the recorder is stopped, so that one page must overflow, and then again.
const STALL: &str = r#"kill -STOP $PPID; "$0" "$@"; kill -CONT $PPID; "$0" "$@""#;

fn with_loss(scratch: &Scratch, words: &str) -> Outcome {
    let command = scratch.perf_cli(words).words("-m 1 -e cpu-clock:u -- sh -c").arg(STALL);
    command.arg(workload("hot.c")).succeeds()
}

/// A folder whose `perf.data` has lost samples, and the words that tell of that.
fn lossy() -> (Scratch, String) {
    let scratch = Scratch::new();
    with_loss(&scratch, "record");
    let lost = &json(&output(&scratch, "report --health --json"))["lost_records"];
    (scratch, format!("{lost} records were lost"))
}

#[track_caller]
fn assert_said_once(outcome: &Outcome, note: &str) {
    assert_eq!(outcome.stderr.matches(note).count(), 1, "{note:?} in {outcome}");
}

#[test]
fn every_reader_tells_of_loss_once_unless_it_is_quiet() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (scratch, note) = lossy();
    for words in [
        "script",
        "script -F time",
        "report",
        "report --json",
        "report --stats",
        "report --health",
        "annotate",
        "flamegraph",
        "export --format folded",
        "export --format pprof",
        "export --format firefox",
        "export --format jsonl",
        "buildid-list --with-hits",
        "archive",
        "repair -o repaired",
    ] {
        assert_said_once(&scratch.perf_cli(words).succeeds(), &note);
        scratch.perf_cli(words).arg("-q").succeeds().assert_quiet();
    }
    let closed = "exec 3> >(true); wait $!; $PERF_CLI export --format folded >&3";
    assert_said_once(&scratch.shell(closed).succeeds(), &note);
}

#[test]
fn every_view_that_records_tells_of_loss_unless_it_is_quiet() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    for words in ["flamegraph --call-graph fp", "export --format folded --call-graph fp", "top"] {
        assert_said_once(&with_loss(&scratch, words), "records were lost");
        with_loss(&scratch, &format!("{words} -q")).assert_quiet();
    }
}

#[test]
fn a_recording_that_lost_every_sample_is_not_called_too_short() {
    let scratch = Scratch::new();
    MadeUp::clock().add(&Record::Lost(Lost { id: 0, lost: 7 })).save(&scratch, "perf.data");
    let outcome = scratch.perf_cli("flamegraph").fails();
    assert_said_once(&outcome, "7 records were lost");
    assert!(!outcome.stderr.contains("for longer"), "{outcome}");
}

#[test]
fn what_is_kept_and_what_is_told_add_up_to_the_calls() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let words = format!("export --format folded --call-graph fp -m 1 -e {HOT_TRACEPOINT} -- sh -c");
    let export = scratch.perf_cli(&words).arg(STALL).arg(workload("hot.c"));
    let outcome = export.words("--calls 5000 --millis 0").succeeds();
    let (before, _) = outcome.stderr.split_once(" records were lost").expect(&outcome.stderr);
    let lost: u64 = before.rsplit(' ').next().unwrap().parse().unwrap();
    let kept: u64 = folded(&outcome.stdout).values().sum();
    // A few of the lost records may be of forks and mappings.
    assert!((10_000..10_100).contains(&(kept + lost)), "{kept} and {lost}");
}

#[test]
fn latency_tells_of_loss_also_in_its_file() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("reader.c"));
    let time = |flags: &str| {
        let latency =
            scratch.perf_cli(&format!("latency {flags} -m 1 -o out -x ./reader main -- sh -c"));
        latency
            .arg("kill -STOP $PPID; for n in $(seq 200); do ./reader 1; done; kill -CONT $PPID")
            .succeeds()
    };
    assert_said_once(&time(""), "probe hits were lost");
    time("-q").assert_quiet();
    scratch.command("cat").arg("out").succeeds().assert_stdout_has("probe hits were lost");
}

#[test]
fn pictures_and_exports_hold_the_note_even_when_quiet() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Go);
    let (scratch, note) = lossy();
    assert!(output(&scratch, "flamegraph -q -o -").contains(&format!(">Warning: {note}")));
    output(&scratch, "export -q --format pprof -o p");
    assert!(pprof(&scratch, "-comments p").contains(&note));

    let firefox = json(&output(&scratch, "export -q --format firefox"));
    let mut texts = list(&firefox["threads"]).iter().flat_map(|thread| {
        let text = |data: &serde_json::Value| data["text"].as_u64().unwrap() as usize;
        list(&thread["markers"]["data"]).iter().map(move |data| &thread["stringArray"][text(data)])
    });
    assert!(texts.any(|text| text.as_str().unwrap().starts_with(&note)));

    for format in ["folded", "jsonl"] {
        assert!(!output(&scratch, &format!("export --format {format}")).contains(&note));
    }
}

#[test]
fn diff_says_which_recording_a_note_is_about() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (scratch, note) = lossy();
    scratch.perf_cli("record -F 500 -e cpu-clock:u -o sound").arg(workload("hot.c")).succeeds();
    for (words, side) in [("perf.data sound", "Earlier"), ("sound perf.data", "Later")] {
        let outcome = scratch.perf_cli("diff --flamegraph -").words(words).succeeds();
        assert_said_once(&outcome, "were lost");
        outcome.assert_stderr_has(&format!("warning: perf.data: {note}"));
        outcome.assert_stdout_has(&format!(">{side} recording: {note}"));
        scratch.perf_cli("diff -q").words(words).succeeds().assert_quiet();
    }
    scratch.shell("head -c -9 sound >cut").succeeds();
    let outcome = scratch.perf_cli("diff sound cut --flamegraph -").succeeds();
    outcome.assert_stderr_has("warning: cut: the recording is cut short");
    outcome.assert_stdout_has(">Later recording: the recording is unfinished or cut short");
}

#[test]
fn other_faults_are_told_by_all_but_script_and_stay_text_in_a_picture() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let stripped = scratch.copy_in(compile("cc", "deep.c", "-O1 -static -s"));
    std::fs::rename(stripped, scratch.path("<a>&b")).unwrap();
    output(&scratch, "record -N -e cpu-clock:u ./<a>&b 3");
    let note = "<a>&b is stripped";
    for words in ["report", "flamegraph", "export --format folded", "export --format jsonl"] {
        assert_said_once(&scratch.perf_cli(words).succeeds(), note);
    }
    scratch.perf_cli("script").succeeds().assert_quiet();
    let picture = output(&scratch, "flamegraph -q -o -");
    assert!(picture.contains("&lt;a&gt;&amp;b is stripped") && !picture.contains("<a>"));

    std::fs::copy(workload("hot.c"), scratch.path("<a>&b")).unwrap();
    assert_said_once(&scratch.perf_cli("report").succeeds(), "is not the build that was recorded");
}
