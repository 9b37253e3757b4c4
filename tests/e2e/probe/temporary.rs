//! `record -e uprobe:...`.

use std::os::unix::process::ExitStatusExt;

use harness::{Need, Peer, Signal, needs};

use super::{Bench, LENGTHS, values};

#[test]
fn probes_for_one_run_catch_every_call_and_go() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let bench = Bench::new();
    let events = "uprobe:./probed:parse len,uretprobe:./probed:parse result=$retval:s32";
    bench.run("record -e", &[events, "./probed"]).succeeds();
    assert_eq!(bench.probes_here(), [""; 0]);
    for script in [bench.script(), bench.scratch.peer(Peer::Perf7, "script").succeeds()] {
        script.assert_stdout_has(" probe_probed:parse: ");
        assert_eq!(values(&script, "len"), LENGTHS);
        assert_eq!(values(&script, "result"), LENGTHS.map(|len| 2 * len));
    }
}

#[test]
fn a_filter_applies() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    bench
        .run("record -e", &["uprobe:probed:parse len", "--filter", "len > 12", "./probed"])
        .succeeds();
    assert_eq!(values(&bench.script(), "len"), [13, 21, 22]);
}

#[test]
fn an_error_leaves_no_probe() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    for rest in [
        &["./missing"][..],
        &["-o", "missing/perf.data", "./probed"],
        &["--filter", "nothing == 1", "./probed"],
        &["-e", "uprobe:probed:submit %nosuch", "./probed"],
    ] {
        bench.run("record -e uprobe:probed:parse", rest).fails();
        assert_eq!(bench.probes_here(), [""; 0], "{rest:?}");
    }
}

#[test]
fn a_dry_run_needs_no_tracefs() {
    needs!(Need::CCompiler);
    let bench = Bench::new();
    let dry_run =
        bench.scratch.perf_cli_unprivileged("record --dry-run -e uprobe:probed:parse true");
    dry_run.succeeds().assert_stdout_has("probe_probed:parse");
}

#[test]
fn a_signal_leaves_no_probe() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let mut record =
            bench.scratch.command("env").arg("--default-signal").arg(harness::perf_cli());
        record = record.words("record -e uprobe:probed:parse ./probed go");
        let mut recorder = record.spawn();
        recorder.wait_for_line("ready");
        assert!(bench.probes_here()[0].contains(&format!("perf_cli_{}_", recorder.pid())));
        recorder.signal(signal);
        assert_eq!(recorder.wait().status.signal(), Some(signal as i32));
        assert_eq!(bench.probes_here(), [""; 0], "{signal}");
    }
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let nohup = bench.scratch.command("nohup").arg(harness::perf_cli());
    let mut recorder = nohup.words("record -e uprobe:probed:parse ./probed go").spawn();
    recorder.wait_for_line("ready");
    recorder.signal(Signal::SIGHUP);
    bench.scratch.write("go", "");
    recorder.wait().assert_status(0).assert_stderr_has("(9 samples)");
}

#[test]
fn the_next_run_removes_a_killed_runs_probes_but_not_a_live_ones() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let bench = Bench::new();
    let mut target = bench.scratch.command("./probed").arg("go").spawn();
    target.wait_for_line("ready");
    let [live, killed] = ["parse", "submit"].map(|function| {
        let words = format!("record -o {function} -e uprobe:probed:{function} -p {}", target.pid());
        let mut recorder = bench.run(&words, &[]).spawn();
        recorder.wait_for_line("Recording");
        recorder
    });
    killed.signal(Signal::SIGKILL);
    killed.wait();
    bench.run("record -e uprobe:probed:mark true", &[]).succeeds();
    let left = bench.probes_here();
    bench.scratch.write("go", "");
    live.wait().assert_stderr_has("(9 samples)");
    assert!(left.len() == 1 && left[0].contains(":parse "), "{left:?}");
}

#[test]
fn a_childs_exit_does_not_take_the_probe_from_its_parent() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = harness::Scratch::new();
    let program = scratch.copy_in(harness::workload("forker.c"));
    let event = format!("uprobe:{}:hit", program.display());
    scratch.perf_cli("record -o perf.data -e").arg(event).words("-- sh -c").arg(program).succeeds();
    assert_eq!(scratch.perf_cli("script").succeeds().stdout.lines().count(), 40);
}
