//! Gaps, odd names, other recordings, and flags that cannot be obeyed.

use harness::sched::{ASLEEP, PREEMPTED, simulate};
use harness::{Need, Scratch, needs};
use serde_json::{Value, json};

use super::{MS, at, json, json_lines, made_up};

/// The name, wait, delay and run time of each row of `timehist`.
fn rows(scratch: &Scratch) -> Vec<String> {
    let text = scratch.perf_cli("sched timehist").succeeds().stdout;
    let row = |line: &str| line.split_whitespace().skip(2).collect::<Vec<_>>().join(" ");
    text.lines().skip(3).map(row).collect()
}

fn longest_delay(scratch: &Scratch, tid: i32) -> Value {
    let report = json(scratch, &format!("sched latency -i perf.data -t {tid} --json"));
    report["tasks"][0]["max_delay_ns"].clone()
}

#[test]
fn a_missing_switch_is_not_paired_with_another() {
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 11, PREEMPTED, 10);
        // Here ten gives way to twelve.
        recording.switch(at(5, 0), 12, ASLEEP, 11).switch(at(6, 0), 11, ASLEEP, 10);
        recording.switch(at(8, 0), 10, ASLEEP, 0);
    });
    let expected = ["twelve[12/11] ? ? ?", "eleven[11] 5.000 5.000 1.000", "ten[10] ? ? 2.000"];
    assert_eq!(rows(&scratch)[1..], expected);
    assert_eq!(json_lines(&scratch, "sched timehist --json")[1]["run_ns"], Value::Null);
    let outcome = scratch.perf_cli("sched latency").succeeds();
    outcome
        .assert_stderr_has("a switch is missing once")
        .assert_stdout_has("1 delays are left out");
}

#[test]
fn a_thread_that_a_filter_shows_only_in_part_gets_no_delay_across_a_gap() {
    // Only the switches of ten are recorded.
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 10, PREEMPTED, 12).switch(at(3, 0), 11, PREEMPTED, 10);
        recording.switch(at(4, 0), 10, ASLEEP, 0).waking(at(90, 1), 0, 10, 0);
        recording.switch(at(92, 0), 12, ASLEEP, 10).switch(at(93, 0), 10, ASLEEP, 11);
    });
    assert_eq!(
        [longest_delay(&scratch, 10), longest_delay(&scratch, 11)],
        [json!(3 * MS), Value::Null]
    );
}

#[test]
fn a_missing_wakeup_gives_no_delay_and_a_second_one_replaces_the_first() {
    let scratch = made_up(|recording| {
        recording.waking(at(0, 1), 11, 10, 0).switch(at(1, 0), 0, 0, 10);
        recording.switch(at(2, 0), 10, ASLEEP, 0);
        // Here ten is woken.
        recording.switch(at(20, 0), 0, 0, 10).switch(at(21, 0), 10, ASLEEP, 0);
        recording.waking(at(22, 1), 11, 10, 0);
        // Here it comes on the CPU, and goes to sleep again.
        recording.waking(at(50, 1), 11, 10, 0).switch(at(52, 0), 0, 0, 10);
        recording.switch(at(53, 0), 10, ASLEEP, 0);
    });
    let rows = json_lines(&scratch, "sched timehist -t 10 --json");
    let figures = Vec::from_iter(rows.iter().map(|row| json!([row["wait_ns"], row["delay_ns"]])));
    assert_eq!(figures, [json!([null, MS]), json!([18 * MS, null]), json!([null, 2 * MS])]);
    assert_eq!(longest_delay(&scratch, 10), 2 * MS);
    let outcome = scratch.perf_cli("sched latency").succeeds();
    outcome.assert_stderr_has("a wake-up is missing once").assert_stderr_has("woken again");
}

#[test]
fn nothing_is_paired_across_a_loss() {
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 11, PREEMPTED, 10).switch(at(1, 1), 0, 0, 12);
        recording.loss(at(30, 0), 4).switch(at(30, 0), 10, PREEMPTED, 11);
        recording.switch(at(31, 1), 12, ASLEEP, 0).switch(at(32, 0), 11, ASLEEP, 10);
    });
    let expected = [
        "4 events on cpu 0",
        "ten[10] ? ? ?",
        "twelve[12/11] 0.000 0.000 30.000",
        "eleven[11] ? ? 2.000",
    ];
    assert_eq!(rows(&scratch)[2..], expected);
    assert_eq!(longest_delay(&scratch, 11), Value::Null);
    assert_eq!(longest_delay(&scratch, 10), 2 * MS);
    scratch.perf_cli("sched latency").succeeds().assert_stdout_has("lost events (4 out of");
    scratch.perf_cli("sched map").succeeds().assert_stdout_has("1.030000 lost 4 events on cpu 0");
    assert_eq!(json(&scratch, "sched latency --json")["lost_events"], 4);
}

