//! The tools that turn a recording into a profile for a compiler or linker, with us as their perf.

use harness::{Arch, BranchRecording, Need, Peer, Scratch, needs, workload};

#[test]
fn stepped_branches_and_call_chains_are_the_programs() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let scratch = Scratch::new();
    let recording = BranchRecording { has_call_chains: true, ..BranchRecording::default() };
    recording.write(&workload("branchy.c"), &scratch.path("perf.data"));

    let branches = scratch.peer(Peer::Perf7, "script -G -F brstacksym").succeeds();
    assert_eq!(branches.stdout.lines().count() as u64, recording.samples);
    let calls_of_classify: Vec<_> =
        branches.stdout.split_whitespace().filter(|it| it.contains("/classify+0x0/")).collect();
    assert!(!calls_of_classify.is_empty());
    for branch in calls_of_classify {
        assert!(branch.starts_with("play_round+") && branch.contains("/CALL/"), "{branch}");
    }
    let chains = scratch.peer(Peer::Perf7, "report --stdio -g folded --no-branch-stack").succeeds();
    chains.assert_stdout_has(";main;play_round;classify;on_odd");
}
