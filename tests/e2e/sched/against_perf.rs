//! On a complete recording our text is perf's, byte for byte, and our JSON says the same.

use harness::sched::{ASLEEP, PREEMPTED, simulate};
use harness::{Peer, Scratch, needs};
use serde_json::Value;

use super::{MS, assert_same_as_perf, at, json, json_lines, made_up};

fn simulated() -> Scratch {
    let scratch = Scratch::new();
    simulate(&scratch.path("perf.data"), 3000);
    scratch
}

fn check_each(subcommand: &str, flag_sets: &[&str]) {
    let scratch = simulated();
    for flags in flag_sets {
        assert_same_as_perf(&scratch, &format!("sched {subcommand} {flags}"));
    }
}

#[test]
fn latency_is_perfs() {
    needs!(Peer::Perf7);
    let sorted = ["-s max", "-p -s switch", "-p --sort runtime,avg", "-p -s pid"];
    check_each("latency", &sorted);
    check_each("lat", &["", "-p", "-H", "-H --hist-mode linear", "-p --time 5000.02,5000.05"]);
}

#[test]
fn timehist_is_perfs() {
    needs!(Peer::Perf7);
    let columns = ["", "-w", "-M", "-n", "-V", "-P", "--state", "-VwMnP --state --show-prio"];
    check_each("timehist", &columns);
    check_each("timehist", &["-sM", "-SM", "-s --state", "-I", "-g --max-stack 2 --no-call-graph"]);
    check_each(
        "timehist",
        &["-SwM -p 1004,1012", "-Sw -M -t 1005", "-SM -C 1,3-4", "--prio 121-125"],
    );
}

#[test]
fn map_is_perfs() {
    needs!(Peer::Perf7);
    let by_name = ["--task-name java,nginx", "--task-name re,Web --fuzzy-name"];
    check_each("map", &["", "--compact", "--color-pids 1004 --color-cpus 1"]);
    check_each("map", &by_name);
}

#[test]
fn the_input_may_come_before_the_subcommand_or_through_a_pipe() {
    let scratch = simulated();
    let expected = ["latency", "timehist", "map", "script"]
        .map(|view| (view, scratch.perf_cli(&format!("sched {view}")).succeeds().stdout));
    assert_eq!(expected[3].1, scratch.perf_cli("script").succeeds().stdout);
    std::fs::rename(scratch.path("perf.data"), scratch.path("other.data")).unwrap();
    for (view, text) in expected {
        let before = scratch.perf_cli(&format!("sched -f -i other.data {view} --jobs 1"));
        assert_eq!(before.succeeds().assert_quiet().stdout, text);
        let piped = scratch.perf_cli(&format!("sched {view}")).stdin(scratch.read("other.data"));
        assert_eq!(piped.succeeds().stdout, text);
    }
}

#[test]
fn json_has_perfs_figures() {
    needs!(Peer::Perf7);
    let scratch = simulated();
    let perfs = |words: &str| scratch.peer(Peer::Perf7, words).succeeds().stdout;
    let nanoseconds = |value: &Value| value.as_u64().unwrap_or(0);

    let table = perfs("sched latency -p");
    let report = json(&scratch, "sched latency -p --json");
    let tasks = report["tasks"].as_array().unwrap();
    assert_eq!(tasks.len(), 64);
    for (task, row) in tasks.iter().zip(table.lines().skip(4)) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        assert_eq!(cells[0], format!("{}:{}", task["name"].as_str().unwrap(), task["tid"]));
        assert_eq!(cells[2], task["count"].to_string());
        assert_eq!(cells[4], format!("{:.3} ms", nanoseconds(&task["max_delay_ns"]) as f64 / 1e6));
    }

    let rows = json_lines(&scratch, "sched timehist --json");
    assert_eq!(rows.len(), 3000);
    for (row, line) in rows.iter().zip(perfs("sched timehist").lines().skip(3)) {
        let cells = line.split_whitespace().rev().take(3).map(|cell| cell.replace('.', ""));
        let microseconds: Vec<u64> = cells.map(|cell| cell.parse().unwrap()).collect();
        let ours = ["run_ns", "delay_ns", "wait_ns"].map(|key| nanoseconds(&row[key]) / 1000);
        // Only perf gives the idle thread a delay.
        let delay = if row["thread"]["tid"] == 0 { 0 } else { microseconds[1] };
        assert_eq!(ours, [microseconds[0], delay, microseconds[2]], "{line}");
    }

    let switches = json_lines(&scratch, "sched map --json");
    assert_eq!(switches.len(), rows.len());
    for (switch, row) in switches.iter().zip(&rows) {
        assert!(["time_ns", "cpu", "thread", "next"].iter().all(|key| switch[key] == row[key]));
    }
}

/// perf forgets an exiting thread, counts migrations only with -M, calls a CPU idle that never is,
/// adds what --time cuts off a run to the delay before it, and gives latency's -C no effect.
#[test]
fn perfs_faults_are_not_ours() {
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 0, 0, 11).switch(at(1, 1), 12, ASLEEP, 10);
        recording.waking(at(2, 0), 11, 12, 1).migration(at(3, 0), 11, 12, [1, 0]);
        recording.switch(at(5, 0), 11, PREEMPTED, 12).exit(at(8, 0), 12);
        recording.switch(at(9, 0), 12, PREEMPTED, 11).switch(at(10, 0), 11, ASLEEP, 12);
        recording.switch(at(11, 0), 12, ASLEEP, 0);
    });
    let summary = &json_lines(&scratch, "sched timehist -s -t 12 --json")[0]["threads"][0];
    let figures = ["count", "run_ns", "delay_ns", "migrations"].map(|key| summary[key].clone());
    assert_eq!(figures, [3, 5 * MS, 4 * MS, 1]);
    let outcome = scratch.perf_cli("sched timehist -s").succeeds();
    outcome.assert_stdout_has("CPU  1 idle for      0.000  msec");

    let cut = &json_lines(&scratch, "sched timehist --time 1.007,1.008 --json")[0];
    assert_eq!([&cut["delay_ns"], &cut["run_ns"]], [3 * MS, MS]);

    let on_one = json(&scratch, "sched latency -C 1 --json");
    assert_eq!(on_one["count"], 1);
    assert_eq!(on_one["tasks"][0]["name"], "ten");
    let lines = scratch.perf_cli("sched map --cpus 1").succeeds().stdout;
    assert_eq!(lines, "   A0 *B0       1.001000 secs B0 => ten:10\n");
}

#[test]
fn idle_time_is_credited_to_the_thread_that_ran_before_it() {
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 10, ASLEEP, 0).switch(at(4, 0), 0, 0, 11);
        recording.switch(at(5, 0), 11, ASLEEP, 0).switch(at(6, 0), 0, 0, 10);
        recording.switch(at(7, 0), 10, ASLEEP, 0).switch(at(9, 0), 0, 0, 10);
    });
    let summary = &json_lines(&scratch, "sched timehist -Is --json")[0];
    assert_eq!([&summary["threads"][0]["run_ns"], &summary["threads"][1]["run_ns"]], [6 * MS, MS]);
    assert_eq!(summary["cpus"][0]["idle_ns"], 7 * MS);
}
