//! A process in another mount namespace, whose path holds a different file outside.

use harness::{Need, Peer, Running, compile, needs};

use super::{Bench, LENGTHS, values};

/// Runs `script` where `./app` is our workload. Outside, it is another build.
fn contain(bench: &Bench, script: &str) -> Running {
    let other = compile("cc", "probed.c", "-O2 -g -pthread -DOTHER");
    bench.scratch.command("cp").arg(other).arg("app").succeeds();
    let script = format!("mount --bind probed app; {script}");
    let mut inside = bench.scratch.command("unshare").words("--mount sh -ec").arg(script).spawn();
    inside.wait_for_line("ready");
    let add = format!("probe --target-ns {} -x", inside.pid());
    let app = bench.scratch.path("app");
    bench.run(&add, &[app.to_str().unwrap(), "GROUP:hit=parse len"]).succeeds();
    inside
}

/// Records until the container has ended, and counts the hits that are named `parse`.
fn named_hits(bench: &Bench, inside: Running, event: &str, flags: &str) -> usize {
    let mut recorder =
        bench.run(&format!("record {flags} -p {}", inside.pid()), &["-e", event]).spawn();
    recorder.wait_for_line("Recording");
    bench.scratch.write("go", "");
    inside.wait().assert_status(0);
    recorder.wait().assert_status(0);
    assert_eq!(values(&bench.script(), "len"), LENGTHS);
    let names = bench.run("script -F ip,sym", &[]).succeeds().stdout;
    assert!(!names.contains("impostor"), "{names}");
    names.matches(" parse\n").count()
}

#[test]
fn hits_are_caught_and_named_from_outside() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let bench = Bench::new();
    let inside = contain(&bench, "exec ./app go");
    assert_eq!(named_hits(&bench, inside, "GROUP:hit", ""), LENGTHS.len());
    // perf finds the copy too.
    let perf = bench.scratch.peer(Peer::Perf7, "script -F ip,sym").succeeds();
    assert_eq!(perf.stdout.matches(" parse\n").count(), LENGTHS.len(), "{perf}");
}

#[test]
fn a_brief_program_that_starts_later_is_named() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let inside = contain(&bench, "echo ready; until [ -e go ]; do sleep 0.01; done; ./app");
    assert_eq!(named_hits(&bench, inside, "GROUP:hit", ""), LENGTHS.len());
}

#[test]
fn a_probe_for_one_run_reaches_in_through_proc() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let inside = contain(&bench, "exec ./app go");
    let app = format!("/proc/{}/root{}", inside.pid(), bench.scratch.path("app").display());
    assert_eq!(named_hits(&bench, inside, &format!("uprobe:{app}:parse len"), ""), LENGTHS.len());
}

#[test]
fn without_the_cache_hits_have_no_name_rather_than_a_wrong_one() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let inside = contain(&bench, "exec ./app go");
    assert_eq!(named_hits(&bench, inside, "GROUP:hit", "-N"), 0);
    assert!(!bench.scratch.path(".debug").exists());
}
