//! Reads a code object: a function's name, its file and its lines.

use perfdata_format::Language;

use super::Layout;
use super::lines::Lines;
use crate::functions::{FunctionId, Functions};
use crate::memory::Memory;

const LONGEST_TEXT: usize = 16 << 10;
const LARGEST_LINE_TABLE: usize = 4 << 20;

pub(super) struct Code {
    /// Absent for the interpreter's own scraps of code, which no traceback shows.
    pub(super) function: Option<FunctionId>,
    lines: Lines,
}

impl Code {
    /// Fails unless what is at `address` has two well-formed strings where a code object has.
    pub(super) fn read(
        memory: &impl Memory,
        layout: &Layout,
        address: u64,
        functions: &Functions,
    ) -> Option<Self> {
        let name = text(memory, layout, memory.pointer(address, layout.code_name)?)?;
        let file = text(memory, layout, memory.pointer(address, layout.code_file)?)?;
        let first_line = u32::try_from(memory.i32(address, layout.code_first_line)?).ok()?;
        let table = memory.pointer(address, layout.code_lines).and_then(|table| {
            let start = table.checked_add(layout.bytes_data.into())?;
            memory.bytes(start, memory.word(table, layout.bytes_size)?, LARGEST_LINE_TABLE)
        });
        // From 3.13 such a frame waits for each `__init__` to return.
        let is_scrap = name == "__init__" && file == name;
        Some(Self {
            function: (!is_scrap)
                .then(|| functions.add(Language::Python, &name, &file, first_line)),
            lines: table
                .map(|table| Lines::parse(layout.minor, &table, first_line))
                .unwrap_or_default(),
        })
    }

    /// Before its first instruction, a frame's is negative.
    pub(super) fn line_at(&self, layout: &Layout, instruction: i32) -> u32 {
        let size = if layout.minor == 10 { 2 } else { 1 };
        self.lines.at(instruction.max(0).cast_unsigned().saturating_mul(size))
    }
}

/// Only the compact form, in which the characters follow the header, is used for names.
fn text(memory: &impl Memory, layout: &Layout, address: u64) -> Option<String> {
    let state = memory.i32(address, layout.text_state)? >> layout.text_kind_bit;
    let (size, is_compact, is_ascii) = (state & 7, state & 8 != 0, state & 16 != 0);
    if !is_compact || !matches!((size, is_ascii), (1, _) | (2 | 4, false)) {
        return None;
    }
    let start = address
        .checked_add(if is_ascii { layout.ascii_size } else { layout.compact_size }.into())?;
    let with_end = memory.word(address, layout.text_length)?.checked_add(1)?;
    let bytes = memory.bytes(start, with_end.checked_mul(size as u64)?, LONGEST_TEXT)?;
    let number =
        |character: &[u8]| character.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte));
    let mut numbers = Vec::from_iter(bytes.chunks_exact(size as usize).map(number));
    let is_sound =
        numbers.pop() == Some(0) && !(is_ascii && numbers.iter().any(|&number| number > 0x7f));
    // A file name that is not UTF-8 has surrogates in it.
    let character = |number| char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER);
    is_sound.then(|| numbers.into_iter().map(character).collect())
}
