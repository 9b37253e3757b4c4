//! Keeps the names in a recording from acting on a terminal or breaking a line.

use std::borrow::Cow;

use code_image::{Escape, escape_controls};

/// `name` with each control character, those of bidirectional text too, written as an escape such
/// as `\x1b`. Every other byte is kept, whether or not the whole is UTF-8.
#[inline]
pub fn printable(name: &[u8]) -> Cow<'_, [u8]> {
    // Every control has one of these bytes. The fold has no early exit, so it vectorises.
    if name.iter().fold(false, |found, &byte| found | is_control_byte(byte)) {
        Cow::Owned(escaped(name))
    } else {
        Cow::Borrowed(name)
    }
}

/// As [`printable`], with an escape too for each byte that is not UTF-8.
pub fn printable_text(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in printable(name).utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// What a terminal with 8-bit characters obeys.
#[inline]
fn is_control_byte(byte: u8) -> bool {
    byte & 0x7f < 0x20 || byte == 0x7f
}

#[cold]
fn escaped(name: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for chunk in name.utf8_chunks() {
        text.extend_from_slice(escape_controls(chunk.valid(), Escape::Bytes, &[]).as_bytes());
        for &byte in chunk.invalid() {
            if is_control_byte(byte) { text.extend(byte.escape_ascii()) } else { text.push(byte) }
        }
    }
    text
}

/// The size of a page as perf writes it: `4K`, `2M`, or `N/A` for zero.
pub fn page_size_text(size: u64) -> String {
    if size == 0 {
        return "N/A".into();
    }
    let power = (size.ilog(1024) as usize).min(3);
    format!("{}{}", size >> (10 * power), ["B", "K", "M", "G"][power])
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn only_control_characters_are_escaped() {
        assert_eq!(*printable(b"a\x1b[2J\nb"), *b"a\\x1b[2J\\nb");
        assert_eq!(*printable("µs\u{9b}".as_bytes()), *"µs\\xc2\\x9b".as_bytes());
        assert_eq!(*printable(b"cut \xc2"), *b"cut \xc2");
        assert_eq!(*printable(b"\xe9\x9b2J"), *b"\xe9\\x9b2J");
        assert_eq!(*printable("名\u{202e}".as_bytes()), *"名\\xe2\\x80\\xae".as_bytes());
    }
}
