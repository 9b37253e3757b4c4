//! `kill -9`, of our recorder and of perf.

use std::os::unix::process::ExitStatusExt;

use harness::{HOT_CHAIN, HOT_TRACEPOINT, Need, Peer, Scratch, needs, workload};

use super::{assert_repairs_to, salvaged};

const CALLS: usize = 100;

/// Kills the recorder once the file shows the workload's calls, which are far from filling a buffer.
fn killed(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let record = scratch.perf_cli(&format!("record -e {HOT_TRACEPOINT} {flags} --"));
    let record =
        record.arg(workload("hot.c")).words(&format!("--calls {CALLS} --millis 60000")).spawn();
    let wait_and_kill = r#"
        until [ "$($PERF_CLI script -G -F event 2>/dev/null | grep -c "$1")" = "$2" ]; do
            [ $SECONDS -lt 50 ]
            sleep 0.1
        done
        kill -KILL -- "-$3""#;
    let arguments = format!("{HOT_TRACEPOINT} {CALLS} {}", record.pid());
    scratch.shell(wait_and_kill).words(&arguments).succeeds();
    assert_eq!(record.wait().status.signal(), Some(9));
    scratch
}

/// Each call's argument shows only through the tracepoint's format.
#[track_caller]
fn assert_calls(script: &str, count: usize) {
    let calls = script.lines().filter(|line| line.contains(HOT_TRACEPOINT));
    let arguments = calls.map(|line| line.split_once("policy: 0x").expect(line).1);
    let arguments = arguments.map(|text| usize::from_str_radix(&text[..8], 16).unwrap());
    assert_eq!(arguments.take(count).collect::<Vec<_>>(), Vec::from_iter(0..count));
}

#[test]
fn our_killed_recorder_leaves_its_samples_names_and_formats() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["", "-z", "-e task-clock:u", "-z -e task-clock:u"] {
        let scratch = killed(flags);
        assert_calls(&scratch.perf_cli("script").succeeds().stdout, CALLS);
        assert_repairs_to(&scratch, "perf.data", &salvaged(&scratch, "perf.data", "unfinished"));
        for peer in Peer::ALL {
            assert_calls(&scratch.peer(peer, "script -i repaired").reads().stdout, CALLS);
        }
    }
}

#[test]
fn a_killed_unwinder_leaves_its_stacks() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["--call-graph unwind", "--call-graph unwind -z"] {
        let scratch = killed(flags);
        let stacks = scratch.perf_cli("script -F ip,sym").succeeds().stdout;
        assert_eq!(stacks.matches(HOT_CHAIN[2]).count(), CALLS, "{stacks}");
        assert_repairs_to(&scratch, "perf.data", &salvaged(&scratch, "perf.data", "unfinished"));
    }
}

/// perf writes only when a buffer fills, so the workload kills it once `$1` holds enough.
fn killed_perf(peer: Peer, flags: &str, data: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let work_and_kill = r#"
        until [ "$(cat $1 | wc -c)" -gt 20000 ]; do ./hot --calls 100 --millis 20; done
        kill -KILL $PPID"#;
    let record = scratch.peer(peer, &format!("record -o perf.data --no-bpf-event {flags} --"));
    let outcome = record.args(["sh", "-c", work_and_kill, "sh", data]).run();
    assert_eq!(outcome.status.signal(), Some(9), "{outcome}");
    scratch
}

#[test]
fn a_killed_perfs_files_are_read_and_repaired() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for peer in Peer::ALL {
        for (flags, data) in [("", "perf.data"), ("-z", "perf.data"), ("--threads", "perf.data/*")]
        {
            let scratch = killed_perf(peer, &format!("-m 4 -g -e cpu-clock:u {flags}"), data);
            let samples = salvaged(&scratch, "perf.data", "unfinished");
            assert_repairs_to(&scratch, "perf.data", &samples);
        }
    }
}

#[test]
fn a_killed_perfs_tracepoints_get_stand_ins_or_another_recordings_formats() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = killed_perf(Peer::Perf7, &format!("-m 8 -e {HOT_TRACEPOINT}"), "perf.data");
    assert_repairs_to(&scratch, "perf.data", &salvaged(&scratch, "perf.data", "unfinished"));
    scratch.perf_cli("repair -o repaired").succeeds().assert_stderr_has("--formats-from");
    for peer in Peer::ALL {
        scratch
            .peer(peer, "script -i repaired")
            .succeeds()
            .assert_stdout_has("unknown:tracepoint_");
    }

    scratch.perf_cli("record -e sched:sched_process_exec -o formats true").succeeds();
    let repair = || scratch.perf_cli("repair -o repaired --formats-from formats");
    repair().fails().assert_stderr_has("do not describe its tracepoint");
    scratch.perf_cli(&format!("record -e {HOT_TRACEPOINT} -o formats true")).succeeds();
    repair().succeeds();
    for peer in Peer::ALL {
        assert_calls(&scratch.peer(peer, "script -i repaired").succeeds().stdout, 10);
    }
}
