//! Splits C source into tokens.

use super::{Result, Unsupported};
use crate::abi::{Abi, IntType};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Number(u64, IntType),
    /// What lies between the quotes, with its escapes.
    String(&'a [u8]),
    Punct(&'static str),
    End,
}

/// Longest first.
const PUNCTUATION: &[&str] = &[
    "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "(", ")", ",", "|", "{", "}", "[", "]",
    "?", ":", ";", "+", "-", "*", "/", "%", "&", "^", "~", "!", "<", ">", "=", ".",
];

pub(super) fn tokenize(source: &[u8], abi: Abi) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_ascii_start();
    while let Some(&first) = rest.first() {
        let (token, length) = match first {
            b'"' => quoted(rest).map(|string| (Token::String(string), string.len() + 2))?,
            b'\'' => {
                let character = quoted(rest)?;
                let [byte] = unescape(character)[..] else {
                    return Err(Unsupported::Expected("one character"));
                };
                (Token::Number(byte.into(), IntType::INT), character.len() + 2)
            }
            b'0'..=b'9' => (number(word(rest), abi)?, word(rest).len()),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => (Token::Name(word(rest)), word(rest).len()),
            _ => PUNCTUATION
                .iter()
                .find(|punct| rest.starts_with(punct.as_bytes()))
                .map(|punct| (Token::Punct(punct), punct.len()))
                .ok_or(Unsupported::Expected("a C token"))?,
        };
        tokens.push(token);
        rest = rest[length..].trim_ascii_start();
    }
    Ok(tokens)
}

fn word(source: &[u8]) -> &str {
    let length = source.iter().take_while(|&&c| c.is_ascii_alphanumeric() || c == b'_').count();
    str::from_utf8(&source[..length]).unwrap_or_default()
}

/// What lies between the quote that starts `source` and its partner.
fn quoted(source: &[u8]) -> Result<&[u8]> {
    let mut end = 1;
    loop {
        match source.get(end) {
            Some(b'\\') => end += 2,
            Some(&quote) if quote == source[0] => return Ok(&source[1..end]),
            Some(_) => end += 1,
            None => return Err(Unsupported::Expected("a closing quote")),
        }
    }
}

/// An integer constant, with the first type that its suffix allows and that can hold it.
fn number(word: &str, abi: Abi) -> Result<Token<'static>> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = &word[digits.len()..];
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let value =
        u64::from_str_radix(digits, radix).map_err(|_| Unsupported::Expected("an integer"))?;
    let unsigned = suffix.contains(['u', 'U']);
    let least_size = match suffix.matches(['l', 'L']).count() {
        0 => 4,
        1 => abi.long_size,
        _ => 8,
    };
    let int_type = [IntType::INT, IntType::unsigned(4), IntType::signed(8)]
        .into_iter()
        .filter(|each| if each.signed { !unsigned } else { unsigned || radix != 10 })
        .find(|each| each.size >= least_size && each.wrap(value) == value && value >> 63 == 0)
        .unwrap_or(IntType::unsigned(8));
    Ok(Token::Number(value, int_type))
}

/// Replaces C's escape sequences with the bytes that they stand for.
pub(crate) fn unescape(source: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(source.len());
    let mut rest = source;
    loop {
        let (byte, length) = match *rest {
            [] => return out,
            [b'\\', b'0'..=b'7', ..] => numeric_escape(rest, 1, 8),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => numeric_escape(rest, 2, 16),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        out.push(byte);
        rest = &rest[length..];
    }
}

/// The value and length of `\101` or `\x41`, whose digits begin at `start`.
fn numeric_escape(escape: &[u8], start: usize, radix: u32) -> (u8, usize) {
    let digits =
        escape.iter().take(4).skip(start).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, length) =
        digits.fold((0, start), |(value, length), digit| (value * radix + digit, length + 1));
    (value as u8, length)
}
