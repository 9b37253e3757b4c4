//! Recordings of `false_sharing.c`, as `perf record -e arm_spe//` would write them.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;

use goblin::elf::Elf;
use goblin::elf::program_header::{PF_X, PT_LOAD};
use perfdata_format::{
    Attr, AttrFlags, Comm, CpuMode, Event, EventKind, FileIdentity, Metadata, Mmap, Record,
    RecordKind, SampleId, SampleType, Switch, Writer,
};

use crate::Scratch;
use crate::false_sharing::{CPUS, address_of, describe_machine, program};

/// The recorded process.
pub const PID: i32 = 100;
/// The number of the trace's PMU.
pub const PMU_TYPE: u64 = 8;
/// The kind of trace, in `AUXTRACE_INFO`.
pub const ARM_SPE: u64 = 4;
/// That core's MIDR.
pub const NEOVERSE_N1: u64 = 0x413f_d0c1;
const TIME_ZERO: u64 = 5_000_000_000;

/// The kind of an operation that neither branches nor touches memory.
pub const OTHER: (u8, u8) = (0, 0);
/// The kind of a load.
pub const LOAD: (u8, u8) = (1, 0);
/// The kind of a store.
pub const STORE: (u8, u8) = (1, 1);
/// The kind of a direct branch with a condition.
pub const CONDITIONAL_BRANCH: (u8, u8) = (2, 1);

/// The events of an operation that did nothing but complete.
pub const RETIRED: u64 = 0x2;
/// Those of an access that hit in the first cache.
pub const L1_HIT: u64 = RETIRED | 0x14;
/// Those of one that missed it.
pub const L1_MISS: u64 = L1_HIT | 0x8;

/// The generic timer runs at 25 MHz.
pub fn nanoseconds(ticks: u64) -> u64 {
    TIME_ZERO + 40 * ticks
}

/// What a record says. It has no packet for what is `None`.
#[derive(Clone, Copy, Default)]
pub struct Operation {
    /// The instruction's address.
    pub ip: u64,
    /// A class and a subclass, such as [`LOAD`].
    pub kind: (u8, u8),
    /// A bit for each thing that happened to it.
    pub events: u64,
    /// The cycles that it took in all.
    pub latency: u16,
    /// Where a branch leads.
    pub target: Option<u64>,
    /// The data's virtual address.
    pub address: Option<u64>,
    /// The data's physical address.
    pub physical_address: Option<u64>,
    /// Where the last taken branch led.
    pub previous_target: Option<u64>,
    /// Where a load's data came from, in the core's own numbers.
    pub source: Option<u16>,
    /// The thread, from the context register.
    pub tid: Option<i32>,
    /// The time, by the generic timer.
    pub ticks: Option<u64>,
}

impl Operation {
    /// The record's packets.
    pub fn encode(&self) -> Vec<u8> {
        // Non-secure, and at EL1 if it is the kernel's.
        let code = |address: u64| address << 8 >> 8 | 1 << 63 | address >> 63 << 61;
        let packets = [
            (0xb0, Some(code(self.ip))),
            (0x64, self.tid.map(|tid| tid as u64)),
            (0x48 | self.kind.0, Some(self.kind.1.into())),
            (if self.events >> 16 == 0 { 0x52 } else { 0x62 }, Some(self.events)),
            (0x99, Some(2)),
            (0x98, Some(self.latency.into())),
            (0xb1, self.target.map(code)),
            (0xb2, self.address),
            (0xb3, self.physical_address.map(|address| address | 1 << 63)),
            (0xb4, self.previous_target.map(code)),
            (0x53, self.source.map(u64::from)),
            (0x71, self.ticks),
        ];
        let mut bytes = Vec::new();
        for (header, payload) in packets {
            if let Some(payload) = payload {
                bytes.push(header);
                bytes.extend(&payload.to_le_bytes()[..1 << (header >> 4 & 3)]);
            }
        }
        bytes.extend(self.ticks.is_none().then_some(0x01));
        bytes
    }
}

