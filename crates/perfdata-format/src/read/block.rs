//! A shared run of whole records.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::input::Buffer;
use crate::RawRecord;
use crate::record::{EventTable, Header};

/// Consecutive records that keep their bytes alive.
///
/// A block is cheap to clone and can be sent to another thread, so records can be held back for
/// ordering or shared out among workers without a copy. The input's memory is released as its
/// blocks are dropped.
#[derive(Clone)]
pub struct Block {
    pub(super) buffer: Arc<Buffer>,
    /// Holds whole records only, each at least a header long.
    pub(super) range: Range<usize>,
    /// The offset of the first record in its file or stream.
    pub(super) offset: u64,
    pub(super) events: Arc<EventTable>,
    /// The `N` of its file `data.N`, in a folder.
    pub(super) part: Option<u32>,
    /// The offset of the compressed record that completed it, if one did.
    pub(super) compressed_at: Option<u64>,
}

impl Block {
    pub(crate) fn owning(records: Vec<u8>, events: Arc<EventTable>) -> Self {
        let range = 0..records.len();
        let buffer = Arc::new(Buffer::Owned(records));
        Self { buffer, range, offset: 0, events, part: None, compressed_at: None }
    }

    /// The `N` of the file `data.N` that it is from, if the recording is a folder.
    #[doc(hidden)]
    pub fn part(&self) -> Option<u32> {
        self.part
    }

    /// Where the record at `position` is in its file, or else the compressed record that holds it.
    #[doc(hidden)]
    pub fn file_offset(&self, position: u32) -> u64 {
        self.compressed_at.unwrap_or(self.offset + u64::from(position))
    }

    /// The records, in the order in which they were written.
    #[inline]
    pub fn records(&self) -> impl Iterator<Item = RawRecord<'_>> {
        let (bytes, mut next) = (self.bytes(), 0);
        std::iter::from_fn(move || {
            let record = self.record_in(bytes, next)?;
            next += u32::from(record.header.size);
            Some(record)
        })
    }

    /// The record at an offset in [`bytes`](Self::bytes): zero, or where another record ends.
    #[inline]
    pub fn record_at(&self, position: u32) -> Option<RawRecord<'_>> {
        self.record_in(self.bytes(), position)
    }

    /// The bytes of all its records.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }

    /// Says that it will not be read for a long while. If it is part of a mapped file, it and its
    /// neighbours stop counting as resident memory until they are read again.
    pub fn release_pages(&self) {
        if let Buffer::Mapped(mapping) = &*self.buffer {
            super::sys::release(mapping);
        }
    }

    #[inline]
    fn record_in<'a>(&'a self, bytes: &'a [u8], position: u32) -> Option<RawRecord<'a>> {
        let rest = bytes.get(position as usize..)?;
        let header = Header::parse(rest, self.events.order)?;
        let bytes = rest
            .get(..header.size.into())
            .filter(|bytes| bytes.len() >= crate::record::HEADER_SIZE)?;
        Some(RawRecord {
            header,
            bytes,
            offset: self.offset + u64::from(position),
            events: &self.events,
        })
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block")
            .field("offset", &self.offset)
            .field("len", &self.range.len())
            .finish()
    }
}
