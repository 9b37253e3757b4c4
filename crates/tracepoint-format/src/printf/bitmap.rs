//! The kernel's bitmaps: arrays of `long`, lowest bits first.

use super::{write_decimal, write_hex, write_joined};
use crate::abi::Abi;

pub(crate) struct Bitmap<'a> {
    bytes: &'a [u8],
    bits: usize,
    abi: Abi,
}

impl<'a> Bitmap<'a> {
    pub(crate) fn new(bytes: &'a [u8], abi: Abi) -> Self {
        Self { bytes, bits: 8 * bytes.len(), abi }
    }

    pub(super) fn limited_to(self, bits: usize) -> Self {
        Self { bits: self.bits.min(bits), ..self }
    }

    /// Writes groups of 32 bits, the highest first: `00000000,0000000b`.
    pub(crate) fn write_mask(&self, out: &mut Vec<u8>) {
        write_joined((0..self.bits).step_by(32).rev(), b",", out, |low, out| {
            let bits = low..self.bits.min(low + 32);
            let digits = bits.len().div_ceil(4);
            let group = bits.rev().fold(0, |group, bit| group << 1 | u64::from(self.has(bit)));
            write_hex(group, digits, out);
        });
    }

    /// Writes the ranges of set bits: `0-1,3`.
    pub(crate) fn write_list(&self, out: &mut Vec<u8>) {
        let mut bits = 0..self.bits;
        let ranges = std::iter::from_fn(|| {
            let first = bits.find(|&bit| self.has(bit))?;
            Some((first, bits.find(|&bit| !self.has(bit)).unwrap_or(self.bits) - 1))
        });
        write_joined(ranges, b",", out, |(first, last), out| {
            write_decimal(first, out);
            if last > first {
                out.push(b'-');
                write_decimal(last, out);
            }
        });
    }

    fn has(&self, bit: usize) -> bool {
        let swap = if self.abi.big_endian { usize::from(self.abi.long_size) - 1 } else { 0 };
        self.bytes.get((bit / 8) ^ swap).is_some_and(|byte| (byte >> (bit % 8)) & 1 != 0)
    }
}
