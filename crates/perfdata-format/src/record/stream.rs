//! Records of gaps in an event's stream.

use crate::bytes::{Cursor, Encoder};

/// `PERF_RECORD_LOST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lost {
    /// The kernel's ID of the event that next found room.
    pub id: u64,
    /// How many records were dropped.
    pub lost: u64,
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
