//! Records of gaps in an event's stream.

use crate::bytes::{Cursor, Encoder};

/// Where the `misc` of a `PERF_RECORD_LOST`, which the kernel leaves zero, has its [`LossCause`].
const CAUSE_SHIFT: u32 = 13;

/// `PERF_RECORD_LOST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lost {
    /// The kernel's ID of the event that next found room.
    pub id: u64,
    /// How many records were dropped.
    pub lost: u64,
}

/// Why records were lost, which tells what they can have been.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LossCause {
    /// A buffer for records of every kind was full. perf's recordings have no other cause.
    SharedBufferFull = 0,
    /// A buffer for samples was full. No mapping, fork or name was lost with them.
    SampleBufferFull = 1,
    /// The buffer for mappings, forks and names was full.
    TrackingBufferFull = 2,
    /// The recorder dropped samples that came faster than it could unwind or show them.
    Backlog = 3,
}

impl LossCause {
    /// The cause that the `misc` field of a `PERF_RECORD_LOST` states.
    pub fn from_misc(misc: u16) -> Self {
        match misc >> CAUSE_SHIFT {
            1 => Self::SampleBufferFull,
            2 => Self::TrackingBufferFull,
            3 => Self::Backlog,
            _ => Self::SharedBufferFull,
        }
    }

    pub(crate) fn to_misc(self) -> u16 {
        (self as u16) << CAUSE_SHIFT
    }

    /// Whether later samples may be named after a mapping or thread that had been replaced.
    pub fn casts_doubt_on_names(self) -> bool {
        matches!(self, Self::SharedBufferFull | Self::TrackingBufferFull)
    }
}

/// `PERF_RECORD_THROTTLE` or `PERF_RECORD_UNTHROTTLE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throttle {
    /// When it happened.
    pub time: u64,
    /// The kernel's ID of the event.
    pub id: u64,
    /// The ID of its inherited copy.
    pub stream_id: u64,
}

impl Lost {
    pub(super) fn parse(body: &mut Cursor<'_>) -> Option<Self> {
        Some(Self { id: body.u64()?, lost: body.u64()? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.u64(self.id);
        body.u64(self.lost);
    }
}

impl Throttle {
    pub(super) fn parse(body: &mut Cursor<'_>) -> Option<Self> {
        Some(Self { time: body.u64()?, id: body.u64()?, stream_id: body.u64()? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.u64(self.time);
        body.u64(self.id);
        body.u64(self.stream_id);
    }
}
