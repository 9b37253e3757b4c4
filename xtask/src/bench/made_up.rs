//! Recordings and perf maps of sizes that would take a real program hours to make.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use perfdata_format::chain_marks::CONTEXT_USER;
use perfdata_format::{
    Attr, AttrFlags, ByteOrder, Comm, CpuMode, Event, EventKind, Metadata, Mmap, Record, Sample,
    SampleId, SampleType, Words, Writer,
};

const CODE_START: u64 = 0x7f00_0000_0000;
const FUNCTION_SIZE: u64 = 0x100;
const PERIOD_NANOS: u64 = 250_000;
const THREADS: u64 = 8;
const SAMPLES_IN_ROUND: u64 = 10_000;

/// A process whose generated functions call one another at random. Its perf map goes on drop.
pub(super) struct JitProcess {
    functions: u64,
    pub(super) map: PathBuf,
}

impl JitProcess {
    /// It has our own number, so that its map is no other process's.
    pub(super) fn new(functions: u64) -> Result<Self> {
        let map = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
        let mut out = BufWriter::new(File::create(&map)?);
        for number in 0..functions {
            let (start, class) = (CODE_START + number * FUNCTION_SIZE, number / 20);
            let name = format!("Lcom/example/service/orders/Handler{class};::process{number}");
            writeln!(out, "{start:x} {FUNCTION_SIZE:x} {name}")?;
        }
        out.flush()?;
        Ok(Self { functions, map })
    }

    /// Writes samples whose stacks have `depth` frames, or that have none.
    pub(super) fn record(&self, path: &Path, samples: u64, depth: usize, seed: u64) -> Result<()> {
        let mut attr = Attr::default();
        (attr.kind, attr.sample_period) = (EventKind::SOFTWARE, PERIOD_NANOS);
        attr.flags = AttrFlags::SAMPLE_ID_ALL;
        attr.sample_type = SampleType::IP | SampleType::TID | SampleType::TIME;
        attr.sample_type.set(SampleType::CALLCHAIN, depth > 0);
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cpu-clock", attr, Vec::new()));
        let mut writer = Writer::file(BufWriter::new(File::create(path)?), metadata)?;

        let pid = std::process::id() as i32;
        let mut code = Mmap::default();
        (code.cpu_mode, code.pid, code.tid, code.filename) = (CpuMode::USER, pid, pid, b"//anon");
        (code.addr, code.len) = (CODE_START, self.functions * FUNCTION_SIZE);
        let name = |tid| Record::Comm(Comm { pid, tid, comm: b"server", is_exec: false });
        for record in (pid..pid + THREADS as i32).map(name).chain([Record::Mmap(code)]) {
            writer.write_event_record(0, &record, &SampleId::default())?;
        }

        let mut random = fastrand::Rng::with_seed(seed);
        let mut address = || CODE_START + random.u64(..self.functions) * FUNCTION_SIZE + 8;
        for number in 0..samples {
            let ip = address();
            let frames = [CONTEXT_USER, ip].into_iter().chain((1..depth).map(|_| address()));
            let chain = Vec::from_iter(frames.map(u64::to_ne_bytes));
            let mut sample = Sample::default();
            (sample.ip, sample.cpu_mode) = (Some(ip), CpuMode::USER);
            (sample.pid, sample.tid) = (Some(pid), Some(pid + (number % THREADS) as i32));
            sample.time = Some((number + 1) * PERIOD_NANOS / THREADS);
            sample.callchain = (depth > 0).then(|| Words::new(&chain, ByteOrder::NATIVE));
            writer.write_record(&Record::Sample(sample))?;
            if (number + 1).is_multiple_of(SAMPLES_IN_ROUND) {
                writer.write_record(&Record::FinishedRound)?;
            }
        }
        Ok(writer.finish()?.flush()?)
    }
}

impl Drop for JitProcess {
    fn drop(&mut self) {
        fs::remove_file(&self.map).ok();
    }
}
