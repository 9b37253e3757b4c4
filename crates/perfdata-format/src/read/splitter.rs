//! Cuts a sequence of bytes into blocks of whole records.

use std::sync::Arc;

use super::Block;
use super::input::{Buffer, Input};
use crate::header::Prefix;
use crate::record::{EventTable, HEADER_SIZE, Header};
use crate::{Error, RecordKind};

/// Small enough that a block is still in the CPU's cache when the caller walks it.
const BLOCK_SIZE: usize = 128 << 10;

pub(super) struct Splitter<I> {
    pub(super) input: I,
    buffer: Arc<Buffer>,
    /// How much of `buffer` has been handed out.
    position: usize,
    /// The offset in the input of `buffer[position]`.
    pub(super) offset: u64,
}

impl<I: Input> Splitter<I> {
    pub(super) fn new(input: I, offset: u64) -> Self {
        Self { input, buffer: Arc::new(Buffer::Owned(Vec::new())), position: 0, offset }
    }

    /// The next run of records. One that the reader must act on comes in a block of its own.
    pub(super) fn next_block(&mut self, events: &Arc<EventTable>) -> Result<Option<Block>, Error> {
        loop {
            let unread = &self.buffer[self.position..];
            let mut length = 0;
            while let Some(header) = Header::parse(&unread[length..], events.order) {
                let size = usize::from(header.size);
                // Read as a record, a second recording's magic has a type that no record has.
                if header.kind.0 > u16::MAX.into() && Prefix::starts(&unread[length..]) {
                    if length == 0 {
                        return Err(Error::Joined { offset: self.offset });
                    }
                    break;
                }
                if size < HEADER_SIZE && length == 0 {
                    return Err(Error::ImpossibleSize { offset: self.offset, size: header.size });
                }
                let alone = stands_alone(header.kind);
                if size < HEADER_SIZE || size > unread.len() - length || (alone && length > 0) {
                    break;
                }
                length += size;
                if alone || length >= BLOCK_SIZE {
                    break;
                }
            }
            if length > 0 {
                let (range, offset) = (self.position..self.position + length, self.offset);
                self.advance(length);
                return Ok(Some(Block {
                    buffer: Arc::clone(&self.buffer),
                    range,
                    offset,
                    events: Arc::clone(events),
                    part: None,
                    compressed_at: None,
                }));
            }
            if !self.refill()? {
                return Ok(None);
            }
        }
    }

    /// Passes `count` bytes that are not records to `sink`, and says whether there were as many.
    pub(super) fn take_bytes(
        &mut self,
        mut count: u64,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<bool, Error> {
        loop {
            let unread = &self.buffer[self.position..];
            let length = count.min(unread.len() as u64) as usize;
            sink(&unread[..length]);
            self.advance(length);
            count -= length as u64;
            if count == 0 || !self.refill()? {
                return Ok(count == 0);
            }
        }
    }

    /// Whether the bytes so far end in the middle of a record.
    pub(super) fn has_partial_record(&self) -> bool {
        self.position < self.buffer.len()
    }

    fn advance(&mut self, length: usize) {
        self.position += length;
        self.offset += length as u64;
    }

    fn refill(&mut self) -> Result<bool, Error> {
        let Some(buffer) = self.input.refill(self.offset, &self.buffer[self.position..])? else {
            return Ok(false);
        };
        (self.buffer, self.position) = (Arc::new(buffer), 0);
        Ok(true)
    }
}

/// Whether a record changes the metadata, or how the bytes after it are read.
#[inline]
fn stands_alone(kind: RecordKind) -> bool {
    matches!(
        kind,
        RecordKind::HEADER_ATTR
            | RecordKind::HEADER_TRACING_DATA
            | RecordKind::HEADER_FEATURE
            | RecordKind::EVENT_UPDATE
            | RecordKind::AUXTRACE
            | RecordKind::COMPRESSED
            | RecordKind::COMPRESSED2
    )
}
