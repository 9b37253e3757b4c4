//! `list sdt`.

use harness::{Need, Peer, Scratch, compile, needs, workload};

#[test]
fn the_markers_in_the_cache_are_listed_as_perf_lists_them() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.perf_cli("list sdt").succeeds().assert_stderr_has("-x FILE");
    for flags in ["-O1", "-O2"] {
        let program = compile("cc", "markers.c", flags);
        scratch.peer(Peer::Perf7, "buildid-cache --add").arg(program).succeeds();
        let sorted = |text: String| {
            let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
            lines.sort();
            lines
        };
        let ours = scratch.perf_cli("list sdt").succeeds();
        ours.assert_quiet().assert_stdout_has("sdt_markers:texts");
        let theirs = scratch.peer(Peer::Perf7, "list sdt").succeeds();
        assert_eq!(sorted(ours.stdout), sorted(theirs.stdout));
    }
}

#[test]
fn one_programs_markers_need_no_cache() {
    needs!(Need::CCompiler);
    let (scratch, program) = (Scratch::new(), compile("cc", "markers.c", "-O1"));
    let list = |words| scratch.perf_cli(words).arg(&program).succeeds();
    list("list sdt -x").assert_stdout_has("sdt_markers:globals").assert_stdout_has("[SDT event]");
    assert_eq!(list("list --raw-dump text -x").stdout, "sdt_markers:texts\n");
    list("list --json -x").assert_stdout_has("\"SDT event\"");
    scratch
        .perf_cli("list -x")
        .arg(workload("hot.c"))
        .succeeds()
        .assert_stderr_has("no such markers");
    scratch.perf_cli("list -x absent").fails().assert_stderr_has("cannot read absent");
}
