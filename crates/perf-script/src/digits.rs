//! Appends numbers and padding to a line, several times faster than `fmt` does.

use std::fmt;
use std::io::Write;

/// The widest column that [`Line::pad`] fills.
const SPACES: [u8; 32] = [b' '; 32];

/// `000` to `999`.
pub(crate) static THOUSAND: [[u8; 3]; 1000] = {
    let (mut table, mut number) = ([[0; 3]; 1000], 0);
    while number < 1000 {
        table[number] = [
            b'0' + (number / 100) as u8,
            b'0' + (number / 10 % 10) as u8,
            b'0' + (number % 10) as u8,
        ];
        number += 1;
    }
    table
};

pub(crate) trait Line {
    fn text(&mut self, text: &[u8]);
    /// The spaces that widen `length` bytes to `width`.
    fn pad(&mut self, length: usize, width: usize);
    /// `%*s`.
    fn right(&mut self, text: &[u8], width: usize);
    /// `%*d`.
    fn decimal(&mut self, value: impl itoa::Integer, width: usize);
    /// `%0*u`.
    fn zero_padded(&mut self, value: u64, width: usize);
    /// `%*x`.
    fn hex(&mut self, value: u64, width: usize);
    /// For lines too rare for speed to matter.
    fn format(&mut self, arguments: fmt::Arguments<'_>);
}

impl Line for Vec<u8> {
    #[inline]
    fn text(&mut self, text: &[u8]) {
        self.extend_from_slice(text);
    }

    #[inline]
    fn pad(&mut self, length: usize, width: usize) {
        // A copy of fixed size is two instructions, and any other is a call.
        let end = self.len() + width.saturating_sub(length);
        self.extend_from_slice(&SPACES);
        self.truncate(end);
    }

    #[inline]
    fn right(&mut self, text: &[u8], width: usize) {
        self.pad(text.len(), width);
        self.text(text);
    }

    #[inline]
    fn decimal(&mut self, value: impl itoa::Integer, width: usize) {
        self.right(itoa::Buffer::new().format(value).as_bytes(), width);
    }

    #[inline]
    fn zero_padded(&mut self, value: u64, width: usize) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value).as_bytes();
        let end = self.len() + width.saturating_sub(digits.len());
        self.extend_from_slice(&[b'0'; 16]);
        self.truncate(end);
        self.text(digits);
    }

    #[inline]
    fn hex(&mut self, value: u64, width: usize) {
        let length = 16 - (value | 1).leading_zeros() as usize / 4;
        self.pad(length, width);
        // The digits are moved to the front, so that this too is a copy of fixed size.
        let (end, value) = (self.len() + length, value << (64 - 4 * length));
        self.extend_from_slice(&hex_digits((value >> 32) as u32));
        self.extend_from_slice(&hex_digits(value as u32));
        self.truncate(end);
    }

    fn format(&mut self, arguments: fmt::Arguments<'_>) {
        // Writing to a vector cannot fail.
        let _ = self.write_fmt(arguments);
    }
}

/// All eight at once, each in a byte of one word.
#[inline]
fn hex_digits(value: u32) -> [u8; 8] {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let mut nibbles = u64::from(value);
    nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
    nibbles = (nibbles | nibbles << 4) & (0xf * EACH_BYTE);
    let letters = (nibbles + 6 * EACH_BYTE) >> 4 & EACH_BYTE;
    (nibbles + u64::from(b'0') * EACH_BYTE + letters * u64::from(b'a' - b'9' - 1)).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::Line;

    #[test]
    fn numbers_match_fmt() {
        for value in (0..64)
            .flat_map(|bit| [1u64 << bit, (1 << bit) - 1])
            .chain([u64::MAX, 0x0123_4567_89ab_cdef])
        {
            let mut line = Vec::new();
            line.hex(value, 12);
            line.decimal(value as i32, 7);
            line.zero_padded(value, 9);
            assert_eq!(
                String::from_utf8(line).unwrap(),
                format!("{value:12x}{:7}{value:09}", value as i32)
            );
        }
    }
}
