//! `inject --itrace`.

use harness::intel_pt::{Timing, TraceRecording};
use harness::{Need, PERF2BOLT, Peer, SteppedRun, compile, needs, workload};

use super::{CHOICES, RUN, STEPPING, THREADED_RUN, assert_same_lines, recorded, unbroken};

#[test]
fn perf_reads_our_copy_as_it_reads_its_own() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    for timing in [Timing::Timeless, Timing::Mtc] {
        let (scratch, _) = recorded(&RUN, unbroken(timing));
        for (flags, fields) in [("--itrace=i100ile --strip", "-F +brstack"), ("--itrace=bp", "")] {
            scratch.perf_cli("inject -i perf.data -o ours").words(flags).succeeds();
            scratch.peer(Peer::Perf7, "inject -i perf.data -o theirs").words(flags).succeeds();
            let read = |file| scratch.peer(Peer::Perf7, "script -i").arg(file).words(fields);
            let expected = read("theirs").succeeds().stdout;
            assert_same_lines(&read("ours").succeeds().stdout, &expected, flags);
            let our_reading = scratch.perf_cli("script -i ours").words(fields).succeeds();
            assert_same_lines(&our_reading.assert_quiet().stdout, &expected, flags);
        }
    }
}

#[test]
fn a_piped_trace_gives_way_to_its_samples_and_strip_drops_the_switches() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, truth) = recorded(&THREADED_RUN, TraceRecording::per_cpu());
    for (flags, has_switches) in [("", true), ("--strip", false)] {
        let pipeline = format!("cat perf.data | $PERF_CLI inject --itrace=b {flags} >copy");
        scratch.shell(&pipeline).succeeds();
        let counts = scratch.perf_cli("report --stats -i copy").succeeds().stdout;
        assert!(!counts.contains("AUX"), "{counts}");
        assert_eq!(counts.contains("SWITCH"), has_switches, "{counts}");
        let branches = scratch.perf_cli("script -F ip -i copy").succeeds().stdout;
        assert_eq!(branches.lines().count(), truth.branches.len());
    }
}

#[test]
fn bolt_counts_the_calls_in_our_copy() {
    needs!(Need::CCompiler, STEPPING, Need::Bolt);
    let (scratch, _) = recorded(&RUN, unbroken(Timing::Mtc));
    scratch.perf_cli("inject --itrace=i10il --strip -i perf.data -o ours").succeeds();
    let convert = format!(
        "mkdir bin && ln -s \"$PERF_CLI\" bin/perf && PATH=$PWD/bin:$PATH {PERF2BOLT} \
         --ignore-build-id -p ours -o profile {}",
        workload("winding.c").display()
    );
    scratch.shell(&convert).succeeds();
    // A line has the function and offset of each end. Samples overlap, so a call is seen many times.
    let profile = String::from_utf8(scratch.read("profile")).unwrap();
    let is_call = |line: &&str| line.starts_with("1 calls/") && line.contains(" 1 choose/");
    let count = profile.lines().find(is_call).and_then(|line| line.rsplit(' ').next());
    assert!(count.unwrap().parse::<usize>().unwrap() >= CHOICES, "{profile}");
}

#[test]
fn autofdo_reads_our_copy() {
    needs!(Need::CCompiler, STEPPING, Need::AutoFdo);
    let program = compile("cc", "winding.c", "-O2 -gdwarf-4 -no-pie -pthread");
    let (scratch, _) = recorded(&SteppedRun::of(&program, "calls"), TraceRecording::per_cpu());
    scratch.perf_cli("inject --itrace=i100ile --strip -i perf.data -o ours").succeeds();
    let convert = scratch.command("create_gcov").words("--profile=ours --gcov=profile --binary");
    convert.arg(&program).succeeds();
    scratch.command("dump_gcov").arg("profile").succeeds().assert_stdout_has("collatz total:");
}
