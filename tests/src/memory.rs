//! Recordings of memory accesses by `false_sharing.c`, as each maker's processor would describe them.

use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;

use goblin::elf::Elf;
use goblin::elf::program_header::{PF_X, PT_LOAD};
use perfdata_format::{
    Attr, ByteOrder, Comm, CpuMode, Event, EventKind, FileIdentity, Metadata, Mmap, Record, Sample,
    SampleType, Weight, Words, Writer,
};

use crate::Scratch;
pub use crate::false_sharing::BLOCK_SIZE;
use crate::false_sharing::{address_of, describe_machine, program};

/// The recorded process.
pub const PID: i32 = 100;
/// The flags of a mapping that processes share.
pub const MAP_SHARED: u32 = 1;
/// Those of a process's own.
pub const MAP_PRIVATE: u32 = 2;
const USER_CONTEXT: u64 = -512_i64 as u64;

// The parts of `union perf_mem_data_src`.
const LOAD: u64 = 0x2;
const STORE: u64 = 0x4;
const NO_LEVEL: u64 = 0x1 << 5;
const L1_HIT: u64 = 0xa << 5;
const L2_HIT: u64 = 0x22 << 5;
const L3_HIT: u64 = 0x42 << 5;
const REMOTE_CACHE_HIT: u64 = 0x402 << 5;
const FAR_CACHE_HIT: u64 = 0x802 << 5;
const HITM: u64 = 0x10 << 19;
const IN_L1: u64 = 1 << 33;
const IN_L2: u64 = 2 << 33;
const IN_L3: u64 = 3 << 33;
const IN_ANY_CACHE: u64 = 0xb << 33;
const REMOTE: u64 = 1 << 37;
const PEER: u64 = 2 << 38;
const ONE_HOP: u64 = 2 << 43;

/// The data sources that a processor gives.
pub struct Maker {
    arch: &'static str,
    event: &'static str,
    /// A load that hit in the first cache.
    pub cached_load: u64,
    /// A load of a line that another core of the same node has written.
    pub near_load: u64,
    /// The same, with that core in the other node.
    pub far_load: u64,
    /// A store.
    pub store: u64,
}

/// As PEBS has them.
pub const INTEL: Maker = Maker {
    arch: "x86_64",
    event: "cpu/mem-loads,ldlat=30/P",
    cached_load: LOAD | L1_HIT | IN_L1,
    near_load: LOAD | L3_HIT | IN_L3 | HITM,
    far_load: LOAD | REMOTE_CACHE_HIT | IN_L3 | REMOTE | HITM,
    store: STORE | L1_HIT,
};

/// As IBS has them.
pub const AMD: Maker = Maker {
    arch: "x86_64",
    event: "ibs_op//",
    cached_load: LOAD | L1_HIT | IN_L1,
    near_load: LOAD | L3_HIT | IN_ANY_CACHE | HITM,
    far_load: LOAD | FAR_CACHE_HIT | IN_ANY_CACHE | REMOTE | ONE_HOP | HITM,
    store: STORE | L1_HIT | IN_L1,
};

/// As samples that were decoded from SPE have them.
pub const ARM: Maker = Maker {
    arch: "aarch64",
    event: "memory",
    cached_load: LOAD | L1_HIT | IN_L1,
    near_load: LOAD | L2_HIT | IN_L2 | PEER,
    far_load: LOAD | REMOTE_CACHE_HIT | IN_ANY_CACHE | REMOTE | PEER,
    store: STORE | NO_LEVEL,
};

/// What a sample says.
#[derive(Clone, Copy)]
pub struct Access {
    /// One of the data sources of a [`Maker`].
    pub source: u64,
    /// The data's virtual address.
    pub address: u64,
    /// The data's physical address.
    pub physical_address: u64,
    /// The instruction's address.
    pub ip: u64,
    /// The return address, for a recording with stacks.
    pub caller: u64,
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// Each of the two nodes has four.
    pub cpu: u32,
    /// In cycles.
    pub latency: u64,
}

/// A recording that is being written. It needs a C compiler.
pub struct MemoryRecording {
    writer: Writer<Cursor<Vec<u8>>>,
    program: Vec<u8>,
    path: Vec<u8>,
}

impl MemoryRecording {
    /// Its process [`PID`] has begun.
    pub fn new(maker: &Maker, more_fields: SampleType) -> Self {
        let mut attr = Attr::default();
        (attr.kind, attr.sample_period) = (EventKind::RAW, 1);
        attr.sample_type = SampleType::IP | SampleType::TID | SampleType::CPU | more_fields;
        attr.sample_type |= SampleType::ADDR | SampleType::PHYS_ADDR;
        attr.sample_type |= SampleType::DATA_SRC | SampleType::WEIGHT_STRUCT;
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new(maker.event, attr, vec![1]));
        let features = &mut metadata.features;
        features.arch = Some(maker.arch.into());
        describe_machine(features);

