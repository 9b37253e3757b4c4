//! `struct sample_id`: who, when and where, common to all of the kernel's records.

use crate::bytes::{Cursor, Encoder};
use crate::{Attr, AttrFlags, SampleType};

pub(super) const TRAILER_FIELDS: SampleType = SampleType::TID
    .union(SampleType::TIME)
    .union(SampleType::ID)
    .union(SampleType::STREAM_ID)
    .union(SampleType::CPU)
    .union(SampleType::IDENTIFIER);

/// The circumstances of a record. A field is present if the event's `sample_type` has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SampleId {
    /// The process, or -1 for a task that has already been reaped.
    pub pid: Option<i32>,
    /// The thread.
    pub tid: Option<i32>,
    /// Nanoseconds on the recording's clock.
    pub time: Option<u64>,
    /// The kernel's ID of the event.
    pub id: Option<u64>,
    /// The ID of the inherited copy of the event that wrote the record.
    pub stream_id: Option<u64>,
    /// The CPU.
    pub cpu: Option<u32>,
}

/// Reads a field with `$read` if `$fields` has it, and returns `None` if the bytes run out.
macro_rules! optional {
    ($fields:expr, $field:expr, $read:expr) => {
        if $fields.contains($field) { Some($read?) } else { None }
    };
}
pub(super) use optional;

impl SampleId {
    #[inline(always)]
    pub(super) fn parse_sample(mut body: Cursor<'_>, fields: SampleType) -> Option<Self> {
        let identifier = optional!(fields, SampleType::IDENTIFIER, body.u64());
        optional!(fields, SampleType::IP, body.u64());
        let pid = optional!(fields, SampleType::TID, body.i32());
        let tid = optional!(fields, SampleType::TID, body.i32());
        let time = optional!(fields, SampleType::TIME, body.u64());
        optional!(fields, SampleType::ADDR, body.u64());
        Some(Self {
            pid,
            tid,
            time,
            id: optional!(fields, SampleType::ID, body.u64()).or(identifier),
            stream_id: optional!(fields, SampleType::STREAM_ID, body.u64()),
            cpu: optional!(fields, SampleType::CPU, body.u32()),
        })
    }

    pub(super) fn parse_trailer(mut trailer: Cursor<'_>, attr: &Attr) -> Option<Self> {
        let fields = trailer_fields(attr);
        let mut sample_id = Self {
            pid: optional!(fields, SampleType::TID, trailer.i32()),
            tid: optional!(fields, SampleType::TID, trailer.i32()),
            time: optional!(fields, SampleType::TIME, trailer.u64()),
            id: optional!(fields, SampleType::ID, trailer.u64()),
            stream_id: optional!(fields, SampleType::STREAM_ID, trailer.u64()),
            cpu: optional!(fields, SampleType::CPU, parse_cpu(&mut trailer)),
        };
        sample_id.id = optional!(fields, SampleType::IDENTIFIER, trailer.u64()).or(sample_id.id);
        Some(sample_id)
    }

    pub(crate) fn encode_trailer(&self, encoder: &mut Encoder<'_>, attr: &Attr) {
        let fields = trailer_fields(attr);
        if fields.contains(SampleType::TID) {
            encoder.i32(self.pid.unwrap_or(0));
            encoder.i32(self.tid.unwrap_or(0));
        }
        encode_words(
            encoder,
            fields,
            &[
                (SampleType::TIME, self.time),
                (SampleType::ID, self.id),
                (SampleType::STREAM_ID, self.stream_id),
            ],
        );
        encode_cpu(encoder, fields, self.cpu);
        encode_words(encoder, fields, &[(SampleType::IDENTIFIER, self.id)]);
    }
}

fn trailer_fields(attr: &Attr) -> SampleType {
    if attr.flags.contains(AttrFlags::SAMPLE_ID_ALL) {
        attr.sample_type
    } else {
        SampleType::empty()
    }
}

/// The CPU's number is padded to 64 bits.
#[inline]
pub(super) fn parse_cpu(cursor: &mut Cursor<'_>) -> Option<u32> {
    let cpu = cursor.u32()?;
    cursor.u32().and(Some(cpu))
}

pub(super) fn encode_cpu(encoder: &mut Encoder<'_>, fields: SampleType, cpu: Option<u32>) {
    if fields.contains(SampleType::CPU) {
        encoder.u32(cpu.unwrap_or(0));
        encoder.u32(0);
    }
}

/// Writes each of `words` that `fields` has, with zero for a missing value.
pub(super) fn encode_words(
    encoder: &mut Encoder<'_>,
    fields: SampleType,
    words: &[(SampleType, Option<u64>)],
) {
    for &(field, value) in words {
        if fields.contains(field) {
            encoder.u64(value.unwrap_or(0));
        }
    }
}
