//! `report`, `flamegraph` and `export`: what they sum unasked, and `--exact`.

use harness::intel_pt::{Timing, TraceRecording};
use harness::{Need, Peer, Scratch, SteppedRun, needs, workload};

use super::{CHOICES, DESCENTS, RUN, STEPPING, THREADED_RUN, recorded, unbroken};

const BY_FUNCTION: &str = "--stdio -q -g none --no-children -F period,sym";

/// The number on the line of a report that ends in `function`.
#[track_caller]
fn sum_of(function: &str, report: &str) -> usize {
    let line = report.lines().find(|line| line.trim_end().ends_with(&format!("] {function}")));
    line.expect(report).split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn exact_counts_are_what_ran() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, truth) = recorded(&THREADED_RUN, TraceRecording::per_cpu());
    let report = |what| scratch.perf_cli("report --exact").arg(what).words(BY_FUNCTION).succeeds();
    let calls = report("calls").stdout;
    let (workers, after_ptwrites) = (3, 3);
    assert_eq!(sum_of("descend", &calls), workers * DESCENTS);
    assert_eq!(sum_of("choose", &calls), workers * CHOICES + after_ptwrites);

    let instructions = report("instructions").stdout;
    let sums = instructions.lines().filter_map(|line| line.split_whitespace().next());
    assert_eq!(
        sums.map(|sum| sum.parse::<usize>().unwrap()).sum::<usize>(),
        truth.instructions.len()
    );
    let listing = scratch.perf_cli("script --itrace=i1i -F ip,sym").succeeds().stdout;
    for function in ["collatz", "choose", "descend", "ptwrite"] {
        let listed = listing.lines().filter(|line| line.ends_with(&format!(" {function}")));
        assert_eq!(sum_of(function, &instructions), listed.count(), "{function}");
    }

    scratch.perf_cli("flamegraph --exact calls --no-inline").succeeds();
    let graph = String::from_utf8(scratch.read("flamegraph.svg")).unwrap();
    assert_eq!(graph.matches("<title>descend ").count(), DESCENTS);
}

#[test]
fn a_report_has_perfs_events_and_a_picture_has_whole_stacks() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    // A sample is sure only if user code runs for a whole default period without an interrupt.
    let parts = format!("threads ptwrite {}", "calls ".repeat(40));
    let run = SteppedRun::of(&workload("winding.c"), &parts);
    let recording = TraceRecording { time_slice: 1 << 20, ..TraceRecording::per_cpu() };
    let (scratch, _) = recorded(&run, recording);
    let events = |report: &str| -> Vec<String> {
        report.lines().filter_map(|line| Some(line.split_once("of event")?.1.into())).collect()
    };
    let ours = scratch.perf_cli("report --stdio").succeeds();
    let theirs = scratch.peer(Peer::Perf7, "report --stdio").succeeds();
    assert_eq!(events(&ours.assert_quiet().stdout), events(&theirs.stdout));
    ours.assert_stdout_has("'instructions:u'").assert_stdout_has("start_thread");

    let stacks = scratch.perf_cli("export --format folded").succeeds();
    stacks.assert_quiet().assert_stdout_has("winding;_start;").assert_stdout_has(";main");
}

#[test]
fn an_exec_or_a_reused_thread_number_starts_a_new_stack() {
    needs!(Need::CCompiler, STEPPING);
    let boxes = |scratch: Scratch| -> Vec<String> {
        scratch.perf_cli("flamegraph --exact calls --no-inline").succeeds();
        let graph = String::from_utf8(scratch.read("flamegraph.svg")).unwrap();
        graph.split("<title>").skip(1).map(|rest| rest.split(' ').next().unwrap().into()).collect()
    };
    let recording = TraceRecording::per_cpu();
    let (once, truth) = recorded(&THREADED_RUN, recording);
    let thrice = Scratch::new();
    let branches = 5 * truth.branches.len() as u64 / 2;
    recording.write_repeated(&THREADED_RUN, branches, &thrice.path("perf.data"));
    assert_eq!(boxes(thrice), boxes(once));
}

#[test]
fn the_counts_of_records_leave_out_what_decoding_would_make() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let (scratch, _) = recorded(&THREADED_RUN, TraceRecording::per_cpu());
    let ours = scratch.perf_cli("report --stats").succeeds();
    let theirs = scratch.peer(Peer::Perf7, "report --stats").succeeds();
    assert_eq!(ours.assert_quiet().stdout, theirs.stdout);
    for flag in ["--itrace=b", "--exact calls"] {
        scratch.perf_cli("report --stats").words(flag).fails().assert_stderr_has("--stats");
    }
}

#[test]
fn the_flags_for_traces_say_when_there_is_none() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, _) = recorded(&RUN, unbroken(Timing::Mtc));
    scratch.perf_cli("inject --itrace=i100i -i perf.data -o plain").succeeds();
    for words in ["script --itrace=b", "report --stdio --itrace", "inject -o copy --itrace"] {
        let outcome = scratch.perf_cli(words).words("-i plain").succeeds();
        outcome.assert_stderr_has("no hardware trace");
    }
    for words in ["script --call-trace", "report --exact calls", "export --format perfetto -o t"] {
        scratch.perf_cli(words).words("-i plain").fails().assert_stderr_has("no Intel PT trace");
    }
    let stripping = scratch.perf_cli("inject --itrace --strip -i plain -o copy");
    stripping.fails().assert_stderr_has("no hardware trace");
}
