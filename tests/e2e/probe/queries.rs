//! `--range`, `--symfs` and `--bootconfig`, none of which adds a probe.

use harness::{Need, Peer, Scratch, compile, needs};

#[test]
fn variables_have_the_ranges_that_perf_gives_them() {
    needs!(Need::CCompiler, Peer::Perf7);
    for level in ["-O0", "-O2"] {
        let scratch = Scratch::new();
        scratch.copy_in(compile("cc", "probed.c", &format!("{level} -g -pthread")));
        let words = "probe -x ./probed -V parse --range";
        let ours = scratch.perf_cli(words).succeeds();
        ours.assert_stdout_has("\t\t[VAL]\t").assert_stdout_has("\tlen\t@<parse+[0-");
        assert_eq!(ours.stdout, scratch.peer(Peer::Perf7, words).succeeds().stdout);
    }
}

#[test]
fn a_debug_file_is_found_under_symfs() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(compile("cc", "probed.c", "-O2 -g -pthread"));
    let define =
        |flags: &str| scratch.perf_cli("probe -x ./probed").words(flags).args(["-D", "parse len"]);
    let expected = define("").succeeds().stdout;
    let strip = "mkdir -p flat tree/usr/lib/debug$PWD; cp probed flat/
        objcopy --only-keep-debug probed tree/usr/lib/debug$PWD/probed.debug; strip probed";
    scratch.shell(strip).succeeds();
    define("").fails();
    for flags in ["--symfs tree", "--symfs flat,flat"] {
        assert_eq!(define(flags).succeeds().stdout, expected, "{flags}");
    }
    define("--symfs absent").fails().assert_stderr_has("it is no folder");

    // A program with the running kernel's build ID stands in for its vmlinux.
    let running = scratch.perf_cli("buildid-list -k").succeeds().stdout;
    let flags = format!("-g -pthread -Wl,--build-id=0x{}", running.trim());
    scratch.command("cp").arg(compile("cc", "probed.c", &flags)).arg("tree/vmlinux").succeeds();
    scratch.perf_cli("probe --symfs tree -F parse").succeeds().assert_stdout_has("parse\n");
}

#[test]
fn definitions_for_the_boot_configuration_are_perfs() {
    needs!(Need::Root, Peer::Perf7);
    let scratch = Scratch::new();
    let words = "probe --demangle-kernel --bootconfig -D both=vfs_read -D";
    let ours = scratch.perf_cli(words).arg("vfs_write $stack").succeeds().stdout;
    assert_eq!(ours.lines().count(), 2, "{ours}");
    assert_eq!(ours, scratch.peer(Peer::Perf7, words).arg("vfs_write $stack").succeeds().stdout);
    let returning = scratch.perf_cli("probe --bootconfig -D vfs_read%return").succeeds();
    returning.assert_stdout_has("kprobes.vfs_read__return.probe = '").assert_stdout_has("%return'");
}
