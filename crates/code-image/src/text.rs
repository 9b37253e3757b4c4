//! What the text formats and string tables share.

/// The lines of `text`, without the white space around them.
pub(crate) fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line.trim_ascii()
    })
}

/// Splits off a hexadecimal number, with or without `0x`, and the white space that must follow it.
pub(crate) fn split_hex(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.strip_prefix(b"0x").or_else(|| text.strip_prefix(b"0X")).unwrap_or(text);
    let mut value = 0u64;
    for (length, &byte) in text.iter().enumerate().take(17) {
        let digit = HEX_DIGITS[usize::from(byte)];
        if digit == NOT_A_DIGIT {
            let is_whole = length > 0 && byte.is_ascii_whitespace();
            return is_whole.then(|| (value, text[length..].trim_ascii_start()));
        }
        value = value << 4 | u64::from(digit);
    }
    None
}

const NOT_A_DIGIT: u8 = u8::MAX;

/// A table, because branches on the digits of addresses cannot be predicted.
const HEX_DIGITS: [u8; 256] = {
    let mut table = [NOT_A_DIGIT; 256];
    let mut byte = 0;
    while byte < table.len() {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

/// The string at `offset` in a table of NUL-terminated strings; empty if there is none.
pub(crate) fn string_at(table: &[u8], offset: u32) -> &[u8] {
    let rest = table.get(offset as usize..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(0)]
}
