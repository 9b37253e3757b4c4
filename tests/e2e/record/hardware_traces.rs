//! Recording Intel PT and Arm SPE, on simulated machines whose AUX areas deliver given bytes.

mod contents;
mod decoding;
mod settings;
mod snapshots;

use std::fs::OpenOptions;
use std::io::Write;
use std::time::{Duration, Instant};

use harness::{Machine, Running};
use perfdata_format::Reader;

const PAGE: usize = 4096;
const UNTIL_FINISHED: &str = "until [ -e finished ]; do sleep 0.02; done";

/// A machine, with the PMU that traces.
struct Tracer {
    machine: Machine,
    pmu: &'static str,
}

/// An `AUXTRACE` record.
#[derive(Debug, PartialEq)]
struct Piece {
    buffer: u32,
    cpu: i32,
    offset: usize,
    /// With its padding.
    bytes: Vec<u8>,
}

impl Tracer {
    fn intel() -> Self {
        Self { machine: Machine::new("intel-pt"), pmu: "intel_pt" }
    }

    fn arm() -> Self {
        Self { machine: Machine::new("arm-spe"), pmu: "arm_spe_0" }
    }

    fn file(&self, name: &str) -> String {
        format!("sys/bus/event_source/devices/{}/{name}", self.pmu)
    }

    fn set_burst(&self, bytes: usize) {
        self.machine.write(&self.file("simulated/burst"), &bytes.to_string());
    }

    /// Adds to what the hardware will send to a buffer.
    fn feed(&self, buffer: u32, bytes: &[u8]) {
        let path = self.machine.scratch.path(self.file(&format!("simulated/trace{buffer}")));
        OpenOptions::new().create(true).append(true).open(path).unwrap().write_all(bytes).unwrap();
    }

    /// Waits until it has sent so many bytes in all.
    #[track_caller]
    fn wait_until_sent(&self, buffer: u32, total: usize) {
        let path = self.machine.scratch.path(self.file(&format!("simulated/sent{buffer}")));
        let deadline = Instant::now() + Duration::from_secs(60);
        while !std::fs::read_to_string(&path).is_ok_and(|text| text == format!("{total}\n")) {
            assert!(Instant::now() < deadline, "the trace stopped before {total} bytes");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Records until [`finish`](Self::finish).
    fn start(&self, flags: &str) -> Running {
        self.start_script(flags, UNTIL_FINISHED)
    }

    fn start_script(&self, flags: &str, script: &str) -> Running {
        self.machine.perf_cli(&format!("record {flags} -- sh -c")).arg(script).spawn()
    }

    /// Sends the trace up to each of `ends`, and has a snapshot taken there through `--control`.
    fn record_snapshots(&self, flags: &str, script: &str, trace: &[u8], ends: &[usize]) {
        let scratch = &self.machine.scratch;
        scratch.shell("mkfifo commands acks").succeeds();
        let recorder = self.start_script(&format!("{flags} --control fifo:commands,acks"), script);
        let mut sent = 0;
        for &end in ends {
            self.feed(0, &trace[sent..end]);
            sent = end;
            // Each command makes the recorder poll, which is when the hardware sends.
            scratch.shell("echo ping >commands; head -c5 acks").succeeds();
            self.wait_until_sent(0, end);
            scratch.shell("echo snapshot >commands; head -c5 acks").succeeds();
        }
        self.finish(recorder);
    }

    /// Gives the recorder's messages.
    #[track_caller]
    fn finish(&self, recorder: Running) -> String {
        self.machine.scratch.write("finished", "");
        let outcome = recorder.wait();
        outcome.assert_status(0);
        outcome.stderr
    }

    /// All that the file's index points to.
    fn pieces(&self, name: &str) -> Vec<Piece> {
        let scratch = &self.machine.scratch;
        let (file, reader) = (scratch.read(name), Reader::open(scratch.path(name)).unwrap());
        let index = reader.metadata().features.auxtrace_index.as_ref().expect("it has an index");
        let piece_at = |offset: u64| {
            let record = &file[offset as usize..];
            let half = |at: usize| u32::from_ne_bytes(*record[at..].first_chunk().unwrap());
            let word = |at: usize| usize::from_ne_bytes(*record[at..].first_chunk().unwrap());
            assert_eq!(half(0), 71, "the index points to an AUXTRACE record");
            let bytes = record[48..][..word(8)].to_vec();
            Piece { buffer: half(32), cpu: half(40) as i32, offset: word(16), bytes }
        };
        index.iter().map(|location| piece_at(location.offset)).collect()
    }
}

/// Bytes that differ wherever they are cut, and have no zeros to be taken for padding.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.u8(1..)).collect()
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0; 8][..bytes.len().next_multiple_of(8) - bytes.len()]].concat()
}
