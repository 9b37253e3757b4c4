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
        let digits: [u8; 16] = std::array::from_fn(|index| {
            b"0123456789abcdef"[(value >> (60 - 4 * index)) as usize & 15]
        });
        self.right(&digits[(value | 1).leading_zeros() as usize / 4..], width);
    }

    fn format(&mut self, arguments: fmt::Arguments<'_>) {
        // Writing to a vector cannot fail.
        let _ = self.write_fmt(arguments);
    }
}

#[cfg(test)]
mod tests {
    use super::Line;

    #[test]
    fn numbers_match_fmt() {
        for value in (0..64).flat_map(|bit| [1u64 << bit, (1 << bit) - 1]).chain([u64::MAX]) {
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
