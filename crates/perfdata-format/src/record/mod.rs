//! Records: as bytes ([`RawRecord`]) and with their fields read ([`Record`]).

mod bpf_metadata;
mod branch;
mod code;
mod counters;
mod data_source;
mod framer;
mod kind;
mod layout;
mod mmap;
mod raw;
mod registers;
mod sample;
mod sample_id;
mod stat;
mod stream;
mod task;

pub use bpf_metadata::BpfMetadata;
pub use branch::{Branch, BranchStack};
pub use code::{BpfEvent, Ksymbol};
pub use counters::{Counter, Counters, ThreadCounters};
pub use data_source::DataSource;
pub use framer::Framer;
pub(crate) use kind::UPDATE_NAME;
pub use kind::{CpuMode, RecordKind};
pub(crate) use layout::EventTable;
pub(crate) use mmap::BUILD_ID_SPACE;
pub use mmap::{FileIdentity, Mmap};
pub use raw::RawRecord;
pub(crate) use raw::{HEADER_SIZE, Header};
pub use registers::Registers;
pub use sample::{DeferredCallchain, Sample, Weight};
pub use sample_id::SampleId;
pub use stat::StatRecord;
pub(crate) use stat::{UPDATE_SCALE, UPDATE_UNIT};
pub use stream::{LossCause, Lost, Throttle};
pub use task::{Cgroup, Comm, Namespaces, Switch, Task};

use crate::bytes::{Cursor, Encoder};
use crate::{Attr, BuildIdEntry};

