//! Names outlive the program, and another build never lends its own.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use harness::{Need, Outcome, Peer, Scratch, compile, needs, workload};

const LINKINGS: [&str; 2] = ["--build-id", "--build-id=none"];
const RECORD: &str = "record -o perf.data -e task-clock:u";
const SCRIPT: &str = "script -i perf.data -F ip,sym";

/// A folder with the program `app`, and `other`, which differs only in a function's name.
/// The linker leaves names out of a build ID unless they are in the debug information.
fn programs(linking: &str) -> Scratch {
    let scratch = Scratch::new();
    for (name, flags) in [("app", ""), ("other", "-Dhot_leaf=impostor")] {
        let program = compile("cc", "hot.c", &format!("-O2 -g -pthread -Wl,{linking} {flags}"));
        scratch.command("cp").arg(program).arg(name).succeeds();
    }
    scratch
}

fn record(scratch: &Scratch, flags: &str, script: &str) -> Outcome {
    scratch.perf_cli(&format!("{RECORD} {flags} -- sh -ec")).arg(script).succeeds()
}

#[track_caller]
fn assert_named(outcome: Outcome) {
    outcome.assert_quiet().assert_stdout_has(" hot_leaf\n");
    assert!(!outcome.stdout.contains("impostor"), "{outcome}");
}

#[track_caller]
fn assert_refused(outcome: Outcome) {
    assert_eq!(
        outcome.stderr.matches("is not the build that was recorded").count(),
        1,
        "{outcome}"
    );
    outcome.assert_stdout_has("[unknown]");
    assert!(!outcome.stdout.contains("impostor"), "{outcome}");
}

fn listing(scratch: &Scratch) -> String {
    scratch.perf_cli("buildid-cache --list").succeeds().stdout
}

#[test]
fn names_survive_overwriting_deleting_and_rebuilding() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for linking in LINKINGS {
        for fault in ["cat other >app", "rm app", "mv other app"] {
            let scratch = programs(linking);
            record(&scratch, "", &format!("./app; {fault}"));
            assert_named(scratch.perf_cli(SCRIPT).succeeds());
        }
    }
}

#[test]
fn two_builds_in_one_inode_keep_their_own_names() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for linking in LINKINGS {
        let scratch = programs(linking);
        record(&scratch, "-z", "./app; cat other >app; ./app; rm app");
        let script = scratch.perf_cli(SCRIPT).succeeds().stdout;
        let (last, first) = (script.rfind(" hot_leaf\n"), script.find(" impostor\n"));
        assert!(last.is_some() && last < first, "{script}");
    }
}

#[test]
fn without_a_copy_another_build_is_refused() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for linking in LINKINGS {
        let scratch = programs(linking);
        record(&scratch, "-N", "./app");
        assert_named(scratch.perf_cli(SCRIPT).succeeds());
        scratch.shell("touch -r app other; cp -p other app").succeeds();
        assert_refused(scratch.perf_cli(SCRIPT).succeeds());
        assert!(!scratch.path(".debug").exists());
    }
}

#[test]
fn a_killed_recording_identifies_its_files() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for linking in LINKINGS {
        let scratch = programs(linking);
        let wait = format!("until \"$PERF_CLI\" {SCRIPT} | grep hot_leaf; do sleep 0.1; done");
        let script = format!("\"$PERF_CLI\" {RECORD} -N -- sh -c './app; {wait}; kill -9 $PPID'");
        scratch.shell(&format!("{script} || [ $? = 137 ]; cat other >app")).succeeds();
        assert_refused(scratch.perf_cli(SCRIPT).succeeds());
    }
}

#[test]
fn a_hash_is_the_documented_one_and_costs_perf_no_names() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = programs("--build-id=none");
    record(&scratch, "", "./app");
    let hash = scratch.command("sha256sum").arg("app").succeeds().stdout;
    let line = format!("{} {}\n", &hash[..40], scratch.path("app").display());
    scratch.perf_cli("buildid-list -i perf.data").succeeds().assert_stdout_has(&line);
    for peer in Peer::ALL {
        assert_named(scratch.peer(peer, SCRIPT).reads());
    }
}

