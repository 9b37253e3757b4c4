//! Keeps text from a file from acting on a terminal.

/// Whether a terminal would act on `character` instead of showing it: it is a C0 or C1 control, or
/// reorders the text after it. A name from a file must not be printed with one in it.
pub fn drives_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// What [`escape_controls`] writes in place of a character.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Escape {
    /// Its bytes in UTF-8, as in `\n` and `\xc2\x9b`.
    Bytes,
    /// Its number, as in `\x0a` and `\x9b`.
    Hex,
    /// As in Rust's `\n` and `\u{9b}`.
    Rust,
    /// As in JSON's `\u000a` and `\u009b`.
    Json,
    /// Always this.
    Fixed(char),
}

/// `text` with an escape for each character that [`drives_terminal`], apart from those in `kept`.
#[doc(hidden)]
pub fn escape_controls(text: &str, escape: Escape, kept: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if !drives_terminal(character) || kept.contains(&character) {
            safe.push(character);
            continue;
        }
        match escape {
            Escape::Bytes => {
                let mut buffer = [0; 4];
                let bytes = character.encode_utf8(&mut buffer).as_bytes();
                safe.extend(bytes.escape_ascii().map(char::from));
            }
            Escape::Hex => safe += &format!("\\x{:02x}", u32::from(character)),
            Escape::Rust => safe.extend(character.escape_default()),
            Escape::Json => safe += &format!("\\u{:04x}", u32::from(character)),
            Escape::Fixed(replacement) => safe.push(replacement),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_leaves_other_characters_alone() {
        for (escape, expected) in [
            (Escape::Bytes, "é\t\\n\\xc2\\x9b"),
            (Escape::Hex, "é\t\\x0a\\x9b"),
            (Escape::Rust, "é\t\\n\\u{9b}"),
            (Escape::Json, "é\t\\u000a\\u009b"),
            (Escape::Fixed('?'), "é\t??"),
        ] {
            assert_eq!(escape_controls("é\t\n\u{9b}", escape, &['\t']), expected);
        }
    }
}
