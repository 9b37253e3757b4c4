//! Where a trace cannot be followed, there is an error, no path is invented, and decoding goes on.

use std::fs;
use std::path::Path;

use harness::intel_pt::{Draining, Loss, TraceRecording};
use harness::{Need, Scratch, SteppedRun, compile, needs, workload};

use super::decoded::{Decoded, EVERYTHING};
use super::{PARTS, STEPPING, recorded};

#[track_caller]
fn decode(scratch: &Scratch) -> Decoded {
    let parallel = scratch.perf_cli(EVERYTHING).words("--jobs 4").succeeds();
    let serial = scratch.perf_cli(EVERYTHING).words("--jobs 1").succeeds();
    assert!(serial.stdout == parallel.stdout, "the output changes with --jobs");
    Decoded::parse(&parallel)
}

#[track_caller]
fn only_what_was_lost_is_missing(loss: Loss, message: &str) {
    for recording in [TraceRecording::default(), TraceRecording::per_cpu()] {
        let (scratch, truth) = recorded(TraceRecording { loss: Some(loss), ..recording });
        assert!(truth.losses > 5);
        let decoded = decode(&scratch);
        decoded.assert_is(&truth, &format!("{:?}", recording.buffers));
        assert!(
            decoded.errors.iter().all(|error| error.ends_with(message)),
            "{:#?}",
            decoded.errors
        );
    }
}

#[test]
fn an_overflow_is_an_error_and_decoding_resumes() {
    needs!(Need::CCompiler, STEPPING);
    only_what_was_lost_is_missing(Loss::Overflow, "Overflow packet");
}

#[test]
fn a_full_buffer_is_an_error_and_decoding_resumes() {
    needs!(Need::CCompiler, STEPPING);
    only_what_was_lost_is_missing(Loss::FullBuffer, "Lost trace data");
}

#[test]
fn damaged_bytes_are_an_error_and_decoding_resumes() {
    needs!(Need::CCompiler, STEPPING);
    only_what_was_lost_is_missing(Loss::Damage, "Bad packet");
}

#[test]
fn expected_errors_can_be_left_out() {
    needs!(Need::CCompiler, STEPPING);
    for (loss, hides, keeps) in [(Loss::Overflow, "-o", "-l"), (Loss::FullBuffer, "-l", "-o")] {
        let (scratch, truth) =
            recorded(TraceRecording { loss: Some(loss), ..TraceRecording::per_cpu() });
        let errors = |flag| {
            scratch.perf_cli(&format!("script --itrace=e{flag}")).succeeds().stdout.lines().count()
        };
        assert_eq!((errors(hides), errors(keeps)), (0, truth.losses), "{loss:?}");
    }
}

#[test]
fn no_path_is_invented_between_snapshots() {
    needs!(Need::CCompiler, STEPPING);
    let draining = Draining::Snapshots { period: 1500, size: 800 };
    for recording in [TraceRecording::default(), TraceRecording::per_cpu()] {
        let (scratch, truth) = recorded(TraceRecording { draining, ..recording });
        let decoded = decode(&scratch);
        decoded.assert_is_part_of(&truth, "snapshots");
        let (found, all) = (decoded.instructions.len(), truth.instructions.len());
        assert!((all / 5..all).contains(&found), "{found} of {all}");
    }
}

/// Records a copy of the program, to which `change` is then done. Its libraries stay.
#[track_caller]
fn only_the_libraries_are_decoded(change: impl FnOnce(&Path)) {
    let scratch = Scratch::new();
    let program = scratch.copy_in(workload("winding.c"));
    let run = SteppedRun::of(&program, PARTS);
    let recording = TraceRecording { psb_period: 32, ..TraceRecording::per_cpu() };
    let truth = recording.write(&run, &scratch.path("perf.data"));
    change(&program);

    let decoded = decode(&scratch);
    decoded.assert_is_part_of(&truth, "without the program");
    assert!(decoded.errors.iter().any(|error| error.ends_with("Failed to get instruction")));
    // The trace starts in the program, so all of these come after an error.
    assert!(decoded.instructions.len() > 1000, "{}", decoded.instructions.len());
    let files = scratch.perf_cli("script --itrace=i0ns -F ip,dso").succeeds();
    assert!(!files.assert_stdout_has("libc.so").stdout.contains("winding"));
}

#[test]
fn a_missing_program_is_an_error_and_decoding_resumes() {
    needs!(Need::CCompiler, STEPPING);
    only_the_libraries_are_decoded(|program| fs::remove_file(program).unwrap());
}

#[test]
fn a_rebuilt_program_is_not_taken_for_the_traced_one() {
    needs!(Need::CCompiler, STEPPING);
    let rebuilt = compile("cc", "winding.c", "-O1 -pthread");
    only_the_libraries_are_decoded(|program| _ = fs::copy(rebuilt, program).unwrap());
}
