//! A command never destroys what it reads, and leaves nothing behind but its output.

use harness::{Need, Scratch, Signal, needs, workload};

use super::made_up::MadeUp;
use super::output;

/// Every file under the scratch folder, but for the cache of programs.
fn files(scratch: &Scratch) -> String {
    scratch.shell("find . -name .debug -prune -o -printf '%p %y\\n' | sort").succeeds().stdout
}

#[test]
fn no_command_writes_over_its_recording_under_any_name() {
    let scratch = Scratch::new();
    MadeUp::clock().samples(10, (1, 1)).save(&scratch, "in");
    let prepare = "cp in other; ln in hard; ln -s in soft; ln -s . here
        mkdir folder; cp in folder/data; : >folder/data.0; ln folder/data.0 part";
    scratch.shell(prepare).succeeds();
    let state = || scratch.shell("find . -type f -exec cksum {} + | sort").succeeds().stdout;
    let before = state();
    for command in [
        "flamegraph -i IN -o OUT",
        "export --format folded -i IN -o OUT",
        "export --format jsonl -i IN -o OUT",
        "diff IN other --flamegraph OUT",
        "diff other IN --flamegraph OUT",
        "archive -i IN -o OUT",
        "repair -i IN -o OUT",
    ] {
        for (input, output) in [
            ("in", "in"),
            ("in", "./folder/../in"),
            ("in", "hard"),
            ("in", "soft"),
            ("soft", "here/in"),
            ("- <in", "hard"),
            ("in", "/dev/stdout >>in"),
            ("folder", "folder/data"),
            ("folder", "part"),
            ("folder", "here/folder/data.1"),
        ] {
            let words = command.replace("IN", input).replace("OUT", output);
            scratch.shell(&format!("$PERF_CLI {words}")).fails().assert_stderr_has("would alter");
        }
    }
    let appending = "$PERF_CLI export --format folded -i in >>hard";
    scratch.shell(appending).fails().assert_stderr_has("would alter");
    assert_eq!(state(), before);

    // Neither another file in the folder nor an equal copy is the input.
    for target in ["folder/f.svg", "folder/f.svg", "other"] {
        output(&scratch, &format!("flamegraph -i folder -o {target}"));
        assert!(scratch.read(target).starts_with(b"<?xml"));
    }
}

#[test]
fn nor_over_anything_else_that_it_was_given() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    MadeUp::clock().samples(10, (1, 1)).save(&scratch, "perf.data");
    scratch.write("list", ":1\n");
    let program = std::fs::read(scratch.copy_in(workload("hot.c"))).unwrap();
    for words in [
        "flamegraph -o perf.data",
        "flamegraph --comms file://list -o list",
        "flamegraph --kallsyms list -o list",
        "archive --vmlinux hot -o hot",
        "export --format folded -o hot -- ./hot",
        "latency -x hot hot_leaf -o hot -- true",
    ] {
        scratch.perf_cli(words).fails().assert_stderr_has("would alter");
    }
    assert!(scratch.read("hot") == program && scratch.read("list") == b":1\n");
}

#[test]
fn a_killed_view_leaves_no_file() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.shell("mkdir tmp; echo precious >old").succeeds();
    let before = files(&scratch);
    for words in ["flamegraph -o old", "flamegraph -o new", "export --format pprof -o new"] {
        // The workload ends once its recorder is gone.
        let wait = "echo started >&2; while kill -0 $PPID; do sleep 0.05; done";
        let view = scratch.perf_cli(words).words("-- sh -c").arg(wait);
        let mut view = view.env("TMPDIR", scratch.path("tmp")).spawn();
        view.wait_for_line("started");
        view.signal(Signal::SIGKILL);
        assert_eq!(view.wait().status.code(), None);
        assert_eq!(files(&scratch), before, "{words}");
    }
    assert_eq!(scratch.read("old"), b"precious\n");
}

#[test]
fn a_full_temporary_folder_is_named_and_a_larger_one_mends_it() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    scratch.shell("mkdir tmp; echo precious >out").succeeds();
    let draw = |size: &str, fill: &str| {
        let script = format!(
            "mount -t tmpfs -o size={size} none tmp; {fill}
            TMPDIR=$PWD/tmp $PERF_CLI flamegraph -o out -e cpu-clock:u --call-graph dwarf ./hot --millis 50"
        );
        scratch.shell(r#"unshare --mount bash -c "$1""#).arg(script).run()
    };
    // It fills up during the recording, or is full from the start.
    for fill in [":", "cat /dev/zero >tmp/filler 2>&-"] {
        let outcome = draw("64k", fill);
        outcome.assert_status(1).assert_stderr_has("No space left").assert_stderr_has("TMPDIR");
        for untruth in ["kept", "repair", "-o", "/proc/"] {
            let said = outcome.stderr.replace(scratch.path("tmp").to_str().unwrap(), "");
            assert!(!said.contains(untruth), "{outcome}");
        }
        assert_eq!(scratch.read("out"), b"precious\n");
    }
    draw("64m", ":").assert_status(0);
    assert!(scratch.read("out").starts_with(b"<?xml"));
}
