//! For each letter and period of `--itrace`, `script` prints for each thread what perf 7.3 does.
//!
//! The order among threads is not compared, as perf's is arbitrary where times are equal or absent.

use harness::intel_pt::{Buffers, Draining, Loss, Timing, TraceRecording, kinds};
use harness::{Need, Peer, Scratch, SteppedRun, needs, workload};

use super::{STEPPING, assert_same, recorded, recorded_from};

const FIELDS: &str = "-F tid,period,event,ip,addr,flags,synth";
const TIMED_FIELDS: &str = "--ns -F tid,cpu,time,period,event,ip,addr,flags,synth";

/// Beside a synchronisation point or a preemption, perf's estimates of time can differ from ours by
/// a few ticks, and that moves samples. This recording has neither in the middle of a turn.
fn steady(timing: Timing) -> TraceRecording {
    TraceRecording { timing, psb_period: 1 << 20, time_slice: 1 << 20, ..TraceRecording::per_cpu() }
}

#[track_caller]
fn prints_as_perf(name: &str, recording: TraceRecording, choices: &[&str], fields: &str) {
    prints_file_as_perf(name, &recorded(recording).0, choices, fields);
}

#[track_caller]
fn prints_file_as_perf(name: &str, scratch: &Scratch, choices: &[&str], fields: &str) {
    for letters in choices {
        let command = format!("script --itrace={letters} {fields}");
        let ours = samples_by_thread(&scratch.perf_cli(&command).succeeds().stdout);
        let theirs = samples_by_thread(&scratch.peer(Peer::Perf7, &command).succeeds().stdout);
        assert!(!theirs.is_empty(), "{name}: {command}");
        assert_same(&ours, &theirs, &format!("{name}: {command}"));
    }
}

fn samples_by_thread(text: &str) -> Vec<String> {
    let mut samples: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty()) {
        match samples.last_mut().filter(|_| line.starts_with('\t')) {
            // Only the address: perf has no name for a call that ends its function.
            Some(sample) => sample.extend([" ", line.split_whitespace().next().unwrap()]),
            // perf 7.3 leaves out the mark of a transaction, which 6.1 and its own manual have.
            None => samples.push(line.replace("(x)", " ()")),
        }
    }
    samples.sort_by_cached_key(|sample| sample.split_whitespace().next().map(str::to_owned));
    samples
}

#[test]
fn branches_of_each_kind_of_recording() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    for (name, recording) in kinds() {
        let fields = match (recording.timing, recording.buffers) {
            (Timing::Timeless | Timing::Cyc, _) => FIELDS,
            (_, Buffers::PerThread) => "--ns -F tid,time,period,event,ip,addr,flags",
            _ => TIMED_FIELDS,
        };
        if !matches!(recording.draining, Draining::SplitPackets(_)) {
            prints_as_perf(name, recording, &["bxe"], fields);
        }
    }
}

#[test]
fn branches_and_their_kinds() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    prints_as_perf("cyc", steady(Timing::Cyc), &["b", "c", "r", "cr", "bs100"], TIMED_FIELDS);
}

#[test]
fn ptwrites_and_power_events() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let per_cpu = TraceRecording::per_cpu();
    prints_as_perf("mtc", per_cpu, &["w", "p"], TIMED_FIELDS);
    let draining = Draining::Snapshots { period: 500, size: 1200 };
    prints_as_perf("snapshots", TraceRecording { draining, ..per_cpu }, &["p"], TIMED_FIELDS);
    // To an event that has no address of its own, perf gives the flags and address of the last branch.
    let sleepy = TraceRecording { has_power_events: true, locates_ptwrites: false, ..per_cpu };
    prints_as_perf("power", sleepy, &["pw"], "-F tid,cpu,event,synth");
}

#[test]
fn periods_of_instructions() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let per_cpu = TraceRecording::per_cpu();
    prints_as_perf("mtc", per_cpu, &["i0nsb", "i7i", "i100i"], TIMED_FIELDS);
    // perf adds what was skipped to the period of the first sample.
    prints_as_perf("mtc", per_cpu, &["i1is1000"], "-F tid,cpu,time,ip");
}

#[test]
fn periods_of_time_and_cycles() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    // System calls, signals and `ptwrite` have the same effect on the estimates as a preemption.
    // Without `A`, few samples show cycles, so the run is long enough to be sure of some.
    let run = SteppedRun::of(&workload("winding.c"), &"calls longjmp ".repeat(8));
    let [mtc, cyc] = [Timing::Mtc, Timing::Cyc].map(|it| recorded_from(&run, steady(it)).0);
    let choices = ["i1us", "i200ns", "i500t", "y100iA"];
    prints_file_as_perf("mtc", &mtc, &choices, TIMED_FIELDS);
    prints_file_as_perf("cyc", &cyc, &[&choices[..], &["y100i", "y200ns"]].concat(), TIMED_FIELDS);
}

/// perf gives them at only some of the samples, though none of those is more exact than another.
#[test]
fn without_cycle_packets_each_instruction_has_its_approximate_cycles() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let (scratch, _) = recorded(steady(Timing::Mtc));
    let ours = scratch.perf_cli("script --itrace=y100i").words(TIMED_FIELDS).succeeds();
    let theirs = scratch.peer(Peer::Perf7, "script --itrace=y100iA").words(TIMED_FIELDS).succeeds();
    assert_same(&samples_by_thread(&ours.stdout), &samples_by_thread(&theirs.stdout), "y100i");
}

/// Recorded per thread, as perf forgets both when a thread moves to another CPU.
#[test]
fn call_chains_and_last_branches() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let recording = TraceRecording { has_transactions: true, ..TraceRecording::default() };
    prints_as_perf("g", recording, &["i50ig", "i50ig4", "xg"], "--no-inline -F tid,event,ip,sym");
    prints_as_perf("l", recording, &["i50il", "i50il4", "xl"], "-F tid,event,ip,brstack");
}

#[test]
fn errors() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    for loss in [Loss::Overflow, Loss::FullBuffer] {
        let recording = TraceRecording { loss: Some(loss), ..TraceRecording::per_cpu() };
        prints_as_perf(&format!("{loss:?}"), recording, &["be"], TIMED_FIELDS);
    }
}
