//! `struct perf_event_attr`: what an event counts and what its records hold.

use crate::bytes::{ByteOrder, Cursor, Encoder};
use crate::codes::{kernel_flags, open_codes};

/// The settings of one event, with the field names of perf_event_open(2).
///
/// Start from `Attr::default()`, which is all zeros, and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attr {
    /// The PMU that provides the event; `type` in C.
    pub kind: EventKind,
    /// The size that a parsed attribute stated. Writing ignores it.
    pub size: u32,
    /// Which of the PMU's events this is.
    pub config: u64,
    /// Events between samples, or samples a second under [`AttrFlags::FREQ`].
    pub sample_period: u64,
    /// The fields that each sample holds.
    pub sample_type: SampleType,
    /// The fields that a counter's value comes with.
    pub read_format: ReadFormat,
    /// The one-bit settings.
    pub flags: AttrFlags,
    /// How little skid is asked for, from 0 to 3.
    pub precise_ip: u8,
    /// Samples between wake-ups, or bytes under [`AttrFlags::WATERMARK`].
    pub wakeup_events: u32,
    /// The accesses that a breakpoint catches.
    pub bp_type: u32,
    /// An extension of `config`; a breakpoint's address.
    pub config1: u64,
    /// An extension of `config1`; a breakpoint's length.
    pub config2: u64,
    /// The branches that a branch stack holds.
    pub branch_sample_type: BranchSampleType,
    /// The user-space registers in each sample, one bit for each.
    pub sample_regs_user: u64,
    /// Bytes of user stack in each sample.
    pub sample_stack_user: u32,
    /// The clock of the timestamps, under [`AttrFlags::USE_CLOCKID`].
    pub clockid: i32,
    /// The registers of the interrupted code in each sample, one bit for each.
    pub sample_regs_intr: u64,
    /// Bytes of AUX data between wake-ups.
    pub aux_watermark: u32,
    /// The most frames in a call chain.
    pub sample_max_stack: u16,
    /// Bytes of AUX data in each sample.
    pub aux_sample_size: u32,
    /// How the event pauses and resumes AUX tracing.
    pub aux_action: u32,
    /// Passed to the handler under [`AttrFlags::SIGTRAP`].
    pub sig_data: u64,
    /// An extension of `config2`.
    pub config3: u64,
    /// An extension of `config3`.
    pub config4: u64,
}

open_codes! {
    /// The number of a PMU. Those past the constants are given out by the running kernel.
    EventKind(u32), "PERF_TYPE_" {
        HARDWARE = 0,
        SOFTWARE = 1,
        TRACEPOINT = 2,
        HW_CACHE = 3,
        RAW = 4,
        BREAKPOINT = 5,
    }
}

kernel_flags! {
    /// The fields that a sample holds.
    SampleType, "PERF_SAMPLE_" {
        IP = 0,
        TID = 1,
        TIME = 2,
        ADDR = 3,
        READ = 4,
        CALLCHAIN = 5,
        ID = 6,
        CPU = 7,
        PERIOD = 8,
        STREAM_ID = 9,
        RAW = 10,
        BRANCH_STACK = 11,
        REGS_USER = 12,
        STACK_USER = 13,
        WEIGHT = 14,
        DATA_SRC = 15,
        IDENTIFIER = 16,
        TRANSACTION = 17,
        REGS_INTR = 18,
        PHYS_ADDR = 19,
        AUX = 20,
        CGROUP = 21,
        DATA_PAGE_SIZE = 22,
        CODE_PAGE_SIZE = 23,
        WEIGHT_STRUCT = 24,
    }
}

kernel_flags! {
    /// The fields that come with a counter's value.
    ReadFormat, "PERF_FORMAT_" {
        TOTAL_TIME_ENABLED = 0,
        TOTAL_TIME_RUNNING = 1,
        ID = 2,
        GROUP = 3,
        LOST = 4,
    }
}

kernel_flags! {
    /// The branches that a branch stack holds, and what it says of each.
    BranchSampleType, "PERF_SAMPLE_BRANCH_" {
        USER = 0,
        KERNEL = 1,
        HV = 2,
        ANY = 3,
        ANY_CALL = 4,
        ANY_RETURN = 5,
        IND_CALL = 6,
        ABORT_TX = 7,
        IN_TX = 8,
        NO_TX = 9,
        COND = 10,
        CALL_STACK = 11,
        IND_JUMP = 12,
        CALL = 13,
        NO_FLAGS = 14,
        NO_CYCLES = 15,
        TYPE_SAVE = 16,
        HW_INDEX = 17,
        PRIV_SAVE = 18,
        COUNTERS = 19,
    }
}

kernel_flags! {
    /// The one-bit fields of an [`Attr`]. C spells them in lower case.
    AttrFlags, "perf_event_attr." {
        DISABLED = 0,
        INHERIT = 1,
        PINNED = 2,
        EXCLUSIVE = 3,
        EXCLUDE_USER = 4,
        EXCLUDE_KERNEL = 5,
        EXCLUDE_HV = 6,
        EXCLUDE_IDLE = 7,
        MMAP = 8,
        COMM = 9,
        FREQ = 10,
        INHERIT_STAT = 11,
        ENABLE_ON_EXEC = 12,
        TASK = 13,
        WATERMARK = 14,
        MMAP_DATA = 17,
        SAMPLE_ID_ALL = 18,
        EXCLUDE_HOST = 19,
        EXCLUDE_GUEST = 20,
        EXCLUDE_CALLCHAIN_KERNEL = 21,
        EXCLUDE_CALLCHAIN_USER = 22,
        MMAP2 = 23,
        COMM_EXEC = 24,
        USE_CLOCKID = 25,
        CONTEXT_SWITCH = 26,
        WRITE_BACKWARD = 27,
        NAMESPACES = 28,
        KSYMBOL = 29,
        BPF_EVENT = 30,
        AUX_OUTPUT = 31,
        CGROUP = 32,
        TEXT_POKE = 33,
        BUILD_ID = 34,
        INHERIT_THREAD = 35,
        REMOVE_ON_EXEC = 36,
        SIGTRAP = 37,
        DEFER_CALLCHAIN = 38,
        DEFER_OUTPUT = 39,
    }
}

