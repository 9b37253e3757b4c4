//! The numbers of the header features.

use crate::codes::open_codes;

open_codes! {
    /// A feature's bit in the file header.
    FeatureId(u8), "HEADER_" {
        TRACING_DATA = 1,
        BUILD_ID = 2,
        HOSTNAME = 3,
        OSRELEASE = 4,
        VERSION = 5,
        ARCH = 6,
        NRCPUS = 7,
        CPUDESC = 8,
        CPUID = 9,
        TOTAL_MEM = 10,
        CMDLINE = 11,
        EVENT_DESC = 12,
        CPU_TOPOLOGY = 13,
        NUMA_TOPOLOGY = 14,
        BRANCH_STACK = 15,
        PMU_MAPPINGS = 16,
        GROUP_DESC = 17,
        AUXTRACE = 18,
        STAT = 19,
        CACHE = 20,
        SAMPLE_TIME = 21,
        MEM_TOPOLOGY = 22,
        CLOCKID = 23,
        DIR_FORMAT = 24,
        BPF_PROG_INFO = 25,
        BPF_BTF = 26,
        COMPRESSED = 27,
        CPU_PMU_CAPS = 28,
        CLOCK_DATA = 29,
        HYBRID_TOPOLOGY = 30,
        PMU_CAPS = 31,
        CPU_DOMAIN_INFO = 32,
        E_MACHINE = 33,
        CLN_SIZE = 34,
    }
}
