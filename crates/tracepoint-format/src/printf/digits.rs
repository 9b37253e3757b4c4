//! Writes numbers without `core::fmt`.

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

#[inline]
pub(crate) fn write_decimal(value: impl itoa::Integer, out: &mut Vec<u8>) {
    match *itoa::Buffer::new().format(value).as_bytes() {
        // Most numbers are short, and a copy of known length needs no call.
        [a] => out.push(a),
        [a, b] => out.extend_from_slice(&[a, b]),
        [a, b, c] => out.extend_from_slice(&[a, b, c]),
        ref digits => out.extend_from_slice(digits),
    }
}

/// Writes at least `least_digits` digits, which must be from 1 to 16.
#[inline]
pub(crate) fn write_hex(value: u64, least_digits: usize, out: &mut Vec<u8>) {
    let count = (16 - value.leading_zeros() as usize / 4).max(least_digits);
    // Sixteen digits at once and a cut are faster than a loop or a copy of varying length.
    let value = value << (64 - 4 * count);
    let digits = u128::from(eight_digits((value >> 32) as u32)) << 64
        | u128::from(eight_digits(value as u32));
    let end = out.len() + count;
    out.extend_from_slice(&digits.to_be_bytes());
    out.truncate(end);
}

/// Spreads each four bits into a byte, and turns all the bytes into digits together.
#[inline]
fn eight_digits(value: u32) -> u64 {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let mut nibbles = u64::from(value);
    nibbles = (nibbles | nibbles << 16) & 0x0000_ffff_0000_ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff_00ff_00ff_00ff;
    nibbles = (nibbles | nibbles << 4) & (0xf * ONES);
    let letters = ((nibbles + 6 * ONES) >> 4) & ONES;
    nibbles + u64::from(b'0') * ONES + letters * u64::from(b'a' - b'9' - 1)
}

pub(crate) fn write_prefixed_hex(value: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(b"0x");
    write_hex(value, 1, out);
}

pub(super) fn write_octal(value: u64, out: &mut Vec<u8>) {
    let count = (64 - value.leading_zeros()).div_ceil(3).max(1);
    out.extend((0..count).rev().map(|place| b'0' + ((value >> (3 * place)) & 7) as u8));
}

/// Writes two digits for each byte.
pub(crate) fn write_hex_bytes<'a>(
    bytes: impl IntoIterator<Item = &'a u8>,
    separator: &[u8],
    out: &mut Vec<u8>,
) {
    write_joined(bytes, separator, out, |byte, out| {
        out.extend([byte >> 4, byte & 0xf].map(|digit| HEX_DIGITS[usize::from(digit)]));
    });
}

pub(crate) fn write_joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &[u8],
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(separator);
        }
        write(item, out);
    }
}
