//! Recordings that were joined with `cat` are refused, with advice that parts them.

use harness::{Need, Scratch, needs, workload};

const FORMS: [&str; 4] = ["file", "pipe", "file.z", "pipe.z"];
const READERS: [&str; 9] = [
    "script",
    "report",
    "report --stats",
    "annotate",
    "evlist",
    "buildid-list",
    "flamegraph -o out",
    "export --format pprof -o out",
    "repair -o out",
];

/// A folder with a recording in each form.
fn recordings() -> Scratch {
    let scratch = Scratch::new();
    let commands = r#"record() { "$PERF_CLI" record -e cpu-clock:u "$@" "$hot" --millis 10; }
        hot=$1
        record -o file; record -z -o file.z; record -o - >pipe; record -z -o - >pipe.z"#;
    scratch.shell(commands).arg(workload("hot.c")).succeeds();
    scratch
}

#[test]
fn every_pair_of_forms_is_refused_by_every_reader() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recordings();
    for (first, second) in FORMS.into_iter().flat_map(|first| FORMS.map(|second| (first, second))) {
        let both = [scratch.read(first), scratch.read(second)].concat();
        scratch.write("both", &both);
        let refusal = format!("another begins at byte {}", scratch.read(first).len());
        for reader in READERS {
            scratch.perf_cli(reader).words("-i both").fails().assert_stderr_has(&refusal);
        }
        for reader in ["script -i -", "repair -i - -o out", "diff - file"] {
            scratch.perf_cli(reader).stdin(both.clone()).fails().assert_stderr_has(&refusal);
        }
        scratch.perf_cli("archive both -o out").fails().assert_stderr_has(&refusal);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn the_advice_gives_both_recordings_back() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recordings();
    for (first, second) in [("file", "pipe.z"), ("pipe.z", "file")] {
        scratch.write("both", [scratch.read(first), scratch.read(second)].concat());
        let advice = scratch.perf_cli("report -i both").fails().stderr;
        let commands = advice.split('`').skip(1).step_by(2);
        let parts = commands.map(|words| scratch.shell(&format!("{words} both")).succeeds());
        let parts: Vec<_> = parts.map(|part| part.stdout_bytes).collect();
        assert!(parts == [scratch.read(first), scratch.read(second)], "{advice}");
    }
}

#[test]
fn a_header_that_a_cut_record_swallows_is_noticed_by_its_events() {
    needs!(Need::PerfEvents, Need::CCompiler);
    const FINISHED_ROUND: u32 = 68;
    let scratch = recordings();
    // The 16 bytes that this record lacks are as many as a pipe's header has.
    let cut = [&FINISHED_ROUND.to_ne_bytes()[..], &[0; 2], &24u16.to_ne_bytes()].concat();
    scratch.write("both", [scratch.read("pipe"), cut, scratch.read("pipe")].concat());
    scratch.perf_cli("script -i both").succeeds().assert_stderr_has("another recording is joined");
}

#[test]
fn the_magic_as_a_word_of_the_command_is_no_second_recording() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.shell("$PERF_CLI record -o - true PERFILE2 2ELIFREP >pipe").succeeds();
    scratch.perf_cli("record -o file true PERFILE2 2ELIFREP").succeeds();
    for name in ["pipe", "file"] {
        let outcome = scratch.perf_cli("script --header -i").arg(name).succeeds();
        outcome.assert_stdout_has("true PERFILE2");
    }
}
