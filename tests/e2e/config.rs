//! `config`, and the effect of its settings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use harness::{Need, Peer, Scratch, needs, workload};

fn record(scratch: &Scratch, flags: &str) {
    scratch.perf_cli("record -q -e cpu-clock:u").words(flags).arg(workload("hot.c")).succeeds();
}

#[test]
fn each_program_reads_what_the_other_sets() {
    needs!(Peer::Perf7);
    let scratch = Scratch::new();
    scratch.peer(Peer::Perf7, "config report.children=false ui.show-headers=no").succeeds();
    scratch.perf_cli("config report.group=no").arg("annotate.objdump=my # own").succeeds();
    for words in ["config", "config --user -l", "config annotate.objdump no.such report.group"] {
        let ours = scratch.perf_cli(words).succeeds();
        ours.assert_quiet().assert_stdout_has("annotate.objdump=my # own\n");
        assert_eq!(ours.stdout, scratch.peer(Peer::Perf7, words).succeeds().stdout, "{words}");
    }
    scratch.perf_cli("config children").fails().assert_stderr_has("SECTION.NAME");
    scratch.perf_cli("config report.children=").fails().assert_stderr_has("give a value");
}

#[test]
fn setting_keeps_the_rest_of_the_file_its_link_and_its_mode() {
    let scratch = Scratch::new();
    let text = |value| format!("\u{feff}; mine\r\n[Report]\r\n  Children = {value} # why\r\n");
    scratch.write("kept", text("yes"));
    fs::set_permissions(scratch.path("kept"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("kept", scratch.path(".perfconfig")).unwrap();
    scratch.perf_cli("config report.children=no").succeeds().assert_quiet();
    assert_eq!(scratch.read("kept"), text("no").as_bytes());
    assert_eq!(scratch.path("kept").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    scratch.perf_cli("config a.b=c").env("PERF_CONFIG", "other").succeeds();
    assert_eq!(scratch.perf_cli("config").env("PERF_CONFIG", "other").succeeds().stdout, "a.b=c\n");
    let lost = scratch.perf_cli("config a.b=c").env("PERF_CONFIG", "/dev/null").fails();
    lost.assert_stderr_has("unset PERF_CONFIG");
}

#[test]
fn settings_act_as_their_flags_and_typed_flags_win() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, "-g");
    scratch.write(
        ".perfconfig",
        "[report]\nchildren = off\nsort_order = dso,sym\n[call-graph]\nprint-type = folded\n",
    );
    for (typed, meant) in [
        ("", "--no-children -s dso,sym -g folded"),
        ("--children -s comm -g flat", "--children -s comm -g flat"),
        ("--health", "--health"),
    ] {
        let plain = scratch.perf_cli("report").words(meant).env("PERF_CONFIG", "/dev/null");
        let configured = scratch.perf_cli("report").words(typed).succeeds();
        assert_eq!(configured.stdout, plain.succeeds().stdout, "{typed}");
    }
    record(&scratch, "");
    scratch.perf_cli("report").succeeds().assert_quiet();
    scratch.perf_cli("config diff.compute=ratio").succeeds();
    scratch.perf_cli("diff perf.data perf.data").succeeds().assert_stdout_has("Ratio");
}

#[test]
fn the_recorder_takes_its_stacks_and_its_cache_from_settings() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let settings = "call-graph.record-mode=dwarf call-graph.dump-size=1024 buildid.dir=~/cache";
    scratch.perf_cli("config").words(settings).succeeds();
    for (flags, copies_stacks) in [("-g", true), ("", false), ("-g --call-graph fp", false)] {
        record(&scratch, flags);
        let events = scratch.perf_cli("evlist -v").succeeds().stdout;
        assert_eq!(events.contains("sample_stack_user: 1024"), copies_stacks, "{flags}");
    }
    assert!(scratch.path("cache/.build-id").is_dir() && !scratch.path(".debug").exists());
}

#[test]
fn a_bad_setting_is_a_warning_and_the_others_count() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, "");
    scratch.write(".perfconfig", "[report]\npercent-limit = much\n?\nsort_order = comm\n");
    let report = scratch.perf_cli("report").succeeds();
    report.assert_stderr_has("line 3 of").assert_stderr_has("report.percent-limit is not used");
    assert!(report.stdout.contains("Command") && !report.stdout.contains("Symbol"));
}

#[test]
fn a_value_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    scratch.write(".perfconfig", "[user]\nname = a\x1b[2Jb\n");
    for words in ["config --list", "config user.name"] {
        assert_eq!(scratch.perf_cli(words).succeeds().stdout, "user.name=a\\u{1b}[2Jb\n");
    }
}
