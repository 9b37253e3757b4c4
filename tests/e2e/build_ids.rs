//! `buildid-cache`, `buildid-list`, and the flags of `record` and `inject` that are about build IDs.

use harness::{Arch, Need, Peer, Scratch, compile, needs, perf_cli, workload};

const ID: &str = "abcdef0123456789abcdef0123456789abcdef01";
const OTHER_ID: &str = "1111111111222222222233333333334444444444";

/// A scratch folder with `chain`, whose build ID is [`ID`], and a recording of it.
fn recorded(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(compile("cc", "chain.c", &format!("-O2 -g -pthread -Wl,--build-id=0x{ID}")));
    scratch.perf_cli("record -e cpu-clock:u").words(flags).arg("./chain").succeeds();
    scratch
}

fn line_of_chain(scratch: &Scratch, id: &str) -> String {
    format!("{id} {}\n", scratch.path("chain").display())
}

fn has_names(scratch: &Scratch) -> bool {
    let names = scratch.perf_cli("script -F ip,sym").succeeds().stdout;
    names.lines().any(|line| !line.contains("[unknown]") && line.trim_start().starts_with('5'))
}

#[test]
fn what_the_cache_lacks_of_a_recording_is_listed_and_can_be_added() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-N");
    let missing = || scratch.perf_cli("buildid-cache -f -M perf.data").succeeds().stdout;
    assert!(missing().contains(&line_of_chain(&scratch, ID)));
    scratch.perf_cli("buildid-cache --add perf.data").succeeds().assert_quiet();
    assert_eq!(missing(), "");
    scratch.shell("rm chain").succeeds();
    assert!(has_names(&scratch));
}

#[test]
fn a_server_supplies_programs_and_debug_files_to_the_cache() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-N");
    let serve = format!(
        "mkdir -p served/buildid/{ID}; cd served/buildid/{ID}
        objcopy --only-keep-debug ~/chain debuginfo; mv ~/chain executable"
    );
    scratch.shell(&serve).succeeds();
    let server = format!("--debuginfod=file://{}", scratch.path("served").display());
    let add = || scratch.perf_cli("buildid-cache -a perf.data");
    add().succeeds().assert_stderr_has("was not found");
    assert!(!has_names(&scratch));
    add().arg(&server).succeeds().assert_stderr_has("downloading the executable");
    assert!(has_names(&scratch));
    add().arg("--debuginfod").fails().assert_stderr_has("name a server");

    scratch
        .shell(&format!("rm -r .debug; strip -o chain served/buildid/{ID}/executable"))
        .succeeds();
    for (flag, is_named) in [("-q", false), (server.as_str(), true)] {
        scratch.perf_cli("record -e cpu-clock:u").args([flag, "./chain"]).succeeds();
        assert_eq!(has_names(&scratch), is_named, "{flag}");
    }
}

#[test]
fn a_file_is_found_in_another_mount_namespace() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-N");
    let other = compile("cc", "chain.c", &format!("-pthread -Wl,--build-id=0x{OTHER_ID}"));
    let script = r#"mount --bind "$0" chain; ln -s "$PWD/chain" link; echo ready; exec sleep 600"#;
    let mut inside =
        scratch.command("unshare").words("--mount sh -ec").arg(script).arg(other).spawn();
    inside.wait_for_line("ready");
    let cache = |words: &str| {
        let words = format!("buildid-cache -l --target-ns {} {words}", inside.pid());
        scratch.perf_cli(&words).arg(scratch.path("link")).succeeds().stdout
    };
    assert_eq!(cache("--add"), line_of_chain(&scratch, OTHER_ID));
    assert_eq!(cache("--remove"), "");
}

#[test]
fn record_keeps_a_vmlinux_only_if_it_is_the_running_kernels() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let running = scratch.perf_cli("buildid-list -v -k").succeeds().stdout;
    let flags = format!("-pthread -Wl,--build-id=0x{}", running.trim());
    let record = || scratch.perf_cli("record -e cpu-clock:u --vmlinux");
    record().arg(workload("hot.c")).arg("true").fails().assert_stderr_has("not the running kernel");
    let stand_in = compile("cc", "chain.c", &flags);
    record().arg(&stand_in).arg("true").succeeds();
    let (folder, rest) = running.trim().split_at(2);
    let kept = scratch.read(&format!(".debug/.build-id/{folder}/{rest}/elf"));
    assert!(kept == std::fs::read(stand_in).unwrap());
}

