use std::path::Path;

use harness::{Arch, Need, Peer, Runtime, SYSTEM_PYTHON, Scratch, needs};

use super::{
    RECORD, Sample, assert_same_stacks, assert_split, check_attached, check_started, samples,
    source,
};

const AT_MARKS: &str = "record -e syscalls:sys_enter_getppid --call-graph unwind";
/// Busy for about half a second, in the interpreter alone.
const SPIN: &str = "import time\ndef spin():\n  end = time.process_time() + 0.5\n  while time.process_time() < end: sum(range(9999))\nspin()\n";

fn check_marks(scratch: &Scratch, record: &str, python: &Path) {
    let printed = scratch.perf_cli(record).arg(python).arg(source("marks.py")).succeeds().stdout;
    let samples = samples(scratch, "");
    let stacks = samples.iter().filter(|sample| sample.is_in("mark"));
    let stacks =
        stacks.map(|sample| sample.callers_of_mark(|frame| frame["kind"] == "interpreted"));
    assert_same_stacks(stacks, &printed, &python.display().to_string());
    assert!(samples.iter().all(Sample::is_whole));
}

fn check(python: &Path) {
    let (scratch, split) = (Scratch::new(), source("split.py"));
    check_marks(&scratch, AT_MARKS, python);
    check_started(&scratch, &[python.as_ref(), split.as_ref()]);
    let is_native = |sample: &&Sample| sample.is_in("deflate");
    let samples = samples(&scratch, "");
    let callers = |sample: &Sample| {
        sample
            .names()
            .skip_while(|&name| name != "native")
            .take(3)
            .eq(["native", "run", "<module>"])
    };
    assert!(
        samples.iter().filter(is_native).count() > 100
            && samples.iter().filter(is_native).filter(|sample| sample.is_in("run")).all(callers)
    );
    check_attached(&scratch, &[python.as_ref(), split.as_ref()]);
}

macro_rules! versions {
    ($($name:ident: $runtime:expr,)*) => {$(
        #[test]
        fn $name() {
            needs!(Need::Tracepoints, $runtime);
            check(&$runtime.program());
        }
    )*};
}

versions! {
    version_3_9: Runtime::Python(9),
    version_3_10: Runtime::Python(10),
    version_3_11: Runtime::Python(11),
    version_3_12: Runtime::Python(12),
    version_3_13: Runtime::Python(13),
    version_3_14: Runtime::Python(14),
    free_threaded_3_13: Runtime::FreeThreadedPython(13),
    free_threaded_3_14: Runtime::FreeThreadedPython(14),
}

#[test]
fn the_distributions_own() {
    needs!(Need::Tracepoints, Need::Python);
    check(SYSTEM_PYTHON.as_ref());
}

#[test]
fn a_probe_has_pythons_frames_too() {
    needs!(Need::Tracepoints, Need::Python, Need::FullRun);
    check_marks(
        &Scratch::new(),
        "record -e uprobe:libc:getppid --call-graph unwind",
        SYSTEM_PYTHON.as_ref(),
    );
}

fn recorded_spin(scratch: &Scratch, flags: &str, python: &str) -> String {
    scratch.write("spin.py", SPIN);
    scratch.perf_cli(RECORD).words(flags).words(python).arg("spin.py").succeeds().stderr
}

fn hottest(scratch: &Scratch, flags: &str) -> String {
    let report = scratch
        .perf_cli("report --stdio -q -g none --no-children --sort dso,sym")
        .words(flags)
        .succeeds();
    report.stdout.split_whitespace().skip(1).take(3).collect::<Vec<_>>().join(" ")
}

#[test]
fn self_time_lands_on_the_function_unless_the_interpreter_is_asked_for() {
    needs!(Need::Root, Need::PerfEvents, Need::Python);
    let scratch = Scratch::new();
    recorded_spin(&scratch, "", SYSTEM_PYTHON);
    assert_eq!(hottest(&scratch, ""), "spin.py [.] spin");
    assert!(hottest(&scratch, "--interpreter-frames").starts_with("python3"));
    let has_both =
        |sample: &Sample| sample.is_in("spin") && sample.is_in("_PyEval_EvalFrameDefault");
    assert!(
        samples(&scratch, "--interpreter-frames").iter().any(has_both)
            && !samples(&scratch, "").iter().any(has_both)
    );

    recorded_spin(&scratch, "--no-runtime-stacks", SYSTEM_PYTHON);
    assert!(!samples(&scratch, "").iter().any(|sample| sample.is_in("spin")));
}

