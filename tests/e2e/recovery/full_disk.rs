//! A small tmpfs, in a mount namespace that ends with the test.

use harness::{Need, Outcome, Peer, Scratch, needs, workload};

use super::{assert_repairs_to, salvaged};

/// Runs `commands` on a disk of 64 KiB, and then copies out what they left there.
fn on_small_disk(scratch: &Scratch, commands: &str) -> Outcome {
    let script = r#"
        mkdir disk
        mount -t tmpfs -o size=64k none disk
        (cd disk && eval "$1") || status=$?
        cp -a disk/. .
        exit "${status:-0}""#;
    scratch
        .shell(r#"exec unshare --mount bash -e -c "$1" bash "$2""#)
        .args([script, commands])
        .run()
}

#[test]
fn a_full_disk_ends_the_recording_and_keeps_it_and_the_last_one() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["-g", "-z --call-graph dwarf", "--call-graph unwind"] {
        let scratch = Scratch::new();
        scratch.copy_in(workload("hot.c"));
        let record = format!(
            "echo last > perf.data
            $PERF_CLI record -e task-clock:u {flags} ../hot --millis 60000"
        );
        on_small_disk(&scratch, &record).assert_status(1).assert_stderr_has("no more room");
        assert_eq!(scratch.read("perf.data.old"), b"last\n");
        assert!(scratch.read("perf.data").len() >= 32 << 10);
        assert_repairs_to(&scratch, "perf.data", &salvaged(&scratch, "perf.data", "unfinished"));
    }
}

#[test]
fn a_disk_that_is_full_already_costs_no_earlier_file() {
    needs!(Need::Root, Need::PerfEvents);
    for command in ["record true", "repair -i ../sound -o perf.data"] {
        let scratch = Scratch::new();
        scratch.perf_cli("record -o sound true").succeeds();
        let commands = format!(
            "echo last > perf.data; echo older > perf.data.old; cat /dev/zero > filler 2>&-
            $PERF_CLI {command}; status=$?; ls -A; exit $status"
        );
        let outcome = on_small_disk(&scratch, &commands);
        outcome.assert_status(1).assert_stderr_has("No space left");
        assert_eq!(outcome.stdout, "filler\nperf.data\nperf.data.old\n");
        assert_eq!(scratch.read("perf.data"), b"last\n");
        assert_eq!(scratch.read("perf.data.old"), b"older\n");
    }
}

#[test]
fn a_limit_on_file_size_is_like_a_full_disk() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let record = r#"ulimit -f 64; $PERF_CLI record -e task-clock:u "$1" --millis 60000"#;
    let outcome = scratch.shell(record).arg(workload("hot.c")).run();
    outcome.assert_status(1).assert_stderr_has("no more room");
    salvaged(&scratch, "perf.data", "unfinished");
}
