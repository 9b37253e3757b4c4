//! A checksum of a file's pages, in its footer. Neither Parquet nor zstd notices every changed byte.

use std::fs::File;
use std::io::{self, Read, Write};

/// Its key among the file's metadata.
pub(crate) const KEY: &str = "perf_cli.crc32";

/// Sums what passes through it.
pub(crate) struct Summed<W> {
    out: W,
    length: u64,
    hasher: crc32fast::Hasher,
}

impl<W> Summed<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, length: 0, hasher: crc32fast::Hasher::new() }
    }

    /// `LENGTH:CRC`, of the bytes so far.
    pub(crate) fn checksum(&self) -> String {
        format!("{}:{:08x}", self.length, self.hasher.clone().finalize())
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Whether a newly opened file begins with the bytes that `checksum` was made of.
pub(crate) fn matches(file: File, checksum: &str) -> io::Result<bool> {
    let length = checksum.split_once(':').and_then(|(length, _)| length.parse().ok());
    let mut summed = Summed::new(io::sink());
    io::copy(&mut file.take(length.unwrap_or(0)), &mut summed)?;
    Ok(summed.checksum() == checksum)
}