        let path = program();
        let mut recording = Self {
            writer: Writer::file(Cursor::new(Vec::new()), metadata).unwrap(),
            program: std::fs::read(&path).unwrap(),
            path: path.as_os_str().as_bytes().to_vec(),
        };
        recording.start(PID, PID, "server");
        recording
    }

    /// The address of one of the program's symbols.
    pub fn address_of(&self, name: &str) -> u64 {
        address_of(&self.program, name)
    }

    /// A load by the first thread that hit in its own cache, for others to be made from.
    pub fn usual_access(&self) -> Access {
        Access {
            source: INTEL.cached_load,
            address: self.address_of("counters"),
            physical_address: 0x1000,
            ip: self.address_of("count_sent"),
            caller: self.address_of("main") + 8,
            pid: PID,
            tid: PID,
            cpu: 0,
            latency: 5,
        }
    }

    /// Names a thread. The first of a process maps the program.
    pub fn start(&mut self, pid: i32, tid: i32, name: &str) {
        let comm = Comm { pid, tid, comm: name.as_bytes(), is_exec: false };
        self.writer.write_record(&Record::Comm(comm)).unwrap();
        let segments = Elf::parse(&self.program).unwrap().program_headers;
        for segment in segments.iter().filter(|segment| pid == tid && segment.p_type == PT_LOAD) {
            let mut mmap = mapping(pid, segment.p_vaddr, MAP_PRIVATE, 1);
            (mmap.len, mmap.pgoff, mmap.filename) = (segment.p_memsz, segment.p_offset, &self.path);
            if segment.p_flags & PF_X != 0 {
                (mmap.is_data, mmap.prot) = (false, 5);
            }
            self.writer.write_record(&Record::Mmap(mmap)).unwrap();
        }
    }

    /// Maps a page that has no file. A shared one has an inode all the same.
    pub fn map_page(&mut self, pid: i32, address: u64, flags: u32, inode: u64) {
        let mut mmap = mapping(pid, address, flags, inode);
        mmap.filename = if flags == MAP_SHARED { b"/dev/zero (deleted)" } else { b"//anon" };
        self.writer.write_record(&Record::Mmap(mmap)).unwrap();
    }

    /// Adds `count` samples that are alike.
    pub fn add(&mut self, count: usize, access: Access) {
        let chain = [USER_CONTEXT, access.ip, access.caller].map(u64::to_ne_bytes);
        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.cpu) =
            (Some(access.pid), Some(access.tid), Some(access.cpu));
        (sample.ip, sample.cpu_mode) = (Some(access.ip), CpuMode::USER);
        (sample.addr, sample.phys_addr) = (Some(access.address), Some(access.physical_address));
        sample.data_src = Some(access.source);
        // The instruction's own latency shares the word, and must not be taken for the load's.
        sample.weight = Some(Weight { value: access.latency, var2: 7, var3: 0 });
        sample.callchain = Some(Words::new(&chain, ByteOrder::NATIVE));
        let sample = Record::Sample(sample);
        for _ in 0..count {
            self.writer.write_record(&sample).unwrap();
        }
    }

    /// Gives a folder that has the recording as `perf.data`.
    pub fn save(self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("perf.data", self.writer.finish().unwrap().into_inner());
        scratch
    }
}

/// Two threads on different nodes share `counters` falsely, and `step` harmlessly. Also gives the
/// address of `counters`.
pub fn false_sharing(maker: &Maker, more_fields: SampleType) -> (Scratch, u64) {
    let mut recording = MemoryRecording::new(maker, more_fields);
    recording.start(PID, PID + 1, "receiver");
    let (counters, step) = (recording.address_of("counters"), recording.address_of("step"));
    let sender =
        Access { address: counters + 8, physical_address: 0x1008, ..recording.usual_access() };
    let receiver = Access {
        ip: recording.address_of("count_received"),
        caller: recording.address_of("receiver") + 8,
        tid: PID + 1,
        cpu: 4,
        ..recording.usual_access()
    };
    recording.add(30, Access { source: maker.far_load, latency: 300, ..receiver });
    recording.add(10, Access { source: maker.near_load, latency: 80, cpu: 1, ..receiver });
    recording.add(25, Access { source: maker.store, ..receiver });
    recording.add(10, Access { source: maker.far_load, latency: 200, ..sender });
    recording.add(15, Access { source: maker.near_load, latency: 60, ..sender });
    recording.add(15, Access { source: maker.near_load, latency: 100, ..sender });
    recording.add(75, Access { source: maker.store, ..sender });
    for thread in [sender, receiver] {
        recording.add(200, Access { source: maker.cached_load, address: step, ..thread });
    }
    (recording.save(), counters)
}

fn mapping<'a>(pid: i32, address: u64, flags: u32, inode: u64) -> Mmap<'a> {
    let mut mmap = Mmap::default();
    (mmap.pid, mmap.tid, mmap.cpu_mode) = (pid, pid, CpuMode::USER);
    (mmap.addr, mmap.len) = (address, 0x1000);
    (mmap.is_data, mmap.prot, mmap.flags) = (true, 3, flags);
    mmap.identity = Some(FileIdentity::Inode { major: 0, minor: 0, inode, generation: 0 });
    mmap
}
