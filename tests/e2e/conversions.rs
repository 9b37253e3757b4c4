//! `data convert` and `kallsyms`, beside perf's.

use harness::{Need, Peer, Scratch, needs, workload};
use serde_json::Value;

fn json_in(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_slice(&scratch.read(file)).unwrap()
}

#[test]
fn the_json_document_is_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for flags in ["", "-g --sample-cpu"] {
        let scratch = Scratch::new();
        // Few samples, so that none falls where the two choose different aliases.
        let record = scratch.perf_cli("record -e cpu-clock:u -c 20000000").words(flags);
        record.arg(workload("hot.c")).succeeds();
        scratch.perf_cli("data convert --to-json ours.json").succeeds();
        scratch.peer(Peer::Perf7, "data convert --to-json theirs.json").succeeds();
        let [ours, theirs] = ["ours.json", "theirs.json"].map(|it| json_in(&scratch, it));
        assert!(!ours["samples"].as_array().unwrap().is_empty());
        assert_eq!(ours, theirs);
    }
}

#[test]
fn an_older_document_needs_force_and_the_input_is_safe_even_then() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e cpu-clock:u -c 100000 sh -c :").succeeds();
    scratch.write("out.json", "old");
    scratch.perf_cli("data convert --to-json out.json").fails().assert_stderr_has("--force");
    assert_eq!(scratch.read("out.json"), b"old");
    scratch.perf_cli("data convert -f --to-json out.json --time 0.1,0.2").succeeds();
    assert_eq!(json_in(&scratch, "out.json")["samples"], Value::Array(Vec::new()));
    scratch
        .perf_cli("data convert -f --to-json perf.data")
        .fails()
        .assert_stderr_has("would alter");
    scratch.perf_cli("data convert --to-ctf out").fails().assert_stderr_has("flag of `perf data`");
}

#[test]
fn kernel_symbols_are_where_perf_finds_them() {
    needs!(Need::Root, Peer::Perf7);
    let (scratch, words) = (Scratch::new(), "kallsyms schedule no_such_symbol do_exit");
    let ours = scratch.perf_cli(words).succeeds();
    ours.assert_stdout_has("schedule: [kernel]").assert_stdout_has("no_such_symbol: not found");
    assert_eq!(ours.stdout, scratch.peer(Peer::Perf7, words).succeeds().stdout);
}
