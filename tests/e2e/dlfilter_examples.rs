//! The filters of `examples/dlfilter` choose the same samples in C and Rust, under perf and under us.

use std::path::PathBuf;

use harness::{Need, Peer, Scratch, cargo, needs, target_dir, workload, workspace_dir};

const SCRIPT: &str = "script -F tid,time,ip,sym";

fn build_examples(scratch: &Scratch) -> [PathBuf; 2] {
    let cc = scratch.command("cc").words("-O2 -Wall -Wextra -Werror -shared -fPIC -o stack_has.so");
    cc.arg(workspace_dir().join("examples/dlfilter/stack_has.c"))
        .arg("-I")
        .arg(workspace_dir().join("crates/dlfilter-abi/include"))
        .succeeds();
    assert!(cargo().args(["build", "--quiet", "--package=stack-has"]).status().unwrap().success());
    [scratch.path("stack_has.so"), target_dir().join("debug/libstack_has.so")]
}

/// Records work on a main thread and under `thread_main`, in a file that every perf reads.
fn record(scratch: &Scratch) {
    scratch.copy_in(workload("hot.c"));
    let record = scratch.perf_cli("record -g --no-bpf-event -e cpu-clock:u -- sh -c");
    record.arg("./hot --millis 50; ./hot --millis 50 --thread").succeeds();
}

/// Each example must print just those samples of the unfiltered text that show `thread_main`.
fn check(scratch: &Scratch, script: impl Fn() -> harness::Command) {
    let all = script().succeeds().stdout;
    let samples: Vec<_> = all.split_inclusive("\n\n").collect();
    let kept: Vec<_> =
        samples.iter().copied().filter(|sample| sample.contains(" thread_main\n")).collect();
    assert!(!kept.is_empty() && kept.len() < samples.len(), "{all}");
    let expected = format!("{}# kept {} of {} samples\n", kept.concat(), kept.len(), samples.len());
    for example in build_examples(scratch) {
        let filtered = || script().arg("--dlfilter").arg(&example);
        let output = filtered().words("--dlarg thread_main").succeeds().stdout;
        assert_eq!(output, expected, "{}", example.display());
        filtered().fails().assert_stderr_has("name one function with --dlarg");
    }
}

#[test]
fn the_examples_keep_the_stacks_that_hold_a_function() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch);
    check(&scratch, || scratch.perf_cli(SCRIPT));
}

#[test]
fn the_examples_run_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    record(&scratch);
    for peer in Peer::ALL {
        check(&scratch, || scratch.peer(peer, SCRIPT));
    }
}

#[test]
fn the_examples_print_the_same_under_perf_and_under_us() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    record(&scratch);
    for example in build_examples(&scratch) {
        let [ours, theirs] = [scratch.perf_cli(SCRIPT), scratch.peer(Peer::Perf7, SCRIPT)]
            .map(|script| script.words("--dlarg thread_main --dlfilter").arg(&example).succeeds());
        ours.assert_stdout_has("thread_main");
        assert_eq!(ours.stdout, theirs.stdout);
    }
}
