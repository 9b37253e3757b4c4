//! Bytes in this machine's order, read by their layout.

use std::fmt;

use crate::layout::{Field, Layout, Shape};

/// A value of a C type. It displays on one line, with nothing in it that a terminal would obey.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "they are C's")]
pub enum Value<'a> {
    Unsigned(u64),
    Signed(i64),
    Boolean(bool),
    Pointer(u64),
    /// An enumerator, or another name that needs no quotes.
    Name(&'a str),
    Text(&'a str),
    Bytes(&'a [u8]),
    Array(Vec<Value<'a>>),
    Fields(Vec<(&'a str, Value<'a>)>),
}

impl Layout {
    /// Reads a value from the start of `bytes`. If they stop short, it has the members and elements
    /// that are there.
    pub fn read<'a>(&'a self, bytes: &'a [u8]) -> Option<Value<'a>> {
        // An array with no length takes the rest of a message.
        let is_open = self.size == 0 && matches!(self.shape, Shape::Characters | Shape::Array(_));
        let own = if is_open { bytes } else { &bytes[..self.size.min(bytes.len())] };
        Some(match &self.shape {
            Shape::Characters => text_in(own).map_or(Value::Bytes(own), Value::Text),
            Shape::Array(element) if element.is_byte() => {
                plain_text_in(own).map_or(Value::Bytes(own), Value::Text)
            }
            Shape::Array(element) if element.size > 0 => {
                Value::Array(own.chunks(element.size).map_while(|one| element.read(one)).collect())
            }
            Shape::Composite { fields, .. } => {
                let read = |field: &'a Field| Some((field.name.as_str(), field.read(bytes)?));
                Value::Fields(fields.iter().filter_map(read).collect())
            }
            Shape::Array(_) | Shape::Bytes => Value::Bytes(own),
            _ if !(1..=8).contains(&self.size) => Value::Bytes(own),
            _ => self.number(bits(bytes, 0, 8 * self.size)?, 8 * self.size),
        })
    }

    /// `width` is from 1 to 64.
    fn number(&self, unsigned: u64, width: usize) -> Value<'_> {
        let signed = (unsigned << (64 - width)).cast_signed() >> (64 - width);
        let plain =
            |is_signed| if is_signed { Value::Signed(signed) } else { Value::Unsigned(unsigned) };
        match &self.shape {
            Shape::Boolean if unsigned <= 1 => Value::Boolean(unsigned == 1),
            Shape::Pointer => Value::Pointer(unsigned),
            Shape::Integer { is_signed } => plain(*is_signed),
            Shape::Enum { is_signed, enumerators } => {
                let wanted = if *is_signed { signed.cast_unsigned() } else { unsigned };
                let found = enumerators.iter().find(|(_, value)| *value == wanted);
                found.map_or(plain(*is_signed), |(name, _)| Value::Name(name))
            }
            _ => Value::Unsigned(unsigned),
        }
    }
}

impl Field {
    fn read<'a>(&'a self, parent: &'a [u8]) -> Option<Value<'a>> {
        if self.bit_width == 0 {
            return self.layout.read(parent.get(self.bit_offset / 8..)?);
        }
        Some(self.layout.number(bits(parent, self.bit_offset, self.bit_width)?, self.bit_width))
    }
}

/// From 1 to 64 bits. A big-endian machine counts them from the most significant.
fn bits(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    if !(1..=64).contains(&width) {
        return None;
    }
    let skipped = offset % 8;
    let covering = bytes.get(offset / 8..)?.get(..(skipped + width).div_ceil(8))?;
    let mut window = [0; 16];
    window[..covering.len()].copy_from_slice(covering);
    let shift = if cfg!(target_endian = "little") { skipped } else { 128 - skipped - width };
    Some((u128::from_ne_bytes(window) >> shift) as u64 & u64::MAX >> (64 - width))
}

/// The string that starts an array. What follows its NUL is often left from earlier use.
fn text_in(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes.split(|&byte| byte == 0).next()?).ok()?;
    let is_text = !text.chars().any(|letter| letter.is_control() && !letter.is_ascii_whitespace());
    // An address such as `::1` starts with a zero too.
    let hides_data = text.is_empty() && bytes.len() <= 16 && bytes.iter().any(|&byte| byte != 0);
    (is_text && !hides_data).then_some(text)
}

/// The string in an array of `u8`, if showing that hides nothing. A short one is an address.
fn plain_text_in(bytes: &[u8]) -> Option<&str> {
    let text = text_in(bytes).filter(|text| text.len() > 1 && bytes.len() > 6)?;
    bytes[text.len()..].iter().all(|&byte| byte == 0).then_some(text)
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index| if index == 0 { "" } else { " " };
        match self {
            Self::Unsigned(number) => write!(f, "{number}"),
            Self::Signed(number) => write!(f, "{number}"),
            Self::Boolean(truth) => write!(f, "{truth}"),
            Self::Pointer(address) => write!(f, "{address:#x}"),
            Self::Name(name) => write!(f, "{}", name.escape_debug()),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => {
                f.write_str("<")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                f.write_str(">")
            }
            Self::Array(elements) => {
                f.write_str("[")?;
                for (index, element) in elements.iter().enumerate() {
                    write!(f, "{}{element}", separator(index))?;
                }
                f.write_str("]")
            }
            Self::Fields(fields) => {
                f.write_str("{")?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}{}={value}", separator(index), name.escape_debug())?;
                }
                f.write_str("}")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_text_only_if_that_hides_nothing() {
        for (is_signed, bytes, shown) in [
            (true, &b"ls\0stale"[..], r#""ls""#),
            (false, b"ls\0\0\0\0\0\0", r#""ls""#),
            (false, b"ls\0stale", "<6c73007374616c65>"),
            (false, &[10, 0, 0, 1], "<0a000001>"),
            (false, &[100, 64, 0, 0], "<64400000>"),
            (false, &[0x52, 0x54, 0, 0x12, 0x34, 0x56], "<525400123456>"),
        ] {
            let element = Layout { size: 1, shape: Shape::Integer { is_signed } };
            assert_eq!(Layout::array(element, bytes.len()).read(bytes).unwrap().to_string(), shown);
        }
    }
}