/// The sizes that the structure has had, `PERF_ATTR_SIZE_VER0` and on.
const SIZES: [usize; 10] = [64, 72, 80, 96, 104, 112, 120, 128, 136, 144];
const NEWEST_SIZE: usize = SIZES[SIZES.len() - 1];
/// Where the two bits of `precise_ip` lie among the flags.
const PRECISE_IP_POSITION: u32 = 15;

impl Attr {
    /// Whether it is `cpu-clock` or `task-clock`, which count nanoseconds and are driven by a timer.
    pub fn is_clock(&self) -> bool {
        self.kind == EventKind::SOFTWARE && self.config <= 1
    }

    /// The structure as perf_event_open(2) takes it on this machine, at the shortest size that
    /// holds the fields in use, which old kernels and old readers accept.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(&mut Encoder::new(&mut bytes, ByteOrder::NATIVE), self.shortest_size());
        bytes
    }

    pub(crate) fn shortest_size(&self) -> usize {
        let mut bytes = Vec::new();
        self.encode(&mut Encoder::new(&mut bytes, ByteOrder::NATIVE), NEWEST_SIZE);
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        SIZES.into_iter().find(|&size| size >= used).unwrap_or(NEWEST_SIZE)
    }

    /// The size that the attribute at the start of `bytes` states. The oldest state none.
    pub(crate) fn stated_size(bytes: &[u8], order: ByteOrder) -> Option<usize> {
        match Cursor::new(bytes.get(4..)?, order).u32()? as usize {
            0 => Some(SIZES[0]),
            size => (size >= SIZES[0]).then_some(size),
        }
    }

    /// Reads an attribute of any age: fields that it lacks are zero, and newer ones are left out.
    pub(crate) fn parse(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        let known =
            bytes.get(..Self::stated_size(bytes, order)?.min(bytes.len()).min(NEWEST_SIZE))?;
        if known.len() < SIZES[0] {
            return None;
        }
        let mut whole = [0; NEWEST_SIZE];
        whole[..known.len()].copy_from_slice(known);

        let mut cursor = Cursor::new(&whole, order);
        let mut attr = Self {
            kind: EventKind(cursor.u32()?),
            size: cursor.u32()?,
            config: cursor.u64()?,
            sample_period: cursor.u64()?,
            sample_type: SampleType::from_bits_retain(cursor.u64()?),
            read_format: ReadFormat::from_bits_retain(cursor.u64()?),
            ..Self::default()
        };
        let word = cursor.u64()?;
        attr.precise_ip = order.bit_field(word, PRECISE_IP_POSITION, 2) as u8;
        attr.flags = AttrFlags::from_bits_retain(mirror(word, order) & !(3 << PRECISE_IP_POSITION));
        attr.wakeup_events = cursor.u32()?;
        attr.bp_type = cursor.u32()?;
        attr.config1 = cursor.u64()?;
        attr.config2 = cursor.u64()?;
        attr.branch_sample_type = BranchSampleType::from_bits_retain(cursor.u64()?);
        attr.sample_regs_user = cursor.u64()?;
        attr.sample_stack_user = cursor.u32()?;
        attr.clockid = cursor.i32()?;
        attr.sample_regs_intr = cursor.u64()?;
        attr.aux_watermark = cursor.u32()?;
        attr.sample_max_stack = cursor.u16()?;
        cursor.u16()?;
        attr.aux_sample_size = cursor.u32()?;
        attr.aux_action = cursor.u32()?;
        attr.sig_data = cursor.u64()?;
        attr.config3 = cursor.u64()?;
        attr.config4 = cursor.u64()?;
        Some(attr)
    }

    pub(crate) fn encode(&self, encoder: &mut Encoder<'_>, size: usize) {
        let (start, order) = (encoder.out.len(), encoder.order);
        encoder.u32(self.kind.0);
        encoder.u32(size as u32);
        encoder.u64(self.config);
        encoder.u64(self.sample_period);
        encoder.u64(self.sample_type.bits());
        encoder.u64(self.read_format.bits());
        let precise_ip =
            u64::from(self.precise_ip & 3) << order.bit_field_shift(PRECISE_IP_POSITION, 2);
        encoder.u64(mirror(self.flags.bits(), order) | precise_ip);
        encoder.u32(self.wakeup_events);
        encoder.u32(self.bp_type);
        encoder.u64(self.config1);
        encoder.u64(self.config2);
        encoder.u64(self.branch_sample_type.bits());
        encoder.u64(self.sample_regs_user);
        encoder.u32(self.sample_stack_user);
        encoder.i32(self.clockid);
        encoder.u64(self.sample_regs_intr);
        encoder.u32(self.aux_watermark);
        encoder.u16(self.sample_max_stack);
        encoder.u16(0);
        encoder.u32(self.aux_sample_size);
        encoder.u32(self.aux_action);
        encoder.u64(self.sig_data);
        encoder.u64(self.config3);
        encoder.u64(self.config4);
        encoder.out.resize(start + size, 0);
    }
}

/// Converts a word of one-bit fields between a file's layout and ours, in either direction.
fn mirror(word: u64, order: ByteOrder) -> u64 {
    match order {
        ByteOrder::Little => word,
        ByteOrder::Big => word.reverse_bits(),
    }
}