/// A record with its fields read. It borrows names and arrays from the input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a box would allocate for every sample")]
pub enum Record<'a> {
    /// An event's counter overflowed, or a tracepoint was hit.
    Sample(Sample<'a>),
    /// The user part of the call chains of earlier samples.
    DeferredCallchain(DeferredCallchain<'a>),
    /// Memory was mapped: `MMAP` or `MMAP2`.
    Mmap(Mmap<'a>),
    /// A thread was named.
    Comm(Comm<'a>),
    /// A thread or process began.
    Fork(Task),
    /// A thread ended.
    Exit(Task),
    /// A thread left or got a CPU: `SWITCH` or `SWITCH_CPU_WIDE`.
    Switch(Switch),
    /// A thread's namespaces.
    Namespaces(Namespaces<'a>),
    /// A control group was created.
    Cgroup(Cgroup<'a>),
    /// The ring buffer was full, and records were dropped.
    Lost(Lost),
    /// This many samples were dropped.
    LostSamples(u64),
    /// The kernel paused an event that sampled too often.
    Throttle(Throttle),
    /// The kernel resumed it.
    Unthrottle(Throttle),
    /// The counts of a thread that ended.
    Read(ThreadCounters<'a>),
    /// The kernel added or removed generated code.
    Ksymbol(Ksymbol<'a>),
    /// An eBPF program was loaded or unloaded.
    BpfEvent(BpfEvent),
    /// What an eBPF program says about itself.
    BpfMetadata(BpfMetadata<'a>),
    /// A file's build ID, as a pipe carries it.
    BuildId(BuildIdEntry),
    /// The recorder has emptied every buffer once more. No later record is older than the newest
    /// one before the previous such mark.
    FinishedRound,
    /// The records that describe the state before the recording are complete.
    FinishedInit,
    /// A record whose fields this crate does not read.
    #[non_exhaustive]
    Other {
        /// Its type.
        kind: RecordKind,
        /// The `misc` field of its header.
        misc: u16,
        /// Its bytes, without the header and the sample ID.
        body: &'a [u8],
    },
}

impl<'a> Record<'a> {
    fn parse(header: Header, mut body: Cursor<'a>, attr: &Attr) -> Option<Self> {
        let Header { kind, misc, .. } = header;
        let body = &mut body;
        Some(match kind {
            RecordKind::CALLCHAIN_DEFERRED => {
                Self::DeferredCallchain(DeferredCallchain::parse(body)?)
            }
            RecordKind::MMAP | RecordKind::MMAP2 => Self::Mmap(Mmap::parse(body, kind, misc)?),
            RecordKind::COMM => Self::Comm(Comm::parse(body, misc)?),
            RecordKind::FORK => Self::Fork(Task::parse(body, misc)?),
            RecordKind::EXIT => Self::Exit(Task::parse(body, misc)?),
            RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE => {
                Self::Switch(Switch::parse(body, kind, misc)?)
            }
            RecordKind::NAMESPACES => Self::Namespaces(Namespaces::parse(body)?),
            RecordKind::CGROUP => Self::Cgroup(Cgroup::parse(body)?),
            RecordKind::LOST => Self::Lost(Lost::parse(body)?),
            RecordKind::LOST_SAMPLES => Self::LostSamples(body.u64()?),
            RecordKind::THROTTLE => Self::Throttle(Throttle::parse(body)?),
            RecordKind::UNTHROTTLE => Self::Unthrottle(Throttle::parse(body)?),
            RecordKind::READ => Self::Read(ThreadCounters::parse(body, attr.read_format)?),
            RecordKind::KSYMBOL => Self::Ksymbol(Ksymbol::parse(body)?),
            RecordKind::BPF_EVENT => Self::BpfEvent(BpfEvent::parse(body)?),
            RecordKind::BPF_METADATA => Self::BpfMetadata(BpfMetadata::parse(body)?),
            RecordKind::HEADER_BUILD_ID => Self::BuildId(BuildIdEntry::parse(body, misc)?),
            RecordKind::FINISHED_ROUND => Self::FinishedRound,
            RecordKind::FINISHED_INIT => Self::FinishedInit,
            _ => Self::Other { kind, misc, body: body.rest() },
        })
    }

    /// The type that it is written with.
    pub fn kind(&self) -> RecordKind {
        match self {
            Self::Sample(_) => RecordKind::SAMPLE,
            Self::DeferredCallchain(_) => RecordKind::CALLCHAIN_DEFERRED,
            Self::Mmap(Mmap { identity: None, .. }) => RecordKind::MMAP,
            Self::Mmap(_) => RecordKind::MMAP2,
            Self::Comm(_) => RecordKind::COMM,
            Self::Fork(_) => RecordKind::FORK,
            Self::Exit(_) => RecordKind::EXIT,
            Self::Switch(Switch { other: None, .. }) => RecordKind::SWITCH,
            Self::Switch(_) => RecordKind::SWITCH_CPU_WIDE,
            Self::Namespaces(_) => RecordKind::NAMESPACES,
            Self::Cgroup(_) => RecordKind::CGROUP,
            Self::Lost(_) => RecordKind::LOST,
            Self::LostSamples(_) => RecordKind::LOST_SAMPLES,
            Self::Throttle(_) => RecordKind::THROTTLE,
            Self::Unthrottle(_) => RecordKind::UNTHROTTLE,
            Self::Read(_) => RecordKind::READ,
            Self::Ksymbol(_) => RecordKind::KSYMBOL,
            Self::BpfEvent(_) => RecordKind::BPF_EVENT,
            Self::BpfMetadata(_) => RecordKind::BPF_METADATA,
            Self::BuildId(_) => RecordKind::HEADER_BUILD_ID,
            Self::FinishedRound => RecordKind::FINISHED_ROUND,
            Self::FinishedInit => RecordKind::FINISHED_INIT,
            Self::Other { kind, .. } => *kind,
        }
    }

    /// Writes the body, and gives the header's `misc`.
    pub(crate) fn encode(&self, body: &mut Encoder<'_>, attr: &Attr) -> u16 {
        let mut misc = 0;
        match self {
            Self::Sample(sample) => misc = sample.encode(body, attr),
            Self::DeferredCallchain(chain) => misc = chain.encode(body),
            Self::Mmap(mmap) => misc = mmap.encode(body),
            Self::Comm(comm) => misc = comm.encode(body),
            Self::Fork(task) | Self::Exit(task) => misc = task.encode(body),
            Self::Switch(switch) => misc = switch.encode(body),
            Self::BuildId(entry) => misc = entry.encode(body),
            Self::Namespaces(namespaces) => namespaces.encode(body),
            Self::Cgroup(cgroup) => cgroup.encode(body),
            Self::Lost(lost) => lost.encode(body),
            Self::LostSamples(count) => body.u64(*count),
            Self::Throttle(throttle) | Self::Unthrottle(throttle) => throttle.encode(body),
            Self::Read(counters) => counters.encode(body),
            Self::Ksymbol(symbol) => symbol.encode(body),
            Self::BpfEvent(event) => event.encode(body),
            Self::BpfMetadata(metadata) => metadata.encode(body),
            Self::FinishedRound | Self::FinishedInit => {}
            Self::Other { misc: stored, body: bytes, .. } => {
                misc = *stored;
                body.bytes(bytes);
            }
        }
        misc
    }
}
