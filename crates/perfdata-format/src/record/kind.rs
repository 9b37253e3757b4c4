//! The codes in a record's header.

use crate::codes::open_codes;

open_codes! {
    /// The type of a record.
    RecordKind(u32), "PERF_RECORD_" {
        MMAP = 1,
        LOST = 2,
        COMM = 3,
        EXIT = 4,
        THROTTLE = 5,
        UNTHROTTLE = 6,
        FORK = 7,
        READ = 8,
        SAMPLE = 9,
        MMAP2 = 10,
        AUX = 11,
        ITRACE_START = 12,
        LOST_SAMPLES = 13,
        SWITCH = 14,
        SWITCH_CPU_WIDE = 15,
        NAMESPACES = 16,
        KSYMBOL = 17,
        BPF_EVENT = 18,
        CGROUP = 19,
        TEXT_POKE = 20,
        AUX_OUTPUT_HW_ID = 21,
        CALLCHAIN_DEFERRED = 22,
        HEADER_ATTR = 64,
        HEADER_EVENT_TYPE = 65,
        HEADER_TRACING_DATA = 66,
        HEADER_BUILD_ID = 67,
        FINISHED_ROUND = 68,
        ID_INDEX = 69,
        AUXTRACE_INFO = 70,
        AUXTRACE = 71,
        AUXTRACE_ERROR = 72,
        THREAD_MAP = 73,
        CPU_MAP = 74,
        STAT_CONFIG = 75,
        STAT = 76,
        STAT_ROUND = 77,
        EVENT_UPDATE = 78,
        TIME_CONV = 79,
        HEADER_FEATURE = 80,
        COMPRESSED = 81,
        FINISHED_INIT = 82,
        COMPRESSED2 = 83,
        BPF_METADATA = 84,
        SCHEDSTAT_CPU = 85,
        SCHEDSTAT_DOMAIN = 86,
    }
}

impl RecordKind {
    /// Whether the kernel defines this type. The rest are the recorder's own, and have no time.
    #[inline]
    pub fn is_from_kernel(self) -> bool {
        self < Self::HEADER_ATTR
    }
}

open_codes! {
    /// The privilege level that a record is about.
    CpuMode(u8), "PERF_RECORD_MISC_" {
        CPUMODE_UNKNOWN = 0,
        KERNEL = 1,
        USER = 2,
        HYPERVISOR = 3,
        GUEST_KERNEL = 4,
        GUEST_USER = 5,
    }
}

impl CpuMode {
    #[inline]
    pub(crate) fn from_misc(misc: u16) -> Self {
        Self((misc & 7) as u8)
    }

    pub(crate) fn misc(self) -> u16 {
        u16::from(self.0 & 7)
    }
}

/// Bits of the header's `misc` field whose meaning depends on the record's type.
pub(crate) const MISC_BIT_13: u16 = 1 << 13;
pub(crate) const MISC_BIT_14: u16 = 1 << 14;

/// `bit` if `set`, and otherwise none.
pub(crate) fn misc_if(set: bool, bit: u16) -> u16 {
    if set { bit } else { 0 }
}

/// The kind of `EVENT_UPDATE` record that renames an event.
pub(crate) const UPDATE_NAME: u64 = 2;
