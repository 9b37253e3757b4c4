//! Traces of code that is in no program's file: the kernel's, and a JIT compiler's. The packets and
//! the code are written by hand.

use std::fs;
use std::path::Path;

use perf_session::{Options, Sample, Session, SideRecord, Worker};
use perfdata_format::{
    Attr, AttrFlags, CpuMode, Event, EventKind, Metadata, Mmap, Record, RecordKind, SampleId,
    SampleType, Writer,
};

const PID: i32 = 0x7fff_fff0;
const PMU: u32 = 8;
const KERNEL: u64 = 0xffff_ffff_8100_0000;
const JIT: u64 = 0x5000_0000;
/// `call +1; int3; jne +1; int3; jmp *%rax`, which branches from its bytes 0, 6 and 9.
const CODE: [u8; 11] = [0xe8, 1, 0, 0, 0, 0xcc, 0x75, 1, 0xcc, 0xff, 0xe0];

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn record(kind: RecordKind, body: &[u64]) -> Vec<u8> {
    words(&[&[u64::from(kind.0) | (8 + 8 * body.len() as u64) << 48], body].concat())
}

/// The trace of one thread that runs [`CODE`] at `start`.
fn write_recording(path: &Path, start: u64, mappings: &[(CpuMode, u64, &[u8])]) {
    let mut attr = Attr::default();
    (attr.kind, attr.flags) = (EventKind(PMU), AttrFlags::SAMPLE_ID_ALL);
    attr.sample_type = SampleType::IP | SampleType::TID;
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("intel_pt//", attr, vec![1]));
    let mut writer = Writer::pipe(Vec::new(), metadata).unwrap();
    let settings = [1, PMU.into(), 0, 1, 0, 0, 0x400, 0x800, 0, 0, 0];
    writer.write_bytes(&record(RecordKind::AUXTRACE_INFO, &settings)).unwrap();
    for &(cpu_mode, addr, filename) in mappings {
        let mut mmap = Mmap::default();
        (mmap.pid, mmap.tid, mmap.cpu_mode) = (PID, PID, cpu_mode);
        (mmap.addr, mmap.len, mmap.filename) = (addr, 0x1000, filename);
        writer.write_event_record(0, &Record::Mmap(mmap), &SampleId::default()).unwrap();
    }
    let mut bytes = writer.finish().unwrap();
    // PSB, PSBEND, TIP.PGE, a taken branch, and TIP.PGD.
    let mut trace =
        [&b"\x02\x82".repeat(8)[..], b"\x02\x23\xd1", &start.to_le_bytes(), b"\x06\x01"].concat();
    trace.resize(32, 0);
    bytes.extend(record(RecordKind::AUXTRACE, &[32, 0, 0, (PID as u64) << 32, u32::MAX.into()]));
    bytes.extend(trace);
    fs::write(path, bytes).unwrap();
}

struct Branches;

impl Worker for Branches {
    type Output = Vec<Option<(u64, u64)>>;

    fn sample(&mut self, sample: &Sample<'_>, output: &mut Self::Output) {
        output.push(sample.fields.ip.zip(sample.fields.addr));
    }

    fn side_record(&mut self, _: &SideRecord<'_>, output: &mut Self::Output) {
        output.push(None);
    }
}

/// Each source and target, or `None` for an error.
fn branches(path: &Path) -> Vec<Option<(u64, u64)>> {
    let mut options = Options::default();
    options.trace = Some("be".parse().unwrap());
    options.side_records = vec![RecordKind::AUXTRACE_ERROR];
    let mut all = Vec::new();
    let commit = |output: &mut Vec<_>| {
        all.append(output);
        Ok(())
    };
    Session::open(path, options).unwrap().run(|| Branches, commit).unwrap();
    all
}

fn path_from(start: u64) -> [Option<(u64, u64)>; 4] {
    [(0, start), (start, start + 6), (start + 6, start + 9), (start + 9, 0)].map(Some)
}

#[test]
fn the_kernels_code_comes_from_the_copy_beside_the_recording() {
    let folder = tempfile::tempdir().unwrap();
    write_recording(
        &folder.path().join("data"),
        KERNEL,
        &[(CpuMode::KERNEL, KERNEL, b"[kernel.kallsyms]_text")],
    );
    assert_eq!(branches(folder.path()), [Some((0, KERNEL)), None]);

    // A core file of x86-64 with one segment.
    let header = [0x0001_0102_464c_457f, 0, 0x0001_003e_0004, 0, 64, 0, 0x0038_0040_0000_0000, 1];
    let size = CODE.len() as u64;
    let segment = [0x0007_0000_0001, 120, KERNEL, 0, size, size, 1];
    fs::create_dir(folder.path().join("kcore_dir")).unwrap();
    fs::write(
        folder.path().join("kcore_dir/kcore"),
        [words(&header), words(&segment), CODE.into()].concat(),
    )
    .unwrap();
    assert_eq!(branches(folder.path()), path_from(KERNEL));
}

#[test]
fn compiled_code_comes_from_the_jitdump() {
    let folder = tempfile::tempdir().unwrap();
    let (recording, dump) =
        (folder.path().join("perf.data"), folder.path().join(format!("jit-{PID}.dump")));
    let dump_name = dump.as_os_str().as_encoded_bytes();
    write_recording(
        &recording,
        JIT,
        &[(CpuMode::USER, 0x1000, dump_name), (CpuMode::USER, JIT, b"//anon")],
    );
    assert_eq!(branches(&recording), [Some((0, JIT)), None]);

    let header = words(&[1 << 32 | 0x4a69_5444, 62 << 32 | 40, (PID as u64) << 32, 0, 0]);
    let size = CODE.len() as u64;
    let load = words(&[(58 + size) << 32, 0, 0, JIT, JIT, size, 1]);
    fs::write(dump, [&header[..], &load, b"f\0", &CODE].concat()).unwrap();
    assert_eq!(branches(&recording), path_from(JIT));
}
