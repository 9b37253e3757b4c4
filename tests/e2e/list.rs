//! `perf-cli list`.

use harness::{Need, Peer, Scratch, needs};

#[test]
fn software_events_and_tracepoints_are_listed_as_perf_lists_them() {
    needs!(Need::Tracepoints, Peer::Perf6);
    let scratch = Scratch::new();
    for (words, sort) in [("list sw", "[Software event]"), ("list sched:*", "[Tracepoint event]")] {
        let theirs = scratch.peer(Peer::Perf6, words).succeeds().stdout;
        let theirs: Vec<_> = theirs.lines().filter(|line| line.ends_with(sort)).collect();
        assert!(theirs.len() > 10);
        assert_eq!(scratch.perf_cli(words).succeeds().stdout.lines().collect::<Vec<_>>(), theirs);
    }
}

#[test]
fn a_part_of_a_name_is_enough_and_needs_no_privilege() {
    let listed = Scratch::new().perf_cli_unprivileged("list --raw-dump OR-FAULTS").succeeds();
    assert_eq!(listed.stdout, "major-faults minor-faults\n");
}
