//! Processes and threads that had one number are kept apart.

use harness::{Need, Scratch, needs, workload};

use super::made_up::MadeUp;
use super::{json, list, output};

/// Each track of the Firefox profile: its process, its thread, and its number of samples.
fn tracks(scratch: &Scratch) -> Vec<(String, String, u64)> {
    let profile = json(&output(scratch, "export --format firefox"));
    let track = |thread: &serde_json::Value| {
        let text = |key: &str| thread[key].as_str().unwrap();
        let process = format!("{} {}", text("pid"), text("processName"));
        let own = format!("{} {}", text("tid"), text("name"));
        (process, own, thread["samples"]["length"].as_u64().unwrap())
    };
    let mut tracks: Vec<_> = list(&profile["threads"]).iter().map(track).collect();
    tracks.sort();
    tracks
}

/// The number of samples and the task of each row.
fn rows(scratch: &Scratch, key: &str) -> Vec<String> {
    let table = output(scratch, &format!("report -q -n --sort {key}"));
    let row = |line: &str| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ");
    table.lines().filter(|line| !line.is_empty()).map(row).collect()
}

#[test]
fn two_real_processes_with_one_number_have_a_track_and_a_row_each() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let record =
        r#"unshare --pid --fork --mount-proc "$PERF_CLI" record -e cpu-clock:u -o perf.data "$1""#;
    scratch.shell(record).arg(workload("same_pid.c")).succeeds();
    let tracks = tracks(&scratch);
    for (name, number) in [("first", "5000"), ("second", "5000.1")] {
        let script = output(&scratch, &format!("script -F tid --pid 5000 --comms {name}"));
        let (task, samples) = (format!("{number} {name}"), script.lines().count() as u64);
        assert!(tracks.contains(&(task.clone(), task, samples)), "{tracks:?}");
        for key in ["pid", "tgid"] {
            let rows = rows(&scratch, key);
            assert!(rows.contains(&format!("{samples} 5000:{name}")), "{rows:?}");
        }
    }
}

#[test]
fn a_number_may_return_with_the_same_name_or_as_a_thread() {
    let scratch = Scratch::new();
    MadeUp::clock()
        .thread(1, (10, 10), "cc", 5)
        .thread(1, (10, 10), "cc", 4)
        .thread(1, (20, 20), "pool", 3)
        .thread(20, (20, 10), "reader", 2)
        .thread(20, (20, 10), "writer", 1)
        .save(&scratch, "perf.data");
    let expected = [
        ("10 cc", "10 cc", 5),
        ("10.1 cc", "10.1 cc", 4),
        ("20 pool", "10.2 reader", 2),
        ("20 pool", "10.3 writer", 1),
        ("20 pool", "20 pool", 3),
    ];
    assert_eq!(tracks(&scratch), expected.map(|(process, own, n)| (process.into(), own.into(), n)));
    let threads = ["5 10:cc", "4 10:cc", "3 20:pool", "2 10:reader", "1 10:writer"];
    assert_eq!(rows(&scratch, "pid"), threads);
    assert_eq!(rows(&scratch, "tgid"), ["6 20:pool", "5 10:cc", "4 10:cc"]);
}
