//! A record whose extent is known and whose fields are not yet read.

use std::io;

use super::layout::{EventTable, Layout};
use super::{CpuMode, Record, RecordKind, Sample, SampleId};
use crate::Error;
use crate::bytes::{ByteOrder, Cursor, Encoder};

pub(crate) const HEADER_SIZE: usize = 8;

/// `struct perf_event_header`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) kind: RecordKind,
    pub(crate) misc: u16,
    pub(crate) size: u16,
}

impl Header {
    #[inline]
    pub(crate) fn parse(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        let mut cursor = Cursor::new(bytes.get(..HEADER_SIZE)?, order);
        Some(Self { kind: RecordKind(cursor.u32()?), misc: cursor.u16()?, size: cursor.u16()? })
    }

    /// Writes a whole record: `body` writes what follows the header, and gives its type and `misc`.
    pub(crate) fn frame(
        encoder: &mut Encoder<'_>,
        body: impl FnOnce(&mut Encoder<'_>) -> (RecordKind, u16),
    ) -> io::Result<()> {
        let start = encoder.out.len();
        encoder.zeros(HEADER_SIZE);
        let (kind, misc) = body(encoder);
        let end = encoder.out.len();
        let Ok(size) = u16::try_from(end - start) else {
            encoder.out.truncate(start);
            let message =
                format!("a {kind:?} record of {} bytes is over the limit of 65535", end - start);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        };
        encoder.u32(kind.0);
        encoder.u16(misc);
        encoder.u16(size);
        encoder.out.copy_within(end.., start);
        encoder.out.truncate(end);
        Ok(())
    }
}

/// One record, borrowed from its [`Block`](crate::Block).
///
/// The type, time and event are cheap to get. [`parse`](Self::parse) reads the rest.
#[derive(Clone, Copy, Debug)]
pub struct RawRecord<'a> {
    pub(crate) header: Header,
    /// The whole record, which is at least a header long.
    pub(crate) bytes: &'a [u8],
    pub(crate) offset: u64,
    pub(crate) events: &'a EventTable,
}

impl<'a> RawRecord<'a> {
    /// Its type.
    #[inline]
    pub fn kind(&self) -> RecordKind {
        self.header.kind
    }

    /// The `misc` field of its header.
    #[inline]
    pub fn misc(&self) -> u16 {
        self.header.misc
    }

    /// The privilege level that it is about.
    #[inline]
    pub fn cpu_mode(&self) -> CpuMode {
        CpuMode::from_misc(self.header.misc)
    }

    /// Its bytes, header included, in the recording's byte order.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The position of its event in [`Metadata::events`](crate::Metadata::events).
    ///
    /// The recorder's own types have none, and nor does a sample with an unknown ID.
    #[inline]
    pub fn event(&self) -> Option<usize> {
        self.layout().map(|layout| layout.index)
    }

    /// When it happened, in nanoseconds, if its event records times.
    #[inline]
    pub fn time(&self) -> Option<u64> {
        self.layout()?.time(self.kind(), self.body())
    }

    /// As [`time`](Self::time), but faster, and a sample of an unknown event may have one too.
    #[doc(hidden)]
    #[inline(always)]
    pub fn sorting_time(&self) -> Option<u64> {
        match self.events.sample_time_offset {
            Some(offset) if self.kind() == RecordKind::SAMPLE => {
                Cursor::new(self.bytes.get(HEADER_SIZE + offset..)?, self.events.order).u64()
            }
            _ => self.time(),
        }
    }

    /// The thread, time and CPU that a sample holds, or that another kernel record ends with.
    // Called, it would be returned through memory, which takes longer than the parsing.
    #[inline(always)]
    pub fn sample_id(&self) -> SampleId {
        match self.layout() {
            Some(layout) if self.kind() == RecordKind::SAMPLE => {
                SampleId::parse_sample(self.body(), layout.attr.sample_type)
            }
            Some(layout) => layout
                .split_trailer(self.body())
                .and_then(|(_, trailer)| SampleId::parse_trailer(trailer, &layout.attr)),
            None => None,
        }
        .unwrap_or_default()
    }

    /// Reads its fields.
    pub fn parse(&self) -> Result<Record<'a>, Error> {
        let record = match (self.kind(), self.layout()) {
            (RecordKind::SAMPLE, _) => return self.parse_sample().map(Record::Sample),
            (_, Some(layout)) => layout
                .split_trailer(self.body())
                .and_then(|(body, _)| Record::parse(self.header, body, &layout.attr)),
            (_, None) => Record::parse(self.header, self.body(), &crate::Attr::default()),
        };
        record.ok_or_else(|| self.malformed())
    }

    /// Reads the fields of a record of type [`RecordKind::SAMPLE`]. Any other type is an error.
    pub fn parse_sample(&self) -> Result<Sample<'a>, Error> {
        let mut sample = Sample::default();
        self.parse_sample_into(&mut sample).map(|()| sample)
    }

    /// Like [`parse_sample`](Self::parse_sample), but faster, as a sample is large to move.
    #[inline]
    pub fn parse_sample_into(&self, sample: &mut Sample<'a>) -> Result<(), Error> {
        if self.kind() != RecordKind::SAMPLE {
            return Err(self.malformed());
        }
        let Some(layout) = self.layout() else {
            return Err(Error::UnknownEvent { offset: self.offset });
        };
        sample.read(&mut self.body(), self.misc(), &layout.attr).ok_or_else(|| self.malformed())
    }

    /// The bytes of a mapping's record with [`Mmap::added_id`](crate::Mmap::added_id) set. `None`
    /// for another type of record, or if it would grow too large.
    pub fn with_added_id(&self, id: &[u8]) -> Option<Vec<u8>> {
        let is_mapping = matches!(self.kind(), RecordKind::MMAP | RecordKind::MMAP2);
        let (fields, trailer) = self.layout().filter(|_| is_mapping)?.split_trailer(self.body())?;
        let mut bytes = Vec::new();
        let framed = Header::frame(&mut Encoder::new(&mut bytes, self.events.order), |body| {
            body.bytes(fields.rest());
            super::mmap::encode_added_id(body, id);
            body.bytes(trailer.rest());
            (self.kind(), self.misc())
        });
        framed.ok().map(|()| bytes)
    }

    /// The bytes of an `MMAP2` record with a build ID in place of its inode, as the kernel writes one.
    #[doc(hidden)]
    pub fn with_build_id(&self, id: &[u8]) -> Option<Vec<u8>> {
        let Ok(Record::Mmap(mut mmap)) = self.parse() else { return None };
        let (_, trailer) = self.layout()?.split_trailer(self.body())?;
        *mmap.identity.as_mut()? = crate::FileIdentity::BuildId(id);
        let mut bytes = Vec::new();
        let framed = Header::frame(&mut Encoder::new(&mut bytes, self.events.order), |body| {
            let misc = mmap.encode(body);
            body.bytes(trailer.rest());
            (self.kind(), misc)
        });
        framed.ok().map(|()| bytes)
    }

    #[inline]
    pub(crate) fn body(&self) -> Cursor<'a> {
        Cursor::new(&self.bytes[HEADER_SIZE..], self.events.order)
    }

    #[inline(always)]
    fn layout(&self) -> Option<&'a Layout> {
        self.events.layout_of(self.kind(), self.body())
    }

    #[cold]
    pub(crate) fn malformed(&self) -> Error {
        Error::MalformedRecord { offset: self.offset, kind: self.kind() }
    }
}
