//! Where bytes come from: windows of a mapped file, a stream, or the decompressor.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;

use memmap2::Mmap;
use zstd::stream::raw::{Decoder, Operation};

use super::{limits, sys};
use crate::Error;

/// Mapped pages count as resident, so a file is mapped a window at a time, and each is unmapped
/// when its last record has been used.
const WINDOW_SIZE: u64 = 2 << 20;
/// The most that one step of reading or decompressing yields.
const STEP_SIZE: usize = 256 << 10;

pub(super) enum Buffer {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(mapping) => mapping,
            Self::Owned(bytes) => bytes,
        }
    }
}

pub(super) trait Input: Send {
    /// Gives a buffer that starts with `unread`, which lies at `offset`, and goes on with more
    /// bytes; or `None` if there are no more for now.
    fn refill(&mut self, offset: u64, unread: &[u8]) -> Result<Option<Buffer>, Error>;
}

impl Input for Box<dyn Input> {
    fn refill(&mut self, offset: u64, unread: &[u8]) -> Result<Option<Buffer>, Error> {
        (**self).refill(offset, unread)
    }
}

/// A file up to the offset `end`.
pub(super) struct Windows {
    pub(super) file: File,
    pub(super) end: u64,
}

impl Input for Windows {
    fn refill(&mut self, offset: u64, unread: &[u8]) -> Result<Option<Buffer>, Error> {
        let len = self.end.saturating_sub(offset).min(WINDOW_SIZE) as usize;
        if len <= unread.len() {
            return Ok(None);
        }
        Ok(Some(Buffer::Mapped(sys::map(&self.file, offset, len, true)?)))
    }
}

pub(super) struct Stream<R> {
    reader: R,
    scratch: Vec<u8>,
}

impl<R> Stream<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, scratch: vec![0; STEP_SIZE] }
    }
}

impl<R: Read + Send> Input for Stream<R> {
    fn refill(&mut self, _offset: u64, unread: &[u8]) -> Result<Option<Buffer>, Error> {
        loop {
            // A single read, so that a live pipe's records are passed on as they arrive.
            return match self.reader.read(&mut self.scratch) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => Ok(joined(unread, &self.scratch[..read?])),
            };
        }
    }
}

/// The one zstd stream that runs through all the compressed records of a file.
pub(super) struct Decompressor {
    decoder: Decoder<'static>,
    compressed: Vec<u8>,
    consumed: usize,
    total_in: u64,
    total_out: u64,
    scratch: Vec<u8>,
}

impl Decompressor {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            decoder: Decoder::new()?,
            compressed: Vec::new(),
            consumed: 0,
            total_in: 0,
            total_out: 0,
            scratch: vec![0; STEP_SIZE],
        })
    }

    /// Supplies the next piece of the stream, once `refill` has used up the last.
    pub(super) fn feed(&mut self, compressed: &[u8]) {
        compressed.clone_into(&mut self.compressed);
        self.consumed = 0;
    }
}

impl Input for Decompressor {
    fn refill(&mut self, _offset: u64, unread: &[u8]) -> Result<Option<Buffer>, Error> {
        // zstd reports an error when it is called in vain many times, so an idle call stops here.
        while self.consumed <= self.compressed.len() {
            let input = &self.compressed[self.consumed..];
            let step =
                self.decoder.run_on_buffers(input, &mut self.scratch).map_err(Error::Decompress)?;
            self.consumed += step.bytes_read;
            self.total_in += step.bytes_read as u64;
            self.total_out += step.bytes_written as u64;
            limits::check_expansion(self.total_in, self.total_out)?;
            if self.consumed == self.compressed.len() && step.bytes_written < self.scratch.len() {
                self.consumed = usize::MAX;
            }
            if step.bytes_written > 0 {
                return Ok(joined(unread, &self.scratch[..step.bytes_written]));
            }
        }
        Ok(None)
    }
}

fn joined(unread: &[u8], fresh: &[u8]) -> Option<Buffer> {
    (!fresh.is_empty()).then(|| Buffer::Owned([unread, fresh].concat()))
}
