//! Expressions that give the text for a `%s`.

use super::{Array, Int, Record};
use crate::abi::IntType;
use crate::printf::{Bitmap, write_hex, write_hex_bytes, write_joined, write_prefixed_hex};

/// Values and their names, in the order that the format lists them.
pub(crate) type Names = Box<[(u64, Box<[u8]>)]>;

#[derive(Debug, Clone)]
pub(crate) enum Text {
    Literal(Box<[u8]>),
    /// Characters in the record, up to a NUL.
    String(Array),
    /// The address of a constant string in the kernel.
    Pointer(Int),
    Choice(Int, Box<[Text; 2]>),
    /// A value, the delimiter, and the names of its bits.
    Flags(Int, Box<[u8]>, Names),
    Symbol(Int, Names),
    /// Bytes, their count, and the separator.
    Hex(Array, Int, &'static [u8]),
    /// Integers and their count.
    Elements(Array, Int),
    Bitmask(Array),
    BitList(Array),
    HexDump(Box<HexDump>),
}

impl Text {
    pub(crate) fn write(&self, record: &Record, out: &mut Vec<u8>) {
        match self {
            Self::Literal(text) => out.extend_from_slice(text),
            Self::String(array) => out.extend_from_slice(until_nul(array.bytes(record))),
            Self::Pointer(address) => {
                let address = address.eval(record);
                match record.strings.get(address) {
                    Some(string) => out.extend_from_slice(string),
                    None => write_hex(address, 1, out),
                }
            }
            Self::Choice(condition, texts) => {
                texts[usize::from(condition.eval(record) == 0)].write(record, out);
            }
            Self::Flags(value, delimiter, names) => {
                write_flags(value.eval(record), delimiter, names, out);
            }
            Self::Symbol(value, names) => {
                let value = value.eval(record);
                match names.iter().find(|(key, _)| *key == value) {
                    Some((_, name)) => out.extend_from_slice(name),
                    None => write_prefixed_hex(value, out),
                }
            }
            Self::Hex(array, length, separator) => {
                write_hex_bytes(array.prefix(length.count(record), record), separator, out);
            }
            Self::Elements(array, count) => {
                let elements = integers(array.bytes(record), array.element, record);
                out.push(b'{');
                write_joined(elements.take(count.count(record)), b",", out, write_prefixed_hex);
                out.push(b'}');
            }
            Self::Bitmask(array) => Bitmap::new(array.bytes(record), record.abi).write_mask(out),
            Self::BitList(array) => Bitmap::new(array.bytes(record), record.abi).write_list(out),
            Self::HexDump(dump) => dump.write(record, out),
        }
    }
}

/// The arguments of `__print_hex_dump`.
#[derive(Debug, Clone)]
pub(crate) struct HexDump {
    pub(super) prefix: Box<[u8]>,
    pub(super) with_offsets: bool,
    pub(super) row_size: usize,
    pub(super) group: IntType,
    pub(super) array: Array,
    pub(super) length: Int,
    pub(super) with_ascii: bool,
}

impl HexDump {
    /// Starts each row on a new line.
    fn write(&self, record: &Record, out: &mut Vec<u8>) {
        let bytes = self.array.prefix(self.length.count(record), record);
        for (index, row) in bytes.chunks(self.row_size).enumerate() {
            out.push(b'\n');
            out.extend_from_slice(&self.prefix);
            if self.with_offsets {
                write_hex((index * self.row_size) as u64, 8, out);
                out.extend_from_slice(b": ");
            }
            let start = out.len();
            let has_whole_groups = row.len().is_multiple_of(self.group.size.into());
            let group = if has_whole_groups { self.group } else { IntType::BYTE };
            let size = usize::from(group.size);
            write_joined(integers(row, group, record), b" ", out, |value, out| {
                write_hex(value, 2 * size, out);
            });
            if self.with_ascii {
                out.resize(start + 2 * self.row_size + self.row_size / size + 1, b' ');
                out.extend(
                    row.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'.' }),
                );
            }
        }
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    memchr::memchr(0, bytes).map_or(bytes, |end| &bytes[..end])
}

fn integers(bytes: &[u8], int_type: IntType, record: &Record) -> impl Iterator<Item = u64> {
    let abi = record.abi;
    bytes.chunks(int_type.size.into()).filter_map(move |element| abi.read(element, 0, int_type))
}

fn write_flags(mut value: u64, delimiter: &[u8], names: &Names, out: &mut Vec<u8>) {
    let mut separator: &[u8] = b"";
    for (mask, name) in names {
        if value == 0 {
            return;
        }
        if *mask != 0 && value & mask == *mask {
            out.extend_from_slice(separator);
            out.extend_from_slice(name);
            separator = delimiter;
            value &= !mask;
        }
    }
    if value != 0 {
        out.extend_from_slice(separator);
        write_prefixed_hex(value, out);
    }
}
