//! Code that has no symbols, grouped by the functions that its unwind table still shows.

use harness::{HOT_CHAIN, Need, Scratch, needs, workload};

#[test]
fn stripped_code_is_split_by_function_in_pictures_and_when_asked() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (scratch, original) = (Scratch::new(), workload("hot.c"));
    scratch.command("strip").words("-o bare").arg(&original).succeeds();
    scratch.perf_cli("record -e cpu-clock:u --call-graph unwind ./bare").succeeds();
    let symbols = scratch.command("nm").arg(&original).succeeds().stdout;
    let name_of = |function: &str| {
        let line = symbols.lines().find(|line| line.ends_with(&format!(" {function}"))).unwrap();
        format!("[bare+0x{}]", line[..16].trim_start_matches('0'))
    };
    let hottest = name_of(HOT_CHAIN[0]);
    let chain = Vec::from_iter(HOT_CHAIN.iter().rev().map(|function| name_of(function))).join(";");

    let text = |words: &str| scratch.perf_cli(words).succeeds();
    text("flamegraph -o -")
        .assert_stdout_has(&format!("<title>{hottest} ("))
        .assert_stderr_has("is stripped");
    assert!(!text("flamegraph -o - --no-split-unnamed").stdout.contains("[bare+"));
    text("export --format folded --split-unnamed").assert_stdout_has(&chain);
    text("annotate --stdio --split-unnamed").assert_stdout_has(&hottest);
    for view in ["script", "report --stdio", "export --format folded", "export --format jsonl"] {
        assert!(!text(view).stdout.contains("[bare+"), "{view}");
        text(&format!("{view} --split-unnamed")).assert_stdout_has(&hottest);
    }
}
