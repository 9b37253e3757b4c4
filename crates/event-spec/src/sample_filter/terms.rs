//! The terms of a sample filter. The bits are those of the kernel's `perf_event.h`.

use perfdata_format::SampleType;

/// Something that is known about a sample when it is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SampleField {
    /// The instruction pointer.
    Ip,
    /// The event's ID.
    Id,
    /// The process.
    Pid,
    /// The thread.
    Tid,
    /// The CPU.
    Cpu,
    /// The timestamp.
    Time,
    /// The data address.
    Addr,
    /// The period.
    Period,
    /// Why a transaction aborted.
    Transaction,
    /// The operation's cost: the whole word, or the first part where it has three.
    Weight,
    /// The word that holds the three parts of the cost.
    WeightParts,
    /// The physical data address.
    PhysAddr,
    /// The size of the code's page.
    CodePageSize,
    /// The size of the data's page.
    DataPageSize,
    /// Where in the memory hierarchy the data was.
    DataSource,
    /// The control group's ID.
    Cgroup,
    /// The thread's real user.
    Uid,
    /// The thread's real group.
    Gid,
}

impl SampleField {
    /// The flags, any one of which puts this field in samples. None is needed for a user or group.
    pub fn sample_types(self) -> SampleType {
        match self {
            Self::Ip => SampleType::IP,
            Self::Id => SampleType::ID | SampleType::IDENTIFIER,
            Self::Pid | Self::Tid => SampleType::TID,
            Self::Cpu => SampleType::CPU,
            Self::Time => SampleType::TIME,
            Self::Addr => SampleType::ADDR,
            Self::Period => SampleType::PERIOD,
            Self::Transaction => SampleType::TRANSACTION,
            Self::Weight => SampleType::WEIGHT | SampleType::WEIGHT_STRUCT,
            Self::WeightParts => SampleType::WEIGHT_STRUCT,
            Self::PhysAddr => SampleType::PHYS_ADDR,
            Self::CodePageSize => SampleType::CODE_PAGE_SIZE,
            Self::DataPageSize => SampleType::DATA_PAGE_SIZE,
            Self::DataSource => SampleType::DATA_SRC,
            Self::Cgroup => SampleType::CGROUP,
            Self::Uid | Self::Gid => SampleType::empty(),
        }
    }
}

type NamedValues = &'static [(&'static str, u64)];

pub(super) struct Term {
    pub(super) name: &'static str,
    pub(super) field: SampleField,
    pub(super) shift: u8,
    pub(super) bits: u8,
    pub(super) values: NamedValues,
    /// Whether the values are sets of bits, of which a sample can have several.
    pub(super) is_flags: bool,
}

/// The kernel ran out of room in `mem_snoop`, and put these two flags elsewhere.
const LATER_SNOOPS: [&str; 2] = ["fwd", "peer"];
const LATER_SNOOP_SHIFT: u8 = 38;

impl Term {
    /// The shift and the number that a value's name stands for.
    pub(super) fn named(&self, written: &str) -> Option<(u8, u64)> {
        let (name, value) =
            self.values.iter().find(|(name, _)| name.eq_ignore_ascii_case(written))?;
        Some((if LATER_SNOOPS.contains(name) { LATER_SNOOP_SHIFT } else { self.shift }, *value))
    }
}

const fn whole(name: &'static str, field: SampleField) -> Term {
    Term { name, field, shift: 0, bits: 64, values: &[], is_flags: false }
}

const fn weight(name: &'static str, shift: u8, bits: u8) -> Term {
    Term { shift, bits, ..whole(name, SampleField::WeightParts) }
}

const fn memory(name: &'static str, shift: u8, bits: u8, values: NamedValues) -> Term {
    Term { shift, bits, values, ..whole(name, SampleField::DataSource) }
}

const fn memory_flags(name: &'static str, shift: u8, bits: u8, values: NamedValues) -> Term {
    Term { is_flags: true, ..memory(name, shift, bits, values) }
}

#[rustfmt::skip]
pub(super) const TERMS: &[Term] = &[
    whole("ip", SampleField::Ip),
    whole("id", SampleField::Id),
    whole("tid", SampleField::Tid),
    whole("pid", SampleField::Pid),
    whole("cpu", SampleField::Cpu),
    whole("time", SampleField::Time),
    whole("addr", SampleField::Addr),
    whole("period", SampleField::Period),
    whole("txn", SampleField::Transaction),
    whole("weight", SampleField::Weight),
    whole("phys_addr", SampleField::PhysAddr),
    whole("code_pgsz", SampleField::CodePageSize),
    whole("data_pgsz", SampleField::DataPageSize),
    weight("weight1", 0, 32),
    weight("weight2", 32, 16),
    weight("weight3", 48, 16),
    weight("ins_lat", 32, 16),
    weight("retire_lat", 48, 16),
    weight("p_stage_cyc", 48, 16),
    memory_flags("mem_op", 0, 5, &[
        ("na", 1), ("load", 2), ("store", 4), ("pfetch", 8), ("exec", 16),
    ]),
    memory("mem_lvl", 33, 4, &[
        ("l1", 1), ("l2", 2), ("l3", 3), ("l4", 4), ("cxl", 9), ("io", 10), ("any_cache", 11),
        ("lfb", 12), ("ram", 13), ("pmem", 14), ("na", 15),
    ]),
    memory_flags("mem_snoop", 19, 5, &[
        ("na", 1), ("none", 2), ("hit", 4), ("miss", 8), ("hitm", 16), ("fwd", 1), ("peer", 2),
    ]),
    memory("mem_remote", 37, 1, &[("remote", 1)]),
    memory_flags("mem_lock", 24, 2, &[("na", 1), ("locked", 2)]),
    memory_flags("mem_dtlb", 26, 7, &[
        ("na", 1), ("any_hit", 2), ("any_miss", 4), ("l1_hit", 8 | 2), ("l1_miss", 8 | 4),
        ("l2_hit", 16 | 2), ("l2_miss", 16 | 4), ("walk", 32), ("fault", 64),
    ]),
    memory_flags("mem_blk", 40, 3, &[("na", 1), ("by_data", 2), ("by_addr", 4)]),
    memory("mem_hops", 43, 3, &[("hops0", 1), ("hops1", 2), ("hops2", 3), ("hops3", 4)]),
    whole("uid", SampleField::Uid),
    whole("gid", SampleField::Gid),
    whole("cgroup", SampleField::Cgroup),
];