/// The later layout of `AUXTRACE_INFO`, for CPUs of these kinds.
pub fn settings(midrs: &[u64]) -> Vec<u64> {
    let cpus = (0..).zip(midrs).flat_map(|(cpu, &midr)| {
        [0x1010_1010_1010_1010, cpu, 4, midr, PMU_TYPE, 256, 0xffff_0000_ff00_f0aa]
    });
    [2, 4, PMU_TYPE, midrs.len() as u64].into_iter().chain(cpus).collect()
}

/// A recording that is being written. It needs a C compiler.
pub struct SpeRecording {
    writer: Writer<Cursor<Vec<u8>>>,
    program: Vec<u8>,
    /// By CPU, how many bytes of trace it has.
    written: BTreeMap<i32, u64>,
}

impl SpeRecording {
    /// With a buffer for each CPU, all of them Neoverse N1.
    pub fn of_cpus() -> Self {
        Self::with_settings(ARM_SPE, &settings(&[NEOVERSE_N1; CPUS]))
    }

    /// With these words in `AUXTRACE_INFO`, for a trace of any kind.
    pub fn with_settings(kind: u64, settings: &[u64]) -> Self {
        Self::new(kind, settings, SampleType::TIME | SampleType::CPU)
    }

    /// As by `--per-thread`.
    pub fn of_threads() -> Self {
        Self::new(ARM_SPE, &settings(&[NEOVERSE_N1; CPUS]), SampleType::empty())
    }

    /// The threads `server` ([`PID`]) and `receiver` (the next number) have begun.
    fn new(kind: u64, settings: &[u64], more_fields: SampleType) -> Self {
        let path = program();
        let mut recording = Self {
            writer: Writer::file(Cursor::new(Vec::new()), metadata(more_fields)).unwrap(),
            program: std::fs::read(&path).unwrap(),
            written: BTreeMap::new(),
        };
        recording.write_words(RecordKind::TIME_CONV, &[2, 160, TIME_ZERO, 0, 0, 1]);
        recording.write_words(RecordKind::AUXTRACE_INFO, &[&[kind], settings].concat());
        for (tid, comm) in [(PID, &b"server"[..]), (PID + 1, b"receiver")] {
            let comm = Comm { pid: PID, tid, comm, is_exec: false };
            recording.writer.write_record(&Record::Comm(comm)).unwrap();
        }
        let segments = Elf::parse(&recording.program).unwrap().program_headers;
        for segment in segments.iter().filter(|segment| segment.p_type == PT_LOAD) {
            let mut mmap = Mmap::default();
            (mmap.pid, mmap.tid, mmap.cpu_mode) = (PID, PID, CpuMode::USER);
            (mmap.addr, mmap.len, mmap.pgoff) =
                (segment.p_vaddr, segment.p_memsz, segment.p_offset);
            mmap.is_data = segment.p_flags & PF_X == 0;
            (mmap.prot, mmap.flags) = (if mmap.is_data { 3 } else { 5 }, 2);
            mmap.identity =
                Some(FileIdentity::Inode { major: 0, minor: 0, inode: 1, generation: 0 });
            mmap.filename = path.as_os_str().as_bytes();
            recording.writer.write_record(&Record::Mmap(mmap)).unwrap();
        }
        recording
    }

    /// The address of one of the program's symbols.
    pub fn address_of(&self, name: &str) -> u64 {
        address_of(&self.program, name)
    }

    /// A load of `counters` by the first thread that hit in its own cache, for others to be made from.
    pub fn usual_load(&self) -> Operation {
        Operation {
            ip: self.address_of("count_sent"),
            kind: LOAD,
            events: L1_HIT,
            latency: 5,
            address: Some(self.address_of("counters")),
            physical_address: Some(0x1000),
            source: Some(0),
            tid: Some(PID),
            ticks: Some(1),
            ..Operation::default()
        }
    }

