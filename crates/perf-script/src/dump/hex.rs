//! A record's bytes, in hexadecimal and as text.

use crate::digits::Line;

const ROW: usize = 16;
const DIGITS: &[u8; 16] = b"0123456789abcdef";

pub(super) fn write(bytes: &[u8], line: &mut Vec<u8>) {
    line.format(format_args!(".\n. ... raw event: size {} bytes\n", bytes.len()));
    for (index, row) in bytes.chunks(ROW).enumerate() {
        let mut numbers = [[b' '; 3]; ROW];
        let mut characters = [b' '; ROW];
        for (column, &byte) in row.iter().enumerate() {
            numbers[column] =
                [b' ', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]];
            characters[column] = if matches!(byte, b' '..=b'~') { byte } else { b'.' };
        }
        line.format(format_args!(".  {:04x}: ", index * ROW));
        line.text(numbers.as_flattened());
        line.text(b"  ");
        line.text(&characters);
        line.push(b'\n');
    }
}
