//! A recording packed with its files, and read where they are not.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use harness::{Arch, HOT_CHAIN, Need, Peer, Scratch, needs, perf_cli, workload, workspace_dir};

const SCRIPT: &str = "script -F comm,tid,ip,sym,dso,srcline";

/// Builds `hot` in the scratch folder by `commands`, in which `$CC` compiles it.
fn build(scratch: &Scratch, commands: &str) {
    scratch.copy_in(workspace_dir().join("tests/workloads/hot.c"));
    scratch.shell(commands).env("CC", "cc -O2 -g -pthread hot.c -o hot").succeeds();
}

/// Packs perf.data, and checks that the archive alone gives the same text, which is returned.
fn text_without_the_originals(scratch: Scratch) -> String {
    let before = scratch.perf_cli(SCRIPT).succeeds().stdout;
    scratch.perf_cli("archive").succeeds().assert_stderr_has("-i perf.data.tar.zst");
    let packed = scratch.path("perf.data.tar.zst");
    assert_eq!(fs::metadata(&packed).unwrap().permissions().mode() & 0o777, 0o600);
    let elsewhere = Scratch::new();
    elsewhere.copy_in(packed);
    drop(scratch);

    fs::create_dir(elsewhere.path("tmp")).unwrap();
    let run =
        |words: &str| elsewhere.perf_cli(words).env("TMPDIR", elsewhere.path("tmp")).succeeds();
    run("archive perf.data.tar.zst -o again");
    for archive in ["perf.data.tar.zst", "again"] {
        assert!(run(&format!("{SCRIPT} -i {archive}")).assert_quiet().stdout == before);
    }
    for reader in ["report --stdio", "evlist", "buildid-list"] {
        assert!(!run(&format!("{reader} -i again")).stdout.is_empty());
    }
    assert_eq!(fs::read_dir(elsewhere.path("tmp")).unwrap().count(), 0);
    before
}

#[test]
fn stacks_and_lines_survive_wherever_the_debug_information_was() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let detach =
        "objcopy --only-keep-debug hot hot.dbg; objcopy -S --add-gnu-debuglink=hot.dbg hot";
    for commands in [
        format!("$CC; {detach}"),
        format!("$CC -Wl,--build-id=none; {detach}"),
        "$CC -gsplit-dwarf".to_owned(),
        "$CC -gsplit-dwarf -gdwarf-4; dwp -e hot; rm *.dwo".to_owned(),
    ] {
        let scratch = Scratch::new();
        build(&scratch, &commands);
        scratch
            .perf_cli("record -e cpu-clock -F 500 --call-graph dwarf ./hot --millis 40")
            .succeeds();
        let text = text_without_the_originals(scratch);
        assert!(text.contains(HOT_CHAIN[0]) && text.contains("hot.c:"), "{commands}: {text}");
    }
}

#[test]
fn jit_code_keeps_its_names() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e cpu-clock:u").arg(workload("jit.c")).words("dump .").succeeds();
    assert!(text_without_the_originals(scratch).contains(" second "));
}

#[test]
fn perfs_folder_without_build_ids_is_packed() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    let scratch = Scratch::new();
    build(&scratch, "$CC");
    let record = "record -B --no-bpf-event --threads -e cpu-clock:u -o perf.data ./hot --millis 40";
    scratch.peer(Peer::Perf6, record).succeeds();
    assert!(text_without_the_originals(scratch).contains(HOT_CHAIN[0]));
}

#[test]
fn another_machines_kernel_and_modules_are_named() {
    needs!(Need::Guest(Arch::Amd64));
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    let commands =
        "./perf-cli record -N -g -e cpu-clock:k -F 200 dd if=perf-cli of=/dev/null bs=4k count=3000
        ./perf-cli archive -o packed
        ./perf-cli script -F ip,sym,dso > there";
    scratch.guest(Arch::Amd64, commands).succeeds();
    let here = scratch.perf_cli("script -f -F ip,sym,dso -i packed").succeeds();
    here.assert_stdout_has("vfs_read ([kernel.kallsyms])").assert_stdout_has("v9fs_");
    assert!(here.stdout_bytes == scratch.read("there"));
}

/// A recording's archive, and the folder `parts` with its members.
fn unpacked() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .perf_cli("record -e cpu-clock:u")
        .arg(workload("hot.c"))
        .words("--millis 20")
        .succeeds();
    scratch
        .shell("$PERF_CLI archive -o packed; mkdir parts tmp; tar -C parts -xf packed")
        .succeeds();
    scratch
}

#[test]
fn no_member_is_written_outside_the_folder() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = unpacked();
    scratch
        .shell("cd parts; echo text > file; ln -s \"$HOME\" link; ln file twin; mkfifo fifo")
        .succeeds();
    for members in [
        "file --transform s,file,../../escaped,",
        "file --transform s,file,$HOME/escaped,",
        "link file --transform s,file,link/escaped,",
        "file twin",
        "fifo",
    ] {
        let pack = format!("tar -C parts -P --zstd -cf bad perf-cli-archive perf.data {members}");
        scratch.shell(&pack).succeeds();
        let script = scratch.perf_cli("script -i bad").env("TMPDIR", scratch.path("tmp"));
        script.fails().assert_stderr_has("is not a plain file inside the archive");
        assert!(!scratch.path("escaped").exists());
        assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn each_fault_of_an_archive_is_named() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = unpacked();
    let refusal = |make: &str| {
        scratch.shell(make).succeeds();
        scratch.perf_cli("script -i bad").fails()
    };
    refusal("head -c -20 packed > bad").assert_stderr_has("the archive cannot be unpacked");
    refusal("zstd -c perf.data > bad").assert_stderr_has("not a perf recording");
    refusal("echo 2 > parts/perf-cli-archive; tar -C parts --zstd -cf bad perf-cli-archive")
        .assert_stderr_has("a later perf-cli made it");
    refusal("cat packed packed > bad").assert_stderr_has("joined together");
    refusal("cat packed perf.data > bad").assert_stderr_has("the archive cannot be unpacked");

    let packed = scratch.read("packed");
    scratch.perf_cli("archive -i bad -o packed").fails();
    scratch.perf_cli("archive -i packed -o ./packed").fails().assert_stderr_has("would alter");
    assert!(scratch.read("packed") == packed);
}

#[test]
fn what_a_killed_reader_unpacked_is_removed_and_a_live_ones_is_not() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = unpacked();
    let commands = "cp -r parts tmp/perf-cli-unpacked-dead; cp -r parts tmp/perf-cli-unpacked-live
        TMPDIR=$PWD/tmp flock tmp/perf-cli-unpacked-live $PERF_CLI evlist -i packed > events
        ls tmp";
    assert_eq!(scratch.shell(commands).succeeds().stdout, "perf-cli-unpacked-live\n");
}
