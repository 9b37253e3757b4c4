//! Probes that stay until they are removed.

use std::fs;

use harness::{Need, Peer, needs};

use super::{Bench, LENGTHS, values};

#[test]
fn every_call_is_caught_with_its_argument_and_result() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let probes = ["-a", "GROUP:in=parse len", "-a", "GROUP:out=parse%return result=$retval:s32"];
    let added = bench.run("probe -x probed", &probes).succeeds();
    added.assert_stderr_has("Added new events:").assert_stderr_has("/probed with len)");
    bench.run("record -e GROUP:* ./probed", &[]).succeeds();
    let script = bench.script();
    assert_eq!(values(&script, "len"), LENGTHS);
    assert_eq!(values(&script, "result"), LENGTHS.map(|len| 2 * len));
}

#[test]
fn members_are_followed_and_perf_can_use_the_probe() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let bench = Bench::new();
    bench.run("probe -x probed GROUP:job=submit job->id job->tag:string", &[]).succeeds();
    bench.scratch.peer(Peer::Perf7, &format!("record -e {}:job ./probed", bench.group)).succeeds();
    bench.script().assert_stdout_has("id=42 tag=\"urgent\"");
}

#[test]
fn a_markers_semaphore_is_raised() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    bench.run("probe -x probed GROUP:tick=%probed:tick", &[]).succeeds();
    bench.run("record -e GROUP:tick ./probed", &[]).succeeds();
    assert_eq!(values(&bench.script(), "arg1"), [7, 8, 9]);
}

#[test]
fn names_are_numbered_by_force_and_removed_by_pattern() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    bench
        .run("probe -q -x probed -a GROUP:a=parse -a GROUP:b=submit", &[])
        .succeeds()
        .assert_quiet();
    bench.run("probe -x probed GROUP:a=mark", &[]).fails().assert_stderr_has("already exists");
    bench.run("probe -f -x probed GROUP:a=mark", &[]).succeeds().assert_stderr_has("(on mark in /");
    bench.run("probe -n -x probed -d GROUP:* -a GROUP:c=mark", &[]).succeeds();
    assert_eq!(bench.events(), ["a", "b", "a_1"]);

    bench.run("probe -x probed -d GROUP:b -a GROUP:b=with_toc", &[]).succeeds();
    bench.run("probe --list=GROUP:b", &[]).succeeds().assert_stdout_has("(on with_toc");
    bench
        .run("probe -d GROUP:a_? -d GROUP:[b-z]", &[])
        .succeeds()
        .assert_stderr_has("Removed event");
    assert_eq!(bench.events(), ["a"]);
    bench.run("probe -d GROUP:b", &[]).fails().assert_stderr_has("does not hit any event");
}

#[test]
fn a_file_may_have_any_name() {
    needs!(Need::FullRun, Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let mut previous = bench.scratch.path("probed");
    for name in ["a b", "a#b", "a\nb", "a:b(c)", "voilà"] {
        let path = bench.scratch.path(name);
        fs::rename(previous, &path).unwrap();
        bench.run("probe GROUP:hit=parse -x", &[]).arg(&path).succeeds();
        assert_eq!(bench.events(), ["hit"], "{name:?}");
        bench
            .run("record -e GROUP:hit", &[])
            .arg(&path)
            .succeeds()
            .assert_stderr_has("(9 samples)");
        bench.run("probe -d GROUP:hit", &[]).succeeds();
        previous = path;
    }
}

#[test]
fn questions_need_no_privilege() {
    needs!(Need::CCompiler);
    let bench = Bench::new();
    let ask =
        |words| bench.scratch.perf_cli_unprivileged("probe -x probed").words(words).succeeds();
    ask("-D parse").assert_stdout_has("p:probe_probed/parse /").assert_quiet();
    assert_eq!(ask("-F p?rse").stdout, "parse\n");
    assert_eq!(ask("-F --filter with*|sub*").stdout, "submit\nwith_toc\n");
    ask("-V parse")
        .assert_stdout_has("Available variables at parse\n")
        .assert_stdout_has("\t\tint\tlen\n");
    bench
        .scratch
        .perf_cli("probe -x probed -L parse")
        .succeeds()
        .assert_stdout_has("      0  KEEP int parse(");
}
