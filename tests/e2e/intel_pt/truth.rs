//! What comes out of a sound trace is what ran.

use std::collections::{BTreeSet, HashMap};

use harness::intel_pt::{Draining, PID, Timing, TraceRecording, kinds};
use harness::{Need, Peer, Scratch, SteppedRun, needs, workload};

use super::decoded::{Decoded, EVERYTHING};
use super::{RUN, STEPPING, assert_same, recorded, recorded_from};

#[test]
fn every_instruction_and_branch_comes_out_in_order() {
    needs!(Need::CCompiler, STEPPING);
    for (name, recording) in kinds() {
        let (scratch, truth) = recorded(recording);
        let outcome = scratch.perf_cli(EVERYTHING).words("--jobs 4").succeeds();
        Decoded::parse(outcome.assert_quiet()).assert_is(&truth, name);
        let serial = scratch.perf_cli(EVERYTHING).words("--jobs 1").succeeds();
        assert!(serial.stdout == outcome.stdout, "{name}: the output changes with --jobs");
    }
}

/// This checks the encoder, on which every other test relies.
#[test]
fn both_perfs_find_what_ran() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf6, Peer::Perf7);
    for (name, recording) in kinds() {
        if matches!(recording.draining, Draining::SplitPackets(_)) {
            continue;
        }
        let (scratch, truth) = recorded(recording);
        for peer in [Peer::Perf6, Peer::Perf7] {
            Decoded::parse(&scratch.peer(peer, EVERYTHING).succeeds()).assert_is(&truth, name);
        }
    }
}

#[test]
fn the_workload_has_threads_signals_and_libraries() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, _) = recorded(TraceRecording::per_cpu());
    let outcome = scratch.perf_cli("script --itrace=b -F tid,cpu,ip,sym").succeeds();
    for text in ["count_signal", "step_over", "jump_away", "siglongjmp", "compare", "qsort"] {
        outcome.assert_stdout_has(text);
    }
    outcome.assert_stdout_has(&format!("{} [00", PID + 3));
    outcome.assert_stdout_has(&format!("{PID} [000]")).assert_stdout_has(&format!("{PID} [001]"));
}

#[test]
fn the_vdso_is_followed() {
    needs!(Need::CCompiler, STEPPING);
    let run = SteppedRun::of(&workload("winding.c"), "vdso");
    let (scratch, truth) = recorded_from(&run, TraceRecording::per_cpu());
    Decoded::parse(&scratch.perf_cli(EVERYTHING).succeeds()).assert_is(&truth, "vdso");
    scratch.perf_cli("script --itrace=b").succeeds().assert_stdout_has("[vdso]");
}

#[test]
fn instructions_have_their_cpu_and_nearly_their_time() {
    needs!(Need::CCompiler, STEPPING);
    // MTC packets are 333 ns apart, and each counts only from the next branch. A CYC packet tells the
    // time of the first of six branches.
    for (timing, most_nanos_off) in [(Timing::Mtc, 450), (Timing::Cyc, 150)] {
        let (scratch, mut truth) = recorded(TraceRecording { timing, ..TraceRecording::per_cpu() });
        let outcome = scratch.perf_cli("script --itrace=i0ns --ns -F tid,cpu,time").succeeds();
        let parse = |line: &str| {
            let digits = line.replace(['[', ']', '.', ':'], "");
            let numbers = digits.split_whitespace().map(|word| word.parse().unwrap());
            <[u64; 3]>::try_from(numbers.collect::<Vec<_>>()).unwrap()
        };
        let mut found: Vec<_> = outcome.stdout.lines().map(parse).collect();
        assert!(found.is_sorted_by_key(|&[.., nanos]| nanos));
        found.sort_by_key(|&[tid, ..]| tid);
        truth.instructions.sort_by_key(|instruction| instruction.tid);

        assert_eq!(found.len(), truth.instructions.len());
        for ([_, cpu, nanos], real) in found.into_iter().zip(truth.instructions) {
            assert_eq!(cpu, u64::from(real.cpu), "{real:?}");
            assert!(nanos.abs_diff(real.nanos) <= most_nanos_off, "{timing:?}: {nanos}, {real:?}");
        }
    }
}

/// perf forgets a thread's calls when it moves to another CPU.
#[test]
fn call_chains_outlast_a_change_of_cpu_and_a_longjmp() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, _) = recorded(TraceRecording { time_slice: 300, ..TraceRecording::per_cpu() });
    let command = format!("script --itrace=i20ig100 --no-inline -F ip,sym --tid {PID}");
    let outcome = scratch.perf_cli(&command).succeeds();
    let names = |chain: &str| {
        let frames = chain.lines().filter_map(|frame| frame.split_whitespace().nth(1));
        frames.take_while(|name| !name.starts_with("__libc_start")).collect::<Vec<_>>().join(" ")
    };
    let chains = outcome.stdout.split("\n\n").map(names);
    let in_collatz: BTreeSet<_> = chains.filter(|chain| chain.starts_with("collatz")).collect();
    assert_eq!(Vec::from_iter(in_collatz), ["collatz calls main", "collatz threads main"]);
}

#[test]
fn ptwrite_gives_what_the_program_wrote() {
    needs!(Need::CCompiler, STEPPING);
    for locates_ptwrites in [true, false] {
        let (scratch, _) = recorded(TraceRecording { locates_ptwrites, ..Default::default() });
        let outcome = scratch.perf_cli("script --itrace=w -F synth").succeeds();
        let words = outcome.stdout.split_whitespace();
        let payloads: Vec<_> = words.filter(|word| word.starts_with("0x")).collect();
        assert_same(&payloads, &["0x1", "0x2", "0x3", "0x4", "0x5", "0x6"], "payloads");
    }
}

/// It is long enough to be decoded in many pieces at once.
#[test]
fn a_long_trace_is_the_same_for_any_number_of_jobs() {
    needs!(Need::CCompiler, STEPPING);
    const RUNS: usize = 30;
    let recording = TraceRecording { time_slice: 1 << 20, ..TraceRecording::per_cpu() };
    let (_, once) = recorded(recording);
    let scratch = Scratch::new();
    recording.write_repeated(&RUN, (RUNS * once.branches.len()) as u64, &scratch.path("perf.data"));

    let script = |jobs| scratch.perf_cli("script --itrace=be --ns -F tid,time,ip --jobs").arg(jobs);
    let parallel = script("4").succeeds();
    assert!(parallel.assert_quiet().stdout == script("1").succeeds().stdout);
    let mut unseen = HashMap::<i32, usize>::new();
    for branch in &once.branches {
        *unseen.entry(branch.tid).or_default() += RUNS;
    }
    for line in parallel.stdout.lines() {
        let tid = line.split_whitespace().next().unwrap().parse().unwrap();
        *unseen.get_mut(&tid).unwrap() -= 1;
    }
    assert!(unseen.values().all(|&count| count == 0), "{unseen:?}");
}
