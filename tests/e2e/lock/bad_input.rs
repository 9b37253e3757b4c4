//! Waits that lack a half, recordings that lack the events, and what is refused.

use std::fs;

use harness::{Need, Scratch, needs};
use serde_json::Value;

use super::{contention, has_frame, locks_program, number, result, rows};

#[track_caller]
fn assert_deadlock(all: &Value) {
    let mut names = Vec::from_iter(rows(all).iter().take(2).map(|row| row["name"].as_str()));
    names.sort();
    assert_eq!(names, [Some("decoy_lock"), Some("ledger_lock")], "{all:#}");
    for row in &rows(all)[..2] {
        assert_eq!([&row["contended"], &row["unfinished"]].map(number), [0, 1], "{all:#}");
        assert!(number(&row["unfinished_wait_ns"]) > 0, "{all:#}");
    }
}

#[test]
fn a_deadlock_is_shown_as_waits_that_never_ended() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.perf_cli("lock record --user").arg(locks_program()).arg("deadlock").succeeds();
    contention(&scratch, "--user").succeeds();
    let all = result(&scratch);
    assert_deadlock(&all);
    assert!(has_frame(&all["rows"][0]["waiters"][0], "take_both"), "{all:#}");
    scratch.perf_cli("lock contention --user").succeeds().assert_stdout_has("Never ended: ");

    let mut stuck = scratch.command(locks_program()).words("deadlock stay").spawn();
    stuck.wait_for_line("ready");
    contention(&scratch, &format!("--user -p {} sleep 0.1", stuck.pid())).succeeds();
    assert_deadlock(&result(&scratch));
}

#[test]
fn a_wait_that_began_earlier_is_counted_apart() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let mut stuck = scratch.command(locks_program()).words("deadlock stay").spawn();
    stuck.wait_for_line("ready");
    // A stop interrupts each wait, and it begins anew afterwards.
    let pause = format!("kill -STOP {0}; sleep 0.3; kill -CONT {0}; sleep 0.3", stuck.pid());
    contention(&scratch, &format!("--user -p {} -- sh -c", stuck.pid())).arg(pause).succeeds();
    let all = result(&scratch);
    assert_eq!(all["ends_without_beginning"], 2, "{all:#}");
    assert_deadlock(&all);
}

#[test]
fn lost_records_are_told_of_and_add_no_time() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let outcome = contention(&scratch, "--user -m 8").arg(locks_program()).arg("storm").succeeds();
    outcome.assert_stderr_has("records were lost");
    let all = result(&scratch);
    let planted = rows(&all).iter().filter(|row| row["name"] == "ledger_lock");
    let ours: u64 = planted.map(|row| number(&row["total_wait_ns"])).sum();
    assert!(ours <= outcome.stdout.trim().parse().unwrap(), "{all:#}");
    assert!(number(&all["lost_events"]) > 0, "{all:#}");

    // The advice, taken so far that all of the calls fit.
    let advised = "--user -m 128M --call-graph unwind,2048";
    contention(&scratch, advised).arg(locks_program()).arg("storm").succeeds();
    assert_eq!(result(&scratch)["lost_events"], 0);
}

#[test]
fn the_workload_does_not_inherit_the_recorders_priority() {
    needs!(Need::Tracepoints);
    let scratch = Scratch::new();
    let usual = scratch.command("nice").succeeds().stdout;
    for words in ["lock record --user nice", "lock contention --user -q nice"] {
        assert_eq!(scratch.perf_cli(words).succeeds().stdout, usual);
    }
}

#[test]
fn a_recording_without_the_events_says_how_to_make_one() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::Linux(5, 19));
    let scratch = Scratch::new();
    let refusal = |words| scratch.perf_cli("lock contention").words(words).fails();
    refusal("-i perf.data")
        .assert_stderr_has("there is no perf.data. Record with `perf-cli lock record");
    scratch.perf_cli("record -e task-clock true").succeeds();
    refusal("").assert_stderr_has("`perf-cli lock record -- COMMAND`");
    refusal("--user").assert_stderr_has("`perf-cli lock record --user -- COMMAND`");
    scratch.perf_cli("record -c 5 -e lock:contention_begin,lock:contention_end true").succeeds();
    refusal("").assert_stderr_has("only some of them were sampled");

    scratch.perf_cli("lock record --user -- true").succeeds();
    refusal("").assert_stderr_has("Add --user");
    let outcome = scratch.perf_cli("lock contention --user").succeeds();
    outcome.assert_stdout_has("No wait for a lock was found");
    scratch.perf_cli("lock record -- true").succeeds();
    refusal("--user").assert_stderr_has("Leave out --user");
    scratch.perf_cli("lock contention").succeeds().assert_stderr_has("total wait");
}

#[test]
fn what_is_not_supported_is_refused() {
    let scratch = Scratch::new();
    for (words, reason) in [
        ("contention -o", "--lock-owner"),
        ("contention -C 0", "leave out -C"),
        ("record -C 0 true", "leave out -C"),
        ("contention -J 1ms@lock", "--inject-delay is a flag of `perf lock contention`"),
        ("contention --lock-cgroup", "does not support"),
        ("contention -Y nothing", "the types are semaphore, spinlock"),
        ("contention --user -Y spinlock", "the types are mutex"),
        ("contention -x :", "another separator"),
        ("-i perf.data contention -p 1", "one or the other"),
        ("-i perf.data record true", "only -q and -v"),
        ("contention -m 8", "say how to record"),
        ("report -t", "`perf-cli lock contention`"),
    ] {
        scratch.perf_cli("lock").words(words).fails().assert_stderr_has(reason);
    }
}

#[test]
fn an_ordinary_user_is_told_what_is_needed() {
    needs!(Need::Root, Need::Tracepoints);
    let scratch = Scratch::new();
    for words in ["lock contention --user true", "lock contention true", "lock record true"] {
        scratch.perf_cli_unprivileged(words).fails().assert_stderr_has("sudo");
    }
}

#[test]
fn names_stay_text() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let program = scratch.path("a\x1b[2J\u{9b},\nb");
    fs::rename(scratch.copy_in(locks_program()), &program).unwrap();
    scratch.perf_cli("lock record --user").arg(program).succeeds();
    for words in ["-v", "-t", "--json", "-x,"] {
        let text = scratch.perf_cli("lock contention --user").words(words).succeeds().stdout;
        assert!(text.contains("x1b[2J") && !text.contains(['\x1b', '\u{9b}']), "{text}");
    }
    let text = scratch.perf_cli("lock contention --user -q -x,").succeeds().stdout;
    assert!(text.lines().all(|line| line.split(',').count() == 9), "{text}");
}
