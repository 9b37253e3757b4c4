//! `--snapshot`.

use harness::{Arch, Need, Peer, Signal, needs};

use super::{PAGE, Tracer, UNTIL_FINISHED, noise, padded};

/// The offset and the bytes of each.
fn snapshots(tracer: &Tracer, flags: &str, trace: &[u8], ends: &[usize]) -> Vec<(usize, Vec<u8>)> {
    tracer.record_snapshots(flags, UNTIL_FINISHED, trace, ends);
    tracer.pieces("perf.data").into_iter().map(|piece| (piece.offset, piece.bytes)).collect()
}

#[test]
fn a_snapshot_of_intel_pt_has_all_that_the_buffer_holds() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let (tracer, trace) = (Tracer::intel(), noise(3, 10_001));
    let taken = snapshots(&tracer, "-e intel_pt//u -S -m,1", &trace, &[999, 999, 5000, 10_001]);
    let expected = [0..999, 5000 - PAGE..5000, 10_001 - PAGE..10_001];
    assert!(taken == expected.map(|range| (range.start, padded(&trace[range]))));
}

#[test]
fn a_snapshot_of_spe_repeats_no_sample() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let (tracer, trace) = (Tracer::arm(), noise(4, 10_001));
    let taken = snapshots(&tracer, "-e arm_spe//u -S -m,1", &trace, &[3000, 5000, 10_001]);
    let expected = [0..3000, 3000..5000, 10_001 - PAGE..10_001];
    assert!(taken == expected.map(|range| (range.start, padded(&trace[range]))));
}

#[test]
fn a_signal_and_the_end_each_take_the_size_that_was_asked_for() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf6, Peer::Perf7);
    let (tracer, trace) = (Tracer::intel(), noise(5, 30_000));
    tracer.feed(0, &trace[..20_000]);
    let mut recorder = tracer.start("-v -e intel_pt//u -Se0x100 -m,2");
    tracer.wait_until_sent(0, 20_000);
    recorder.signal(Signal::SIGUSR2);
    recorder.wait_for_line("taking a snapshot");
    tracer.feed(0, &trace[20_000..]);
    tracer.wait_until_sent(0, 30_000);
    tracer.finish(recorder);
    let taken = tracer.pieces("perf.data").into_iter().map(|piece| piece.bytes);
    assert!(taken.eq([20_000, 30_000].map(|end| trace[end - 256..end].to_vec())));
    for peer in Peer::ALL {
        let dump = tracer.machine.scratch.peer(peer, "report -D").reads();
        dump.assert_stdout_has("Snapshot mode       1");
        assert_eq!(dump.stdout.matches("Processor Trace data: size 256 bytes").count(), 2);
    }
}

#[test]
fn a_recording_without_a_snapshot_says_how_to_get_one() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let tracer = Tracer::intel();
    tracer.feed(0, &noise(6, 64));
    tracer.machine.perf_cli("record -e intel_pt//u -S true").succeeds().assert_stderr_has("-Se");
    assert_eq!(tracer.pieces("perf.data"), []);
    tracer.machine.perf_cli("record -e intel_pt//u -Se true").succeeds();
    assert_eq!(tracer.pieces("perf.data")[0].bytes, noise(6, 64));
}
