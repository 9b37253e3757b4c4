//! Keeps the names in a recording from acting on a terminal or breaking a line.

use std::borrow::Cow;

/// `name` with each control character written as an escape, such as `\x1b`. Every other byte is
/// kept, whether or not the whole is UTF-8.
#[inline]
pub fn printable(name: &[u8]) -> Cow<'_, [u8]> {
    // 0xc2 starts the UTF-8 form of the C1 controls. The fold has no early exit, so it vectorises.
    if name.iter().fold(false, |found, &byte| found | byte.is_ascii_control() | (byte == 0xc2)) {
        Cow::Owned(escaped(name))
    } else {
        Cow::Borrowed(name)
    }
}

#[cold]
fn escaped(name: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            let mut buffer = [0; 4];
            let bytes = character.encode_utf8(&mut buffer).as_bytes();
            if character.is_control() {
                text.extend(bytes.escape_ascii());
            } else {
                text.extend_from_slice(bytes);
            }
        }
        text.extend_from_slice(chunk.invalid());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn only_control_characters_are_escaped() {
        assert_eq!(*printable(b"a\x1b[2J\nb"), *b"a\\x1b[2J\\nb");
        assert_eq!(*printable("µs\u{9b}".as_bytes()), *"µs\\xc2\\x9b".as_bytes());
        assert_eq!(*printable(b"cut \xc2"), *b"cut \xc2");
    }
}
