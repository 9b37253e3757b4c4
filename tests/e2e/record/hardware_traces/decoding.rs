//! The simulated hardware sends the packets of a single-stepped program, and perf decodes our file.

use std::time::{Duration, Instant};

use harness::intel_pt::{Draining, TraceRecording};
use harness::{Arch, Need, Peer, SteppedRun, compile, needs};
use perfdata_format::{Reader, Record, SampleId};

use super::{Tracer, UNTIL_FINISHED};

/// `./winding calls`, with its trace.
struct Stepped {
    tracer: Tracer,
    /// Each ends between two packets.
    pieces: Vec<Vec<u8>>,
    branches: Vec<(u64, u64)>,
}

impl Stepped {
    fn new() -> Self {
        let tracer = Tracer::intel();
        let scratch = &tracer.machine.scratch;
        // A static program runs at the same addresses when it is recorded.
        let program = scratch.copy_in(compile("cc", "winding.c", "-O2 -static -pthread"));
        let run = SteppedRun::of(&program, "calls");
        let recording =
            TraceRecording { draining: Draining::WholePackets(200), ..Default::default() };
        let truth = recording.write(&run, &scratch.path("stepped.data"));
        let pieces = tracer.pieces("stepped.data").into_iter().map(|piece| piece.bytes).collect();
        let all = truth.branches.iter().map(|branch| (branch.from, branch.to));
        let branches = Vec::from_iter(all.filter(is_in_user_space));
        assert!(branches.len() > 1000);
        Self { tracer, pieces, branches }
    }

    #[track_caller]
    fn assert_decoded(&self) {
        let scratch = &self.tracer.machine.scratch;
        // The build-ID cache must have the program, although no sample touched it.
        std::fs::remove_file(scratch.path("winding")).unwrap();
        let branch = |line: &str| {
            let address = |text: &str| u64::from_str_radix(text.trim(), 16).expect(line);
            let (from, to) = line.split_once("=>").expect(line);
            (address(from), address(to))
        };
        for peer in Peer::ALL {
            let script = scratch.peer(peer, "script --itrace=be -F ip,addr").reads();
            let decoded =
                Vec::from_iter(script.stdout.lines().map(branch).filter(is_in_user_space));
            assert_eq!(decoded.len(), self.branches.len(), "{peer:?}");
            assert!(decoded == self.branches, "{peer:?} finds other branches");
        }
    }

    /// When and where the program's code was mapped, once the unfinished recording tells.
    fn wait_for_mapping(&self) -> SampleId {
        let look = || {
            let mut reader = Reader::open(self.tracer.machine.scratch.path("perf.data")).ok()?;
            loop {
                for record in reader.next_block().ok()??.records() {
                    if let Ok(Record::Mmap(mmap)) = record.parse()
                        && mmap.filename.ends_with(b"/winding")
                    {
                        return Some(record.sample_id());
                    }
                }
            }
        };
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            if let Some(found) = look() {
                return found;
            }
            assert!(Instant::now() < deadline, "the program was never mapped");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn is_in_user_space(&(from, to): &(u64, u64)) -> bool {
    from != 0 && to != 0
}

#[test]
fn a_threads_trace_has_every_branch() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf6, Peer::Perf7);
    let stepped = Stepped::new();
    stepped.tracer.feed(0, &stepped.pieces.concat());
    let record = "record --per-thread -e intel_pt/tsc=0,mtc=0/u ./winding calls";
    stepped.tracer.machine.perf_cli(record).succeeds();
    stepped.assert_decoded();
}

#[test]
fn a_cpus_trace_is_given_to_the_child_that_ran_at_its_time() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf6, Peer::Perf7);
    const PSB_SIZE: usize = 16;
    const TSC_PACKET: u8 = 0x19;
    let stepped = Stepped::new();
    let (tracer, cpu) = (&stepped.tracer, harness::allowed_cpus()[0]);
    tracer.machine.write("sys/devices/system/cpu/online", &format!("0-{cpu}"));
    let script = format!("taskset -c {cpu} ./winding calls; {UNTIL_FINISHED}");
    let recorder = tracer.start_script("-e intel_pt/mtc=0/u", &script);

    // All of the trace happens just after the mapping, by the simulated clock of 2 GHz.
    let mapped = stepped.wait_for_mapping().time.unwrap();
    let ticks = ((mapped + 1 - 1000) * 2).to_le_bytes();
    let mut trace = stepped.pieces.concat();
    trace.splice(PSB_SIZE..PSB_SIZE, [&[TSC_PACKET], &ticks[..7]].concat());
    tracer.feed(cpu as u32, &trace);
    tracer.wait_until_sent(cpu as u32, trace.len());
    tracer.finish(recorder);
    stepped.assert_decoded();
}

#[test]
fn snapshots_that_overlap_are_joined() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf6, Peer::Perf7);
    let stepped = Stepped::new();
    let trace = stepped.pieces.concat();
    assert!(trace.len() > 701, "the snapshots must not each have all of it");
    let mut ends = Vec::new();
    for piece in &stepped.pieces {
        ends.push(ends.last().unwrap_or(&0) + piece.len());
    }
    let flags = "--per-thread -e intel_pt/tsc=0,mtc=0/u -S701";
    let script = format!("{UNTIL_FINISHED}; exec ./winding calls");
    stepped.tracer.record_snapshots(flags, &script, &trace, &ends);
    stepped.assert_decoded();
}
