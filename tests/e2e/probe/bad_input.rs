//! What cannot be probed says why, and leaves nothing behind.

use std::fs;

use harness::{Need, needs};

use super::Bench;

#[test]
fn one_bad_probe_adds_none() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    for (bad, reason) in [
        ("GROUP:b=submti", "submit"),
        ("GROUP:b=submit nothing", "nothing"),
        ("GROUP:a=submit", "already exists"),
        // Only the kernel finds this one, after the first has been added.
        ("GROUP:b=submit %nosuch", "Invalid register name"),
    ] {
        bench.run("probe -x probed -a GROUP:a=parse -a", &[bad]).fails().assert_stderr_has(reason);
        assert_eq!(bench.events(), [""; 0], "{bad}");
    }
}

#[test]
fn text_cannot_become_a_second_line() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    bench.run("probe -x probed GROUP:kept=parse", &[]).succeeds();
    for probe in ["GROUP:b=submit $comm\n-:GROUP/kept", "GROUP:b\n-:GROUP/kept=submit"] {
        bench.run("probe -x probed -a", &[probe]).fails();
        assert_eq!(bench.events(), ["kept"], "{probe:?}");
    }
    fs::rename(bench.scratch.path("probed"), bench.scratch.path("a\nb")).unwrap();
    assert_eq!(bench.run("probe -D parse -x", &["./a\nb"]).fails().stdout, "");
}

#[test]
fn each_lack_is_named() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    for (words, reason) in [
        ("probe", "name a probe"),
        ("probe -x probed --target-ns 4194305 GROUP:a=parse", "4194305"),
        ("probe -x probed -D parse len", "in quotes"),
        ("probe --cache -l", "does not support"),
        ("record -e uprobe:parse true", "uprobe:./app:parse"),
    ] {
        bench.run(words, &[]).fails().assert_stderr_has(reason);
    }
    let unprivileged = format!("probe -x probed {}:a=parse", bench.group);
    bench.scratch.perf_cli_unprivileged(&unprivileged).fails().assert_stderr_has("sudo");
}

#[test]
fn a_probe_in_use_stays_and_the_others_go() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    bench.run("probe -x probed -a GROUP:a=parse -a GROUP:b=submit", &[]).succeeds();
    let mut recorder = bench.run("record -e GROUP:a ./probed go", &[]).spawn();
    recorder.wait_for_line("ready");
    bench.run("probe -d GROUP:*", &[]).fails().assert_stderr_has("is in use");
    assert_eq!(bench.events(), ["a"]);
    bench.scratch.write("go", "");
    recorder.wait().assert_status(0);
}
