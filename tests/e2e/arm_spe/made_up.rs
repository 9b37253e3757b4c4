//! Recordings of `false_sharing.c`, as `perf record -e arm_spe//` would write them.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;

use goblin::elf::Elf;
use goblin::elf::program_header::{PF_X, PT_LOAD};
use harness::{Scratch, compile};
use perfdata_format::{
    Attr, AttrFlags, Comm, CpuCount, CpuMode, Event, EventKind, FileIdentity, MemoryNode,
    MemoryTopology, Metadata, Mmap, NumaNode, Record, RecordKind, SampleId, SampleType, Switch,
    Writer,
};

pub(super) const PID: i32 = 100;
pub(super) const PMU_TYPE: u64 = 8;
pub(super) const ARM_SPE: u64 = 4;
pub(super) const NEOVERSE_N1: u64 = 0x413f_d0c1;
/// Each of the two nodes has half of them.
const CPUS: usize = 8;
const TIME_ZERO: u64 = 5_000_000_000;

// Each a class and a subclass.
pub(super) const OTHER: (u8, u8) = (0, 0);
pub(super) const LOAD: (u8, u8) = (1, 0);
pub(super) const STORE: (u8, u8) = (1, 1);
pub(super) const CONDITIONAL_BRANCH: (u8, u8) = (2, 1);

pub(super) const RETIRED: u64 = 0x2;
pub(super) const L1_HIT: u64 = RETIRED | 0x14;
pub(super) const L1_MISS: u64 = L1_HIT | 0x8;

/// The generic timer runs at 25 MHz.
pub(super) fn nanoseconds(ticks: u64) -> u64 {
    TIME_ZERO + 40 * ticks
}

/// What a record says. It has no packet for what is `None`.
#[derive(Clone, Copy, Default)]
pub(super) struct Operation {
    pub(super) ip: u64,
    pub(super) kind: (u8, u8),
    pub(super) events: u64,
    pub(super) latency: u16,
    pub(super) target: Option<u64>,
    pub(super) address: Option<u64>,
    pub(super) physical_address: Option<u64>,
    pub(super) previous_target: Option<u64>,
    pub(super) source: Option<u16>,
    pub(super) tid: Option<i32>,
    pub(super) ticks: Option<u64>,
}

impl Operation {
    pub(super) fn encode(&self) -> Vec<u8> {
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
pub(super) fn settings(midrs: &[u64]) -> Vec<u64> {
    let cpus = (0..).zip(midrs).flat_map(|(cpu, &midr)| {
        [0x1010_1010_1010_1010, cpu, 4, midr, PMU_TYPE, 256, 0xffff_0000_ff00_f0aa]
    });
    [2, 4, PMU_TYPE, midrs.len() as u64].into_iter().chain(cpus).collect()
}

pub(super) struct MadeUp {
    writer: Writer<Cursor<Vec<u8>>>,
    program: Vec<u8>,
    /// By CPU, how many bytes of trace it has.
    written: BTreeMap<i32, u64>,
}

impl MadeUp {
    /// With a buffer for each CPU, all of them Neoverse N1.
    pub(super) fn of_cpus() -> Self {
        Self::with_settings(ARM_SPE, &settings(&[NEOVERSE_N1; CPUS]))
    }

    pub(super) fn with_settings(kind: u64, settings: &[u64]) -> Self {
        Self::new(kind, settings, SampleType::TIME | SampleType::CPU)
    }

    /// As by `--per-thread`.
    pub(super) fn of_threads() -> Self {
        Self::new(ARM_SPE, &settings(&[NEOVERSE_N1; CPUS]), SampleType::empty())
    }

    /// The threads `server` ([`PID`]) and `receiver` (the next number) have begun.
    fn new(kind: u64, settings: &[u64], more_fields: SampleType) -> Self {
        let path = compile("cc", "false_sharing.c", "-O1 -g -no-pie -pthread -Wall -Wextra");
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

    pub(super) fn address_of(&self, name: &str) -> u64 {
        let elf = Elf::parse(&self.program).unwrap();
        let mut symbols = elf.syms.iter();
        symbols.find(|symbol| elf.strtab.get_at(symbol.st_name) == Some(name)).unwrap().st_value
    }

    /// A load of `counters` by the first thread that hit in its own cache, for others to be made from.
    pub(super) fn usual_load(&self) -> Operation {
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

    pub(super) fn switch(&mut self, cpu: u32, ticks: u64, from: i32, to: i32) {
        for (is_out, tid, other) in [(true, from, to), (false, to, from)] {
            let mut id = SampleId::default();
            (id.pid, id.tid, id.id) = (Some(PID), Some(tid), Some(1));
            (id.cpu, id.time) = (Some(cpu), Some(nanoseconds(ticks)));
            let switch = Switch { is_out, is_preempted: false, other: Some((PID, other)) };
            self.writer.write_event_record(0, &Record::Switch(switch), &id).unwrap();
        }
    }

    pub(super) fn add(&mut self, cpu: i32, operations: impl IntoIterator<Item = Operation>) {
        let bytes: Vec<_> = operations.into_iter().flat_map(|it| it.encode()).collect();
        self.add_buffer(cpu, PID, &bytes);
    }

    /// `cpu` is -1 for the buffer of a thread.
    pub(super) fn add_buffer(&mut self, cpu: i32, tid: i32, bytes: &[u8]) {
        let ring = if cpu < 0 { tid - PID } else { cpu };
        let written = self.written.entry(ring).or_default();
        let offset = std::mem::replace(written, *written + bytes.len() as u64);
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(8), 0);
        let ids = [ring as u64 | (tid as u64) << 32, u64::from(cpu as u32)];
        self.write_words(RecordKind::AUXTRACE, &[padded.len() as u64, offset, 0, ids[0], ids[1]]);
        self.writer.write_bytes(&padded).unwrap();
    }

    pub(super) fn save(self) -> Scratch {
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
    features.cpu_count = Some(CpuCount { available: CPUS as u32, online: CPUS as u32 });
    let node = |number, cpus: &str| NumaNode { number, cpus: cpus.into(), ..NumaNode::default() };
    features.numa_nodes = Some(vec![node(0, "0-3"), node(1, "4-7")]);
    let memory = |number| MemoryNode { number, block_count: 2, blocks: vec![1 << number] };
    features.memory_topology =
        Some(MemoryTopology { block_size: 1 << 27, nodes: vec![memory(0), memory(1)] });
    metadata
}
