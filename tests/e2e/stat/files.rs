//! `stat record` and `stat report`, with our files and perf's.

use harness::{Need, Peer, Scratch, needs};

use super::count;

const EVENTS: &str = "-e page-faults,task-clock";

#[test]
fn a_report_repeats_what_was_printed() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    for flags in [EVENTS, "", "-I 20 -e page-faults,duration_time"] {
        let live = scratch
            .perf_cli(&format!("stat record -o perf.data -x; {flags} sleep 0.05"))
            .succeeds()
            .stderr;
        assert_eq!(scratch.perf_cli("stat report -x; -i perf.data").succeeds().stderr, live);
        assert_eq!(scratch.perf_cli("stat -x; report -i perf.data").succeeds().stderr, live);
    }
    let piped = "$PERF_CLI stat record --quiet -e cs echo aside | $PERF_CLI stat report";
    scratch.shell(piped).succeeds().assert_stderr_has("aside").assert_stderr_has(" cs");
}

#[test]
fn we_and_perf_read_each_others_files() {
    needs!(Need::PerfEvents, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    let words = format!("stat -x, record -o perf.data {EVENTS} true");
    for peer in Peer::ALL {
        let theirs = scratch.peer(peer, &words).succeeds().stderr;
        let read = scratch.perf_cli("stat report -x, -i perf.data").succeeds().stderr;
        for event in ["page-faults", "task-clock"] {
            assert_eq!(count(&read, event), count(&theirs, event), "{peer}");
        }
        let ours = scratch.perf_cli(&words).succeeds().stderr;
        let read = scratch.peer(peer, "stat report -i perf.data").succeeds();
        read.assert_stderr_has(&format!(" {}      page-faults", count(&ours, "page-faults")));
        read.assert_stderr_has(&format!(" {} msec task-clock", count(&ours, "task-clock")));
    }
}

#[test]
fn what_holds_no_counts_is_refused_and_no_input_is_overwritten() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e task-clock -o perf.data true").succeeds();
    scratch.perf_cli("stat report -i perf.data").fails().assert_stderr_has("it has no counts");
    let samples = scratch.read("perf.data");
    scratch.perf_cli("stat record -o perf.data -e no-such-event true").fails();
    scratch.perf_cli("stat report -i perf.data -o perf.data").fails();
    assert_eq!(scratch.read("perf.data"), samples);
    scratch.perf_cli("stat record -r 2 true").fails().assert_stderr_has("leave out -r");
}

#[test]
fn script_lists_each_counter_and_a_pipe_is_called_that() {
    needs!(Need::PerfEvents, Peer::Perf7);
    let scratch = Scratch::new();
    let events = "stat record -e task-clock:u,page-faults:u";
    let intervals = format!("{events} -I 10 --interval-count 3 -o intervals.data sh -c");
    scratch.perf_cli(&intervals).arg("while :; do :; done").succeeds();
    scratch.shell(&format!("$PERF_CLI {events} -o - true >pipe.data")).succeeds();
    for (file, rounds) in [("intervals.data", 3), ("pipe.data", 1)] {
        let ours = scratch.perf_cli("script -i").arg(file).succeeds();
        assert_eq!(ours.assert_quiet().stdout.lines().count(), 1 + 2 * rounds);
        assert_eq!(ours.stdout, scratch.peer(Peer::Perf7, "script -i").arg(file).succeeds().stdout);
    }
    let piped = scratch.shell("cat pipe.data | $PERF_CLI stat report -i -").succeeds();
    piped.assert_stderr_has("Performance counter stats for 'pipe':");
}