#[test]
fn a_running_program_that_was_deleted_is_kept() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for linking in LINKINGS {
        let scratch = programs(linking);
        let mut app = scratch.command(scratch.path("app")).arg("--wait").spawn();
        app.wait_for_line("ready");
        fs::rename(scratch.path("other"), scratch.path("app")).unwrap();
        let pid = app.pid();
        record(&scratch, &format!("-p {pid}"), &format!("kill -USR1 {pid}; exec sleep 100"));
        assert_named(scratch.perf_cli(SCRIPT).succeeds());
    }
}

#[test]
fn an_exited_container_is_unwound_and_named() {
    needs!(Need::Root, Need::CCompiler);
    for linking in LINKINGS {
        let scratch = programs(linking);
        scratch.shell("mkdir box; cp other box/app").succeeds();
        let inside = "mount -t tmpfs none box; cp app box; rm app; exec box/app";
        record(&scratch, "--call-graph unwind", &format!("unshare --mount sh -ec '{inside}'"));
        let outcome = scratch.perf_cli(SCRIPT).succeeds();
        outcome.assert_stdout_has(" main\n");
        assert_named(outcome);
    }
}

#[test]
fn a_program_that_ended_unseen_is_taken_by_path_only_if_unchanged() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let stop = "kill -STOP $PPID; until ! grep -L 'State:.T' /proc/$PPID/task/*/status | grep -q .; \
                do sleep 0.01; done";
    for linking in LINKINGS {
        let scratch = programs(linking);
        record(&scratch, "", &format!("{stop}; ./app; kill -CONT $PPID"));
        fs::remove_file(scratch.path("app")).unwrap();
        assert_named(scratch.perf_cli(SCRIPT).succeeds());

        let scratch = programs(linking);
        record(&scratch, "", &format!("{stop}; ./app; cat other >app; kill -CONT $PPID"))
            .assert_stderr_has("cannot copy");
        assert_refused(scratch.perf_cli(SCRIPT).succeeds());
    }
}

#[test]
fn only_sampled_files_are_copied_also_for_a_pipe() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = programs("--build-id");
    // The loader maps this library, and nothing in it runs.
    let idle = compile("cc", "chain.c", "-shared -fPIC -nostartfiles -Wl,--build-id");
    scratch.command("cp").arg(idle).arg("idle.so").succeeds();
    let record = "record -e task-clock:u -o - -- env LD_PRELOAD=./idle.so ./app >perf.data";
    scratch.shell(&format!("\"$PERF_CLI\" {record}; cat other >app")).succeeds();
    assert_named(scratch.perf_cli(SCRIPT).succeeds());
    scratch
        .perf_cli("script -i perf.data --show-mmap-events")
        .succeeds()
        .assert_stdout_has("idle.so");
    let listed = listing(&scratch);
    assert!(listed.contains("/app\n") && !listed.contains("idle.so"), "{listed}");
}

#[test]
fn many_programs_fit_in_few_descriptors() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = programs("--build-id=none");
    let many = "for n in $(seq 300); do { cat other; echo $n; } >p$n; chmod +x p$n; \
                ./p$n --millis 0; done; ./app; rm app";
    let limit = "ulimit -n $((64 + 4 * $(nproc --all)))";
    scratch.shell(&format!("{limit}; \"$PERF_CLI\" {RECORD} -- sh -ec '{many}'")).succeeds();
    scratch.perf_cli(SCRIPT).succeeds().assert_stdout_has(" hot_leaf\n");
}

#[test]
fn concurrent_runs_share_a_cache() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = programs("--build-id");
    let words = |n| format!("--buildid-dir shared record -o {n}.data -e task-clock:u -- ./app");
    let runs: Vec<_> = (0..4).map(|n| scratch.perf_cli(&words(n)).spawn()).collect();
    for run in runs {
        let outcome = run.wait();
        assert!(!outcome.assert_status(0).stderr.contains("cannot copy"), "{outcome}");
    }
    fs::remove_file(scratch.path("app")).unwrap();
    for n in 0..4 {
        let words = format!("--buildid-dir shared script -F ip,sym -i {n}.data");
        assert_named(scratch.perf_cli(&words).succeeds());
    }
    assert_eq!(fs::read_dir(scratch.path("shared/.partial")).unwrap().count(), 0);
}

