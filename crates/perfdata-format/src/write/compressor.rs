//! Packs records into `COMPRESSED` records, the kind that every perf since 5.2 reads.

use std::io::{self, Write};

use crate::bytes::{ByteOrder, Encoder};
use crate::record::Header;
use crate::{Compression, RecordKind};

/// The input of one compressed record. Even if it does not shrink it fits a record, so each record
/// holds whole zstd blocks: perf fails on one that yields no output.
const PIECE_SIZE: usize = 60 << 10;
const METHOD_ZSTD: u32 = 1;

impl Compression {
    /// Compression with zstd at `level`, from 1 (fastest) to 22.
    pub fn zstd(level: u32) -> Self {
        Self { version: 0, method: METHOD_ZSTD, level, ratio: 0, mmap_len: 0 }
    }
}

pub(super) struct Compressor {
    zstd: zstd::stream::write::Encoder<'static, Vec<u8>>,
    level: u32,
    order: ByteOrder,
    /// Bytes that `zstd` has taken since the last record.
    pending: usize,
    original_size: u64,
    compressed_size: u64,
}

impl Compressor {
    pub(super) fn new(level: u32, order: ByteOrder) -> io::Result<Self> {
        let zstd = zstd::stream::write::Encoder::new(Vec::new(), level as i32)?;
        Ok(Self { zstd, level, order, pending: 0, original_size: 0, compressed_size: 0 })
    }

    /// The header feature for what has been compressed so far.
    pub(super) fn feature(&self) -> Compression {
        let ratio =
            (self.original_size + self.compressed_size / 2).checked_div(self.compressed_size);
        let mmap_len = PIECE_SIZE.next_power_of_two() as u32;
        Compression { ratio: ratio.unwrap_or(0) as u32, mmap_len, ..Compression::zstd(self.level) }
    }

    /// Takes `bytes`, and appends to `out` the records that they fill.
    pub(super) fn write(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(bytes.len().min(PIECE_SIZE - self.pending));
            self.zstd.write_all(piece)?;
            self.pending += piece.len();
            if self.pending == PIECE_SIZE {
                self.flush(out)?;
            }
            bytes = rest;
        }
        Ok(())
    }

    /// Appends to `out` a record with whatever is held back.
    pub(super) fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        if self.pending == 0 {
            return Ok(());
        }
        self.zstd.flush()?;
        let compressed = self.zstd.get_mut();
        self.original_size += std::mem::take(&mut self.pending) as u64;
        self.compressed_size += compressed.len() as u64;
        Header::frame(&mut Encoder::new(out, self.order), |body| {
            body.out.append(compressed);
            (RecordKind::COMPRESSED, 0)
        })
    }
}