    /// A CPU goes from one thread to another.
    pub fn switch(&mut self, cpu: u32, ticks: u64, from: i32, to: i32) {
        for (is_out, tid, other) in [(true, from, to), (false, to, from)] {
            let mut id = SampleId::default();
            (id.pid, id.tid, id.id) = (Some(PID), Some(tid), Some(1));
            (id.cpu, id.time) = (Some(cpu), Some(nanoseconds(ticks)));
            let switch = Switch { is_out, is_preempted: false, other: Some((PID, other)) };
            self.writer.write_event_record(0, &Record::Switch(switch), &id).unwrap();
        }
    }

    /// Adds a buffer with these records to a CPU's trace.
    pub fn add(&mut self, cpu: i32, operations: impl IntoIterator<Item = Operation>) {
        let bytes: Vec<_> = operations.into_iter().flat_map(|it| it.encode()).collect();
        self.add_buffer(cpu, PID, &bytes);
    }

    /// `cpu` is -1 for the buffer of a thread.
    pub fn add_buffer(&mut self, cpu: i32, tid: i32, bytes: &[u8]) {
        let ring = if cpu < 0 { tid - PID } else { cpu };
        let written = self.written.entry(ring).or_default();
        let offset = std::mem::replace(written, *written + bytes.len() as u64);
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(8), 0);
        let ids = [ring as u64 | (tid as u64) << 32, u64::from(cpu as u32)];
        self.write_words(RecordKind::AUXTRACE, &[padded.len() as u64, offset, 0, ids[0], ids[1]]);
        self.writer.write_bytes(&padded).unwrap();
    }

    /// Gives a folder that has the recording as `perf.data`.
    pub fn save(self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("perf.data", self.writer.finish().unwrap().into_inner());
        scratch
    }

    fn write_words(&mut self, kind: RecordKind, words: &[u64]) {
        let header = u64::from(kind.0) | (8 + 8 * words.len() as u64) << 48;
        let bytes: Vec<_> = [header].iter().chain(words).flat_map(|it| it.to_le_bytes()).collect();
        self.writer.write_bytes(&bytes).unwrap();
    }
}

/// Operations of every kind, by both threads on two CPUs, `count` on each.
pub fn mixture(count: u64) -> Scratch {
    let mut recording = SpeRecording::of_cpus();
    let mut random = fastrand::Rng::with_seed(23);
    let (usual, main) = (recording.usual_load(), recording.address_of("main"));
    for cpu in 0..2 {
        let operations = (0..count).map(|index| {
            let common = Operation {
                ip: usual.ip + random.u64(..8),
                latency: random.u16(1..900),
                tid: Some(PID + random.i32(0..2)),
                ticks: Some(1 + 2 * index + cpu),
                ..Operation::default()
            };
            match random.u8(..4) {
                0 => Operation { kind: OTHER, events: RETIRED, ..common },
                1 => Operation {
                    kind: (2, random.choice([0, 1, 2, 24, 25, 26]).unwrap()),
                    events: RETIRED | random.u64(..) & 0xc0,
                    target: Some(main),
                    previous_target: random.bool().then_some(main + 4),
                    ..common
                },
                _ => Operation {
                    kind: if random.bool() { LOAD } else { STORE },
                    events: RETIRED | random.u64(..) & 0x73c,
                    // The top byte is a tag, and no part of the address.
                    address: usual.address.map(|start| (start + random.u64(..16)) | 0x2a << 56),
                    physical_address: Some(random.u64(..1 << 28)),
                    source: Some(random.u16(..16)),
                    ..common
                },
            }
        });
        recording.add(cpu as i32, operations);
    }
    recording.save()
}

fn metadata(more_fields: SampleType) -> Metadata {
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.sample_period) = (EventKind(PMU_TYPE as u32), 1, 4096);
    attr.sample_type = SampleType::IDENTIFIER | SampleType::IP | SampleType::TID | more_fields;
    attr.sample_type |=
        SampleType::ADDR | SampleType::PHYS_ADDR | SampleType::DATA_SRC | SampleType::WEIGHT;
    attr.flags = AttrFlags::SAMPLE_ID_ALL;
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("arm_spe//", attr, vec![1]));
    let features = &mut metadata.features;
    features.arch = Some("aarch64".into());
    features.cpu_id = Some(format!("{NEOVERSE_N1:#018x}"));
    describe_machine(features);
    metadata
}
