//! A decoded argument or result, and its two forms: text and JSON.

use std::fmt::{self, Display, Formatter, Write};

use perf_session::{printable, printable_text};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::abi::Constant;

#[derive(Clone, Debug)]
pub(super) enum Value<'d> {
    Signed(i64),
    Unsigned(u64),
    Hexadecimal(u64),
    Octal(u64),
    /// Constants, and whatever they leave unexplained.
    Constants(Vec<Constant>, Option<Box<Value<'d>>>),
    /// Words of our own, such as an address and port.
    Words(String),
    /// The traced program's own bytes.
    Text {
        bytes: &'d [u8],
        is_cut: bool,
    },
    Descriptor {
        number: i32,
        file: Option<Vec<u8>>,
    },
    List {
        items: Vec<Value<'d>>,
        is_cut: bool,
    },
    Structure(Vec<(&'d str, Value<'d>)>),
}

impl Value<'_> {
    /// Whether it says nothing: a zero that has no name, or a null pointer.
    pub(super) fn is_blank(&self) -> bool {
        match self {
            Self::Signed(0) | Self::Unsigned(0) | Self::Hexadecimal(0) => true,
            Self::Constants(constants, rest) => {
                constants.is_empty() && rest.as_ref().is_none_or(|rest| rest.is_blank())
            }
            _ => false,
        }
    }

    /// Whether some of it was not copied.
    pub(super) fn is_cut(&self) -> bool {
        match self {
            Self::Text { is_cut, .. } => *is_cut,
            Self::List { items, is_cut } => *is_cut || items.iter().any(Self::is_cut),
            Self::Structure(members) => members.iter().any(|(_, member)| member.is_cut()),
            _ => false,
        }
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Signed(number) => number.serialize(out),
            Self::Unsigned(number) => number.serialize(out),
            Self::Hexadecimal(_) | Self::Octal(_) | Self::Words(_) => out.collect_str(self),
            Self::Constants(constants, Some(rest)) if constants.is_empty() => rest.serialize(out),
            Self::Constants(constants, rest) => {
                let names = constants.iter().map(Constant::full_name);
                let words = Vec::from_iter(names.chain(rest.iter().map(Box::to_string)));
                words.join("|").serialize(out)
            }
            Self::Text { bytes, .. } => json_text(bytes).serialize(out),
            Self::Descriptor { number, file } => {
                json!({ "fd": number, "file": file.as_deref().map(json_text) }).serialize(out)
            }
            Self::List { items, .. } => items.serialize(out),
            Self::Structure(members) => {
                out.collect_map(members.iter().map(|(name, value)| (name, value)))
            }
        }
    }
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signed(number) => write!(f, "{number}"),
            Self::Unsigned(number) => write!(f, "{number}"),
            Self::Hexadecimal(0) | Self::Octal(0) => f.write_str("0"),
            Self::Hexadecimal(number) => write!(f, "{number:#x}"),
            Self::Octal(number) => write!(f, "0{number:o}"),
            Self::Constants(constants, rest) => {
                let names = constants.iter().map(|constant| &constant.name as &dyn Display);
                write_joined(f, names.chain(rest.iter().map(|rest| rest as _)), "|")
            }
            Self::Words(words) => f.write_str(words),
            Self::Text { bytes, is_cut } => {
                write!(f, "\"{}\"{}", Escaped(bytes, '"'), if *is_cut { "..." } else { "" })
            }
            Self::Descriptor { number, file: None } => write!(f, "{number}"),
            Self::Descriptor { number, file: Some(file) } => {
                write!(f, "{number}<{}>", Escaped(file, '>'))
            }
            Self::List { items, is_cut } => {
                f.write_char('[')?;
                let items = items.iter().map(|item| item as &dyn Display);
                write_joined(f, items.chain(is_cut.then_some(&"..." as _)), ", ")?;
                f.write_char(']')
            }
            Self::Structure(members) => {
                f.write_char('{')?;
                write_joined(f, members.iter().map(Named), ", ")?;
                f.write_char('}')
            }
        }
    }
}

/// Displays as `name: value`.
pub(super) struct Named<'v, 'd>(pub(super) &'v (&'d str, Value<'d>));

impl Display for Named<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, value) = self.0;
        write!(f, "{}: {value}", String::from_utf8_lossy(&printable(name.as_bytes())))
    }
}

/// Bytes as in a C string, so that they can neither act on a terminal nor hold the closing character.
struct Escaped<'b>(&'b [u8], char);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(bytes, closing) = *self;
        for chunk in bytes.utf8_chunks() {
            let mut characters = chunk.valid().chars().peekable();
            while let Some(character) = characters.next() {
                match character {
                    _ if character == closing => write!(f, "\\{closing}")?,
                    '\\' | '\n' | '\r' | '\t' => write!(f, "{}", character.escape_default())?,
                    '\0' if !characters.peek().is_some_and(char::is_ascii_digit) => {
                        f.write_str("\\0")?
                    }
                    ' '..='~' => f.write_char(character)?,
                    '\0'..='\x7f' => write!(f, "\\x{:02x}", u32::from(character))?,
                    _ => f.write_str(&printable_text(character.to_string().as_bytes()))?,
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

pub(super) fn write_joined(
    out: &mut impl Write,
    items: impl Iterator<Item = impl Display>,
    separator: &str,
) -> fmt::Result {
    for (index, item) in items.enumerate() {
        write!(out, "{}{item}", if index == 0 { "" } else { separator })?;
    }
    Ok(())
}

/// A byte that is not UTF-8 is written as `\xff` is.
pub(super) fn json_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}
