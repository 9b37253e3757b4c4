//! The JVM's compact encoding of numbers, in which small ones take one byte.

/// A run of such numbers, with plain bytes among them.
pub(super) struct Numbers<'a> {
    bytes: &'a [u8],
    /// From JDK 20 no byte of a number is zero.
    lowest_byte: u32,
}

impl<'a> Numbers<'a> {
    pub(super) fn new(bytes: &'a [u8], major_version: u32) -> Self {
        Self { bytes, lowest_byte: (major_version >= 20).into() }
    }

    pub(super) fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    /// Each byte is worth 64 times the one before, and one of the highest 64 is not the last.
    pub(super) fn unsigned(&mut self) -> Option<u32> {
        let mut sum = 0u32;
        for shift in [0, 6, 12, 18, 24] {
            let byte = self.byte()?;
            sum = sum.wrapping_add(u32::from(byte).checked_sub(self.lowest_byte)? << shift);
            if byte < 192 {
                break;
            }
        }
        Some(sum)
    }

    pub(super) fn signed(&mut self) -> Option<i32> {
        let number = self.unsigned()?;
        Some((number >> 1).cast_signed() ^ -(number & 1).cast_signed())
    }
}