#[test]
fn a_loss_that_is_told_of_late_still_spoils_the_delay_of_a_thread_from_that_cpu() {
    let longest = |is_lossy| {
        let scratch = made_up(|recording| {
            recording.switch(at(0, 0), 11, PREEMPTED, 10);
            recording.migration(at(20, 1), 0, 11, [0, 1]).switch(at(21, 1), 0, 0, 11);
            if is_lossy {
                recording.loss(at(30, 0), 2);
            }
            recording.switch(at(30, 0), 10, ASLEEP, 0);
        });
        longest_delay(&scratch, 11)
    };
    assert_eq!([longest(false), longest(true)], [json!(21 * MS), Value::Null]);
}

#[test]
fn names_stay_text() {
    let scratch = made_up(|recording| {
        recording.thread(20, 20, b"a\x1b[2J\n\"\xff\xc2\x9b").thread(21, 21, "prev_state=R");
        recording.switch(at(0, 0), 0, 0, 21).waking(at(1, 0), 21, 20, 0);
        recording.switch(at(2, 0), 21, ASLEEP, 20).switch(at(3, 0), 20, ASLEEP, 0);
    });
    let shown = r#"a\x1b[2J\n"\xff\xc2\x9b"#;
    for view in ["latency --worst 1", "timehist -Swn", "map"] {
        let text = scratch.perf_cli(&format!("sched {view}")).succeeds().stdout;
        assert!(text.contains(shown), "{text}");
        assert!(text.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)), "{text}");
    }
    assert_eq!(json(&scratch, "sched latency --json")["tasks"][0]["name"], shown);
    let rows = json_lines(&scratch, "sched timehist --json");
    assert_eq!([&rows[1]["state"], &rows[1]["next"]["name"]], ["S", shown]);
}

#[test]
fn damage_causes_no_panic() {
    let scratch = Scratch::new();
    simulate(&scratch.path("whole.data"), 300);
    let whole = scratch.read("whole.data");
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..12 {
        let mut bytes = whole.clone();
        for _ in 0..60 {
            let position = random.usize(bytes.len() / 8..bytes.len() * 7 / 8);
            bytes[position] = random.choice([0, 1, 0x7f, 0x80, 0xff]).unwrap();
        }
        scratch.write("perf.data", bytes);
        for view in ["latency -H --worst 9", "timehist -SVwMnP", "timehist -IS", "map", "timeline"]
        {
            let outcome = scratch.perf_cli(&format!("sched {view}")).run();
            assert!(matches!(outcome.status.code(), Some(0 | 1)), "{view}: {}", outcome.stderr);
        }
    }
}

#[test]
fn another_kind_of_recording_is_refused_with_advice() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let advice = "Record with `perf-cli sched record -- COMMAND`";
    scratch.perf_cli("sched timehist").fails().assert_stderr_has(advice);
    scratch.perf_cli("record -e task-clock -- true").succeeds();
    for view in ["latency", "timehist", "map", "timeline"] {
        let outcome = scratch.perf_cli(&format!("sched {view}")).fails();
        outcome.assert_stderr_has("does not have the event sched:sched_switch");
        assert_eq!(outcome.assert_stderr_has(advice).stdout, "");
    }
    assert!(!scratch.path("sched.pftrace").exists());
}

#[test]
fn what_cannot_be_obeyed_is_refused() {
    let scratch = made_up(|_| {});
    for (words, reason) in [
        ("latency -s avg,size", "`size` is no key"),
        ("latency -g", "add --worst"),
        ("latency -D", "-D"),
        ("latency --time 10%", "START,STOP"),
        ("latency -i perf.data -- true", "either a recording"),
        ("timehist -s -w", "-S shows both"),
        ("timehist --prio 9-3", "0,120-129"),
        ("map --fuzzy-name", "--task-name"),
        ("map -m 8", "needs a command"),
        ("timeline -o perf.data", "perf.data"),
        ("record --dry-run -F 99", "every switch"),
        ("replay -r 1", "does not have `perf sched replay`"),
        ("stats record", "does not have `perf sched stats`"),
    ] {
        scratch.perf_cli(&format!("sched {words}")).fails().assert_stderr_has(reason);
    }
}