#[test]
fn perf_and_we_use_each_others_entries() {
    needs!(Need::Root, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for peer in Peer::ALL {
        let scratch = programs("--build-id");
        scratch.perf_cli("record -o perf.data -e task-clock -- ./app").succeeds();
        fs::remove_file(scratch.path("app")).unwrap();
        assert_named(scratch.peer(peer, SCRIPT).reads());

        let scratch = programs("--build-id");
        scratch.peer(peer, "buildid-cache --add app").succeeds();
        record(&scratch, "-N", "./app");
        fs::rename(scratch.path("app"), scratch.path("moved")).unwrap();
        assert_named(scratch.perf_cli(SCRIPT).succeeds());

        // perf's entry is a hard link, which a recording replaces.
        record(&scratch, "", "./moved");
        assert_eq!(scratch.path("moved").metadata().unwrap().nlink(), 1);
        scratch.shell("cat other >moved").succeeds();
        assert_named(scratch.perf_cli(SCRIPT).succeeds());
    }
}

#[test]
fn the_kernels_symbols_and_the_vdso_are_kept() {
    needs!(Need::Root, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.perf_cli("record -o perf.data -e task-clock --").arg(workload("clock.c")).succeeds();
    let id = scratch.perf_cli("buildid-list -k").succeeds().stdout;
    let listed = listing(&scratch);
    assert!(listed.contains(&format!("{} [kernel.kallsyms]\n", id.trim())), "{listed}");
    let needed = scratch.perf_cli("buildid-list -i perf.data").succeeds().stdout;
    let vdso = needed.lines().find(|line| line.ends_with(" [vdso]"));
    let vdso = vdso.unwrap_or_else(|| panic!("no sample fell in the vDSO: {needed}"));
    assert!(listed.lines().any(|line| line == vdso), "no {vdso} in {listed}");
    let copy = scratch.read(&format!(".debug/[kernel.kallsyms]/{}/kallsyms", id.trim()));
    assert!(String::from_utf8_lossy(&copy).contains(" schedule\n"));
}

#[test]
fn builds_are_added_listed_and_removed() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = programs("--build-id");
    let change = |flags: &str| {
        let listed = scratch.perf_cli(&format!("buildid-cache -l {flags}")).succeeds().stdout;
        let names = listed.lines().filter_map(|line| line.rsplit('/').next());
        let mut names: Vec<_> = names.collect();
        names.sort_unstable();
        names.join(" ")
    };
    assert_eq!(change("-a app,other"), "app other");
    assert_eq!(scratch.peer(Peer::Perf7, "buildid-cache -l").succeeds().stdout, listing(&scratch));
    assert_eq!(change("-r other"), "app");
    scratch.perf_cli("buildid-cache -r other").fails().assert_stderr_has("not in the cache");
    scratch.perf_cli("buildid-cache -a /dev/null").fails().assert_stderr_has("not a regular file");

    let id = &listing(&scratch)[..40];
    let entry = scratch.path(format!(".debug/.build-id/{}/{}", &id[..2], &id[2..]));
    let long_ago = SystemTime::now() - Duration::from_secs(10 * 24 * 60 * 60);
    File::open(entry).unwrap().set_modified(long_ago).unwrap();
    assert_eq!(change("-a other --prune 11"), "app other");
    assert_eq!(change("--prune 9"), "other");

    scratch.shell("mv app other").succeeds();
    assert_eq!(change("-u other"), "other other");
    assert_eq!(change("-p other"), "");
    assert_eq!(change("-a other -P"), "");
    assert_eq!(scratch.command("find").words(".debug -type f").succeeds().stdout, "");
}
