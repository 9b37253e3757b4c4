//! Records in memory, as a ring buffer would hold them.

use std::io;

use crate::bytes::Encoder;
use crate::record::Header;
use crate::{Attr, ByteOrder, LossCause, Lost, Metadata, Record, RecordKind, SampleId};

/// Marks a `LOST_SAMPLES` record that counts what an eBPF filter turned down.
pub(super) const MISC_LOST_SAMPLES_BPF: u16 = 1 << 15;

/// Takes records as a [`Writer`](crate::Writer) does, and has no recording around them.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct RecordBuffer {
    attrs: Vec<Attr>,
    order: ByteOrder,
    /// The records so far.
    pub bytes: Vec<u8>,
}

impl RecordBuffer {
    pub fn new(metadata: &Metadata) -> Self {
        let attrs = metadata.events.iter().map(|event| event.attr.clone()).collect();
        Self { attrs, order: metadata.byte_order, bytes: Vec::new() }
    }

    pub fn write_record(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.write_event_record(0, record, &SampleId::default())
    }

    pub fn write_event_record(
        &mut self,
        event: usize,
        record: &Record<'_>,
        sample_id: &SampleId,
    ) -> io::Result<()> {
        self.write_flagged(event, record, sample_id, 0)
    }

    pub fn write_filtered_count(
        &mut self,
        event: usize,
        count: u64,
        sample_id: &SampleId,
    ) -> io::Result<()> {
        self.write_flagged(event, &Record::LostSamples(count), sample_id, MISC_LOST_SAMPLES_BPF)
    }

    pub fn write_loss(
        &mut self,
        event: usize,
        lost: Lost,
        cause: LossCause,
        sample_id: &SampleId,
    ) -> io::Result<()> {
        self.write_flagged(event, &Record::Lost(lost), sample_id, cause.to_misc())
    }

    fn write_flagged(
        &mut self,
        event: usize,
        record: &Record<'_>,
        sample_id: &SampleId,
        misc_flags: u16,
    ) -> io::Result<()> {
        let attr = self.attrs.get(event).ok_or_else(|| no_such_event(event))?;
        encode(&mut Encoder::new(&mut self.bytes, self.order), attr, record, sample_id, misc_flags)
    }
}

pub(super) fn no_such_event(event: usize) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, format!("the recording has no event {event}"))
}

/// Appends a whole record, in the layout of the event that `attr` describes.
pub(super) fn encode(
    encoder: &mut Encoder<'_>,
    attr: &Attr,
    record: &Record<'_>,
    sample_id: &SampleId,
    misc_flags: u16,
) -> io::Result<()> {
    let kind = record.kind();
    Header::frame(encoder, |body| {
        let misc = record.encode(body, attr);
        if kind.is_from_kernel() && kind != RecordKind::SAMPLE {
            sample_id.encode_trailer(body, attr);
        } else if kind == RecordKind::BPF_METADATA {
            // Alone among the recorder's types, perf ends this one with a trailer, of zeros.
            SampleId::default().encode_trailer(body, attr);
        }
        (kind, misc | misc_flags)
    })
}