#[test]
fn the_kernels_maps_and_code_are_those_that_perf_has() {
    needs!(Need::Guest(Arch::Amd64), Peer::Perf7);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    let script = r#"export HOME=$PWD
        ./perf-cli buildid-list -m >ours; "$1" buildid-list -m >perfs
        ./perf-cli buildid-cache -k /proc/kcore; ./perf-cli buildid-cache -k /proc/kcore
        "$1" buildid-cache -v -k /proc/kcore 2>again; ls .debug/*kcore*/* >one
        ./perf-cli buildid-cache -f -k /proc/kcore; ls .debug/*kcore*/* >two"#;
    scratch.guest(Arch::Amd64, script).arg(Peer::Perf7.find().unwrap()).succeeds();
    let text = |file: &str| String::from_utf8(scratch.read(file)).unwrap();
    // Where the kernel's code ends, and what a module's file is called, are left aside.
    let starts = |file: &str| {
        let mut starts = Vec::from_iter(text(file).lines().map(|line| line[..57].to_owned()));
        starts.sort();
        starts
    };
    assert!(starts("ours").len() > 3 && text("ours").contains(" [kernel.kallsyms]\n"));
    assert_eq!(starts("ours"), starts("perfs"));
    assert!(text("again").contains("same kcore found"), "{}", text("again"));
    assert_eq!([text("one").lines().count(), text("two").lines().count()], [1, 2]);
}

#[test]
fn inject_puts_ids_into_mappings_as_perf_does() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-N");
    let unused = "record -N -B --no-buildid-mmap -e cpu-clock:u -F 99 -o plain.data ./chain";
    scratch.peer(Peer::Perf7, unused).env("LD_PRELOAD", "libanl.so.1").succeeds();
    let script = |words: &str, file: &str| {
        scratch.peer(Peer::Perf7, words).args(["-i", file]).succeeds().stdout
    };
    let mappings = |file: &str| -> Vec<String> {
        let text = script("script --show-mmap-events", file);
        text.lines()
            .filter(|line| line.contains("RECORD_MMAP2") && !line.contains("-1/0"))
            .map(str::to_owned)
            .collect()
    };
    let all = "inject --mmap2-buildid-all -i plain.data -o";
    scratch.perf_cli(all).arg("all.data").succeeds().assert_quiet();
    scratch.peer(Peer::Perf7, all).arg("perfs.data").succeeds();
    assert_eq!(mappings("all.data"), mappings("perfs.data"));
    assert!(mappings("all.data").concat().contains("libanl"));

    let tuned = "--kallsyms /proc/kallsyms --ignore-vmlinux --unwind-style libdw";
    scratch.perf_cli("inject -B -i plain.data -o used.data").words(tuned).succeeds();
    let used = mappings("used.data").concat();
    assert!(used.contains(&format!("<{ID}>")) && !used.contains("libanl"), "{used}");
    let samples = |file| script("script -F tid,time,ip,sym,dso", file);
    assert_eq!(samples("used.data"), samples("plain.data"));
}

#[test]
fn inject_takes_known_ids_over_those_that_it_finds() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-N -e cpu-clock:k");
    let known = line_of_chain(&scratch, OTHER_ID);
    scratch.write("list", format!("{:40} /no/id\n{known}", ""));
    let listed = || scratch.peer(Peer::Perf7, "buildid-list -i out.data").succeeds();
    let inject = |words: &str| scratch.perf_cli("inject -i perf.data -o out.data").words(words);
    for (flag, pairs) in [("-b", known.trim()), ("-B", "file://list")] {
        inject(flag).args(["--known-build-ids", pairs]).succeeds();
        assert!(!listed().assert_stdout_has(&known).stdout.contains(ID));
    }
    inject("-b --known-build-ids nonsense").fails().assert_stderr_has("a space and a path");
    inject("--buildid-all -k chain").succeeds();
    listed().assert_stdout_has(&format!("{ID} [kernel.kallsyms]"));
}
