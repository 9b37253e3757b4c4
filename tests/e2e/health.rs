//! The note on how good the data is, and `report --health`. The modules provoke each finding,
//! follow the remedy that it prints, and see it gone.

mod cut_stacks;
mod depth_limit;
mod names;
mod settings;
mod short_threads;

use harness::{Need, Outcome, Scratch, compile, needs, perf_cli, workload};
use serde_json::Value;

/// With its own C library, so that the machine's debug packages make no difference.
const WHOLE: &str = "-O1 -fno-omit-frame-pointer -static";
const STRIPPED: &str = "-O1 -fno-omit-frame-pointer -static -s";

/// Records `deep`. With `-v`, the recorder waits for its note however busy the machine is.
fn record(scratch: &Scratch, build: &str, flags: &str, depth: u32) -> Outcome {
    scratch.copy_in(compile("cc", "deep.c", build));
    scratch.perf_cli(&format!("record -v -N -e cpu-clock:u {flags} -- ./deep {depth}")).succeeds()
}

fn account(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.perf_cli("report --health --json").succeeds().stdout).unwrap()
}

#[track_caller]
fn finding<'a>(account: &'a Value, code: &str) -> &'a Value {
    let mut findings = account["findings"].as_array().unwrap().iter();
    findings
        .find(|finding| finding["code"] == code)
        .unwrap_or_else(|| panic!("no {code} in {account:#}"))
}

#[track_caller]
fn assert_most(account: &Value, code: &str, total: &str) {
    let (count, total) = (&finding(account, code)["count"], &account[total]);
    assert!(count.as_u64().unwrap() * 2 > total.as_u64().unwrap(), "{account:#}");
}

/// A few samples, as of a program's start, may have any fault, but under one in twenty.
#[track_caller]
fn assert_gone(account: &Value, total: &str) {
    let faulty = if total == "stacks" { "cut_stacks" } else { "unknown_frames" };
    let [faulty, total] = [faulty, total].map(|key| account[key].as_u64().unwrap());
    assert!(total >= 10 && faulty * 20 < total, "{account:#}");
}

/// The words of a finding's remedy that start with the flag `start`: it, and the given number more.
#[track_caller]
fn advised(account: &Value, code: &str, start: &str, more: usize) -> String {
    let remedy = finding(account, code)["remedy"].as_str().unwrap();
    let words = remedy.split(' ').map(|word| word.trim_matches([',', ';', '`']));
    let words: Vec<_> = words.skip_while(|word| !word.starts_with(start)).take(1 + more).collect();
    assert_eq!(words.len(), 1 + more, "no {start} in: {remedy}");
    words.join(" ")
}

/// What a reader says when its standard error is a terminal.
fn on_terminal(scratch: &Scratch, words: &str) -> String {
    let line = format!("\"$PERF_CLI\" {words} -i perf.data >/dev/null");
    let script = scratch.command("script").args(["-qec", &line, "/dev/null"]);
    script.env("PERF_CLI", perf_cli()).succeeds().stdout
}

#[test]
fn nothing_is_said_when_all_is_well() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for flags in ["-F 499 -g", "-F 499 --call-graph dwarf,1024"] {
        let scratch = Scratch::new();
        let said = record(&scratch, WHOLE, flags, 3).stderr;
        assert!(!said.contains("warning"), "{said}");
        assert_eq!(on_terminal(&scratch, "script") + &on_terminal(&scratch, "report"), "");
        let account = account(&scratch);
        assert!(said.contains(&format!("({} samples)", account["samples"])), "{account:#}");
        assert_eq!(account["stacks"], account["samples"]);
    }
}

#[test]
fn a_stripped_binary_is_named_to_people_and_not_to_tools() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let path = scratch.path("deep").display().to_string();
    let note = format!("of frames have no name: {path} is stripped; build it without -s");
    record(&scratch, STRIPPED, "-g", 3).assert_stderr_has(&note);
    for reader in ["script", "report"] {
        assert!(on_terminal(&scratch, reader).contains(&note));
        scratch.perf_cli(reader).arg("-v").succeeds().assert_stderr_has(&note);
    }
    scratch.perf_cli("script").succeeds().assert_quiet();
    scratch.perf_cli("report").succeeds().assert_stderr_has(&note);
    // It shows no name.
    assert_eq!(on_terminal(&scratch, "script -F time"), "");
    assert_eq!(on_terminal(&scratch, "report -q"), "");

    let shown = scratch.perf_cli("script -F ip,sym,dso").succeeds().stdout;
    let account = account(&scratch);
    assert_eq!(account["frames"], shown.lines().filter(|line| !line.is_empty()).count());
    let stripped = finding(&account, "stripped");
    assert_eq!(stripped["count"], shown.matches(&format!("[unknown] ({path})")).count());
    assert_eq!(stripped["binary"], path);
    scratch.perf_cli("report --health").succeeds().assert_stdout_has("deep is stripped");
}

#[test]
fn losses_are_counted_once() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    // The recorder is stopped meanwhile, so its one page must overflow.
    let script = r#"kill -STOP $PPID; "$0"; kill -CONT $PPID; "$0""#;
    let record = scratch.perf_cli("record -m 1 -e cpu-clock:u sh -c").arg(script);
    let said = record.arg(workload("deep.c")).succeeds();
    let account = account(&scratch);
    let lost = account["lost_records"].as_u64().unwrap();
    assert!(lost > 100, "{account:#}");
    let note = format!("warning: {lost} records were lost");
    said.assert_stderr_has(&note).assert_stderr_has("(-m)");
    assert!(on_terminal(&scratch, "script").contains(&note));
    scratch.perf_cli("script").succeeds().assert_stderr_has(&note);
}

#[test]
fn a_long_recordings_note_is_an_estimate_for_any_number_of_threads() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let [named, stripped] = [WHOLE, STRIPPED].map(|build| compile("cc", "reader.c", build));
    let record =
        scratch.perf_cli("record -g --user-callchains -m 16M -e syscalls:sys_enter_dup sh -c");
    record.arg(r#""$0" 22500; "$1" 7500"#).args([named, stripped]).succeeds();
    let share = |words: &str| {
        let said = scratch.perf_cli(words).succeeds().stderr;
        let line = said.lines().find(|line| line.contains("is stripped")).expect(&said);
        let before = line.split_once('%').unwrap().0;
        before.rsplit(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let account = account(&scratch);
    let [count, frames] = [&finding(&account, "stripped")["count"], &account["frames"]];
    let truth = 100.0 * count.as_f64().unwrap() / frames.as_f64().unwrap();
    let estimate = share("script -v -F ip,sym --jobs 1");
    assert!((estimate - truth).abs() < 2.0, "{estimate} against {truth}");
    assert_eq!(share("script -v -F ip,sym --jobs 3"), estimate);
}