#[test]
fn top_has_pythons_functions() {
    needs!(Need::Root, Need::PerfEvents, Need::Python);
    let scratch = Scratch::new();
    scratch.write("spin.py", SPIN);
    let top = scratch
        .perf_cli("top --stdio -F 999 --call-graph unwind --")
        .args([SYSTEM_PYTHON, "spin.py"]);
    top.succeeds().assert_stdout_has("[.] spin");
}

#[test]
fn names_are_in_each_file_itself_which_perf_reads() {
    needs!(Need::Root, Need::PerfEvents, Need::Python, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    recorded_spin(&scratch, "-N", SYSTEM_PYTHON);
    scratch.perf_cli("archive -o packed").succeeds();
    scratch.shell("rm spin.py").succeeds();
    assert_eq!(hottest(&scratch, "-i packed"), "spin.py [.] spin");
    let ours = scratch.perf_cli("script -G -F tid,time").succeeds().stdout;
    for peer in Peer::ALL {
        let theirs = scratch.peer(peer, "script -G -F tid,time").reads().stdout;
        assert!(theirs.split_whitespace().eq(ours.split_whitespace()), "{peer}");
        scratch.peer(peer, "script -F ip,dso").reads().assert_stdout_has("spin.py:spin)");
    }

    recorded_spin(&scratch, "-N -o part --switch-output=20K", SYSTEM_PYTHON);
    let parts = scratch.shell("ls part.*").succeeds().stdout;
    let middle =
        parts.lines().nth(parts.lines().count() / 2).filter(|_| parts.lines().count() > 2).unwrap();
    assert_eq!(hottest(&scratch, &format!("-i {middle}")), "spin.py [.] spin");
}

#[test]
fn a_container_is_read_from_outside_and_from_within() {
    needs!(Need::Root, Need::PerfEvents, Need::Python);
    let (scratch, contained) = (Scratch::new(), "unshare --mount-proc -mpf");
    recorded_spin(&scratch, contained, SYSTEM_PYTHON);
    assert_eq!(hottest(&scratch, ""), "spin.py [.] spin");
    for (inner, is_polled) in [("", false), (contained, true)] {
        let mut record = scratch.command("unshare");
        record =
            record.words("--mount-proc -mpf").arg(harness::perf_cli()).words(RECORD).words(inner);
        let said = record.args([SYSTEM_PYTHON, "spin.py"]).succeeds().stderr;
        assert_eq!(
            (hottest(&scratch, "").as_str(), said.contains("near each sample")),
            ("spin.py [.] spin", is_polled)
        );
    }
}

#[test]
fn waits_have_pythons_frames_even_those_that_began_earlier() {
    needs!(Need::Tracepoints, Need::Python);
    let scratch = Scratch::new();
    let mut target = scratch.command(SYSTEM_PYTHON).arg(source("sleeps.py")).spawn();
    target.wait_for_line("ready");
    scratch.perf_cli(&format!("record --off-cpu -p {} sleep 1", target.pid())).succeeds();
    let waits = samples(&scratch, "-e offcpu-time");
    let time = |function| -> f64 {
        waits
            .iter()
            .filter(|wait| wait.is_in(function))
            .map(|wait| wait.0["period"].as_f64().unwrap())
            .sum()
    };
    let all: f64 = waits
        .iter()
        .filter(|wait| wait.0["pid"] == target.pid())
        .map(|wait| wait.0["period"].as_f64().unwrap())
        .sum();
    assert!(
        time("stuck") > 0.9e9 && time("stuck") + time("nap") > 0.98 * all,
        "{} and {} of {all}",
        time("stuck"),
        time("nap")
    );
}

#[test]
fn an_ordinary_user_gets_the_split_and_is_told_what_is_less_exact() {
    needs!(Need::Root, Need::PerfEvents, Need::Python);
    let scratch = Scratch::new();
    scratch.copy_in(source("split.py"));
    let outcome =
        scratch.perf_cli_unprivileged(RECORD).args([SYSTEM_PYTHON, "split.py"]).succeeds();
    assert_split(&scratch, &outcome.assert_stderr_has("read near each sample").stdout, "polled");
    scratch.perf_cli("report -f --health --json").succeeds().assert_stdout_has("runtime_polled");

    // Where the time goes says nothing of where the faults are.
    scratch.write(
        "fill.py",
        "import time\ndef fill(): list(range(3_000_000))\ntime.sleep(1)\nfill()\n",
    );
    let faults = "record -e page-faults -c 20 --call-graph unwind";
    scratch
        .perf_cli_unprivileged(faults)
        .args([SYSTEM_PYTHON, "fill.py"])
        .succeeds()
        .assert_stderr_has("record as root");
    assert!(!samples(&scratch, "").iter().any(|sample| sample.is_in("fill")));
    let as_advised = scratch.perf_cli(faults).args([SYSTEM_PYTHON, "fill.py"]).succeeds();
    assert!(
        !as_advised.stderr.contains("Python")
            && samples(&scratch, "").iter().any(|sample| sample.is_in("fill"))
    );
}

#[test]
fn an_unknown_version_gives_native_frames_and_one_note() {
    needs!(Need::Root, Need::PerfEvents, Runtime::Python(8));
    let scratch = Scratch::new();
    scratch.write("spin.py", SPIN);
    let twice = scratch.perf_cli("flamegraph -F 999 -o - -- sh -c").arg("$0 spin.py; $0 spin.py");
    let outcome = twice.arg(Runtime::Python(8).program()).succeeds();
    assert_eq!(outcome.stderr.matches("Python before 3.9").count(), 1, "{outcome}");
    assert!(
        outcome.stdout.contains("_PyEval_EvalFrameDefault")
            && !outcome.stdout.contains("<title>spin")
    );
}

#[test]
fn a_loop_of_frames_gives_native_frames_and_one_note() {
    needs!(Need::Root, Need::PerfEvents, Runtime::Python(9));
    let scratch = Scratch::new();
    // In 3.9 the link to the caller follows the header of a frame object.
    let tie = "import ctypes, os, sys\nme = id(sys._getframe())\nctypes.c_void_p.from_address(me + 24).value = me\n";
    scratch.write("tied.py", format!("{tie}{SPIN}os._exit(0)\n"));
    let outcome =
        scratch.perf_cli(RECORD).arg(Runtime::Python(9).program()).arg("tied.py").succeeds();
    assert_eq!(outcome.stderr.matches("made no sense").count(), 1, "{outcome}");
    assert!(!samples(&scratch, "").iter().any(|sample| sample.is_in("spin")));
}

#[test]
fn more_frames_than_are_read_make_a_cut_stack() {
    needs!(Need::Root, Need::PerfEvents, Need::Python);
    let scratch = Scratch::new();
    for (depth, is_cut) in [(2500, true), (1500, false)] {
        let spin = SPIN.trim_end_matches("spin()\n");
        let descend = format!(
            "import sys\nsys.setrecursionlimit(9999)\ndef down(n): down(n - 1) if n else spin()\ndown({depth})"
        );
        scratch.write("deep.py", format!("{spin}{descend}"));
        scratch
            .perf_cli("record -F 99 --call-graph unwind")
            .args([SYSTEM_PYTHON, "deep.py"])
            .succeeds();
        let health = scratch.perf_cli("report --health --json").succeeds().stdout;
        assert_eq!(health.contains("runtime_frames"), is_cut, "{health}");
    }
}

#[test]
fn pythons_own_trampolines_add_no_frames() {
    needs!(Need::Root, Need::PerfEvents, Runtime::Python(12), Runtime::Python(14));
    for minor in [12, 14] {
        let scratch = Scratch::new();
        let python = format!("{} -X perf", Runtime::Python(minor).program().display());
        recorded_spin(&scratch, "", &python);
        let samples = samples(&scratch, "");
        std::fs::remove_file(format!("/tmp/perf-{}.map", samples[0].0["pid"])).unwrap();
        let spinning = Vec::from_iter(samples.iter().filter(|sample| sample.is_in("spin")));
        let is_right =
            |sample: &&&Sample| sample.is_in("_start") || sample.is_in("__libc_start_call_main");
        assert!(100 * spinning.iter().filter(is_right).count() > 98 * spinning.len());
        assert!(
            !spinning
                .iter()
                .any(|sample| sample.names().skip(1).any(|name| name.starts_with("py::")))
        );
    }
}

#[test]
fn an_older_kernel_and_the_whole_system_do_as_well() {
    needs!(Need::Guest(Arch::Amd64), Runtime::Python(12));
    let scratch = Scratch::new();
    scratch.copy_in(harness::perf_cli());
    scratch.write("spin.py", SPIN.replace("0.5", "4"));
    scratch.command("cp").arg("-r").arg(Runtime::Python(12).prefix()).arg("python").succeeds();
    let record = "./perf-cli record -N -a -F 49 --call-graph unwind python/bin/python -S spin.py";
    let outcome = scratch.guest(Arch::Amd64, record).succeeds();
    assert!(!outcome.to_string().contains("near each sample"), "{outcome}");
    assert!(samples(&scratch, "").iter().filter(|sample| sample.is_in("spin")).count() > 25);
}
