//! Reads a `Method`: its name, its source file and its lines.

use std::ops::Range;

use perfdata_format::Language;

use super::numbers::Numbers;
use super::tables::Tables;
use crate::functions::{FunctionId, Functions};
use crate::memory::Memory;

const HAS_LINES: u8 = 1;
const LARGEST_METHOD: usize = 1 << 20;

/// A `Method` points to its constant part, which its bytecodes and then its lines follow. Its names are
/// entries of its class's constant pool.
pub(super) struct MethodLayout {
    major_version: u32,
    constant_part: u32,
    constant_part_size: u32,
    size_in_words: u32,
    flags: u32,
    code_size: u32,
    name_index: u32,
    pool: u32,
    pool_size: u32,
    file_index: u32,
    class: u32,
    class_name: u32,
    symbol_length: u32,
    symbol_text: u32,
}

pub(super) struct Method {
    pub(super) function: FunctionId,
    pub(super) bytecodes: Range<u64>,
    /// From which bytecode on which line holds.
    lines: Vec<(u32, u32)>,
}

impl MethodLayout {
    pub(super) fn of(tables: &Tables, major_version: u32) -> Option<Self> {
        let at = |name| tables.offset(name);
        Some(Self {
            major_version,
            constant_part: at("Method::_constMethod")?,
            constant_part_size: tables.size("ConstMethod")?,
            size_in_words: at("ConstMethod::_constMethod_size")?,
            flags: at("ConstMethod::_flags").or(at("ConstMethod::_flags._flags"))?,
            code_size: at("ConstMethod::_code_size")?,
            name_index: at("ConstMethod::_name_index")?,
            pool: at("ConstMethod::_constants")?,
            pool_size: tables.size("ConstantPool")?,
            file_index: at("ConstantPool::_source_file_name_index")?,
            class: at("ConstantPool::_pool_holder")?,
            class_name: at("Klass::_name")?,
            symbol_length: at("Symbol::_length")?,
            symbol_text: at("Symbol::_body")?,
        })
    }

    pub(super) fn read(
        &self,
        memory: &impl Memory,
        address: u64,
        functions: &Functions,
    ) -> Option<Method> {
        let constant = memory.pointer(address, self.constant_part)?;
        let pool = memory.pointer(constant, self.pool)?;
        let entry = |index: u16| {
            self.symbol(memory, memory.pointer(pool, self.pool_size + 8 * u32::from(index))?)
        };
        let name = entry(memory.u16(constant, self.name_index)?)?;
        let class = self
            .symbol(memory, memory.pointer(memory.pointer(pool, self.class)?, self.class_name)?)?;
        let file = memory.u16(pool, self.file_index).filter(|&index| index != 0).and_then(entry);

        let start = constant.checked_add(self.constant_part_size.into())?;
        let bytecodes = start..start.checked_add(memory.u16(constant, self.code_size)?.into())?;
        let lines = self.lines(memory, constant, bytecodes.end).unwrap_or_default();
        let first_line = lines.iter().map(|&(_, line)| line).min().unwrap_or(0);
        // A hidden class, such as a lambda's, has its address in its name.
        let class = class.split("+0x").next()?;
        let name = format!("{}.{name}", class.replace('/', "."));
        let folder = class.rfind('/').map_or("", |slash| &class[..=slash]);
        let file = file.map(|file| format!("{folder}{file}")).unwrap_or_default();
        Some(Method {
            function: functions.add(Language::Java, &name, &file, first_line),
            bytecodes,
            lines,
        })
    }

    /// What is not a symbol seldom reads as text.
    fn symbol(&self, memory: &impl Memory, address: u64) -> Option<String> {
        let length = memory.u16(address, self.symbol_length)?;
        let bytes =
            memory.bytes(address.checked_add(self.symbol_text.into())?, length.into(), 4096)?;
        let is_text = !bytes.is_empty() && !bytes.iter().any(u8::is_ascii_control);
        is_text.then(|| decode(&bytes))?
    }

    fn lines(&self, memory: &impl Memory, constant: u64, start: u64) -> Option<Vec<(u32, u32)>> {
        memory.byte(constant, self.flags).filter(|flags| flags & HAS_LINES != 0)?;
        let size = 8 * u64::try_from(memory.i32(constant, self.size_in_words)?).ok()?;
        let bytes = memory.bytes(start, size.checked_sub(start - constant)?, LARGEST_METHOD)?;
        let mut numbers = Numbers::new(&bytes, self.major_version);
        let (mut lines, mut index, mut line) = (Vec::new(), 0u32, 0u32);
        loop {
            let (bytecodes, change) = match numbers.byte()? {
                0 => break,
                0xff => (numbers.signed()?, numbers.signed()?),
                both => (i32::from(both >> 3), i32::from(both & 7)),
            };
            (index, line) =
                (index.wrapping_add_signed(bytecodes), line.wrapping_add_signed(change));
            lines.push((index, line));
        }
        lines.sort_by_key(|&(index, _)| index);
        Some(lines)
    }
}

/// Java's form of UTF-8 gives a character beyond U+FFFF as its two halves in UTF-16.
fn decode(bytes: &[u8]) -> Option<String> {
    let unit = |sequence: &[u8]| {
        let (first, rest) = sequence.split_first()?;
        let high = match (first, rest.len()) {
            (0..0x80, 0) => *first,
            (0xc0..0xe0, 1) => first & 0x1f,
            (0xe0..0xf0, 2) => first & 0x0f,
            _ => return None,
        };
        Some(rest.iter().fold(u16::from(high), |unit, byte| unit << 6 | u16::from(byte & 0x3f)))
    };
    let units: Option<Vec<u16>> = bytes.chunk_by(|_, next| next & 0xc0 == 0x80).map(unit).collect();
    String::from_utf16(&units?).ok()
}

impl Method {
    /// The line of the bytecode at this offset, or zero.
    pub(super) fn line_at(&self, index: u32) -> u32 {
        let after = self.lines.partition_point(|&(start, _)| start <= index);
        self.lines[..after].last().map_or(0, |&(_, line)| line)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_in_javas_form_of_utf_8() {
        assert_eq!(
            super::decode(b"a\xc3\xa9\xed\xa0\xb5\xed\xb2\x9c").as_deref(),
            Some("a\u{e9}\u{1d49c}")
        );
        assert_eq!(super::decode(b"a\x80"), None);
    }
}
