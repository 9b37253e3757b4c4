//! The source lines of one function as DWARF 4: a unit that covers it, and that unit's line program.

use foldhash::HashMap;

use super::bytes::Encoder;
use super::functions::Function;

const VERSION: u16 = 4;
const ADDRESS_SIZE: u8 = 8;

/// The one kind of entry: a compilation unit with no children.
const ABBREVIATIONS: &[u8] = &[
    1, 0x11, 0, // DW_TAG_compile_unit
    0x03, 0x08, // DW_AT_name, DW_FORM_string
    0x10, 0x17, // DW_AT_stmt_list, DW_FORM_sec_offset
    0x11, 0x01, // DW_AT_low_pc, DW_FORM_addr
    0x12, 0x07, // DW_AT_high_pc, DW_FORM_data8
    0, 0, 0,
];

/// The usual values, from `minimum_instruction_length` to `standard_opcode_lengths`.
const LINE_PARAMETERS: &[u8] = &[1, 1, 1, -5i8 as u8, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const DW_LNS_COPY: &[u8] = &[1];
const DW_LNS_ADVANCE_PC: &[u8] = &[2];
const DW_LNS_ADVANCE_LINE: &[u8] = &[3];
const DW_LNS_SET_FILE: &[u8] = &[4];
const DW_LNE_END_SEQUENCE: &[u8] = &[0, 1, 1];
const DW_LNE_SET_ADDRESS: &[u8] = &[0, 1 + ADDRESS_SIZE, 2];

/// The names and contents of the sections for a function at `start`, if it has lines.
pub(super) fn sections(
    function: &Function<'_>,
    start: u64,
    is_big_endian: bool,
) -> Vec<(&'static str, Vec<u8>)> {
    let Some(first) = function.lines.first() else { return Vec::new() };
    let mut info = Encoder::new(is_big_endian);
    info.with_length(|unit| {
        unit.u16(VERSION);
        unit.u32(0); // The offset of its abbreviations.
        unit.raw(&[ADDRESS_SIZE, ABBREVIATIONS[0]]);
        unit.text(first.file);
        unit.u32(0); // The offset of its line program.
        unit.u64(start);
        unit.u64(function.size);
    });
    let mut lines = Encoder::new(is_big_endian);
    lines.with_length(|program| write_program(function, start, program));
    vec![
        (".debug_abbrev", ABBREVIATIONS.to_vec()),
        (".debug_info", info.bytes),
        (".debug_line", lines.bytes),
    ]
}

fn write_program(function: &Function<'_>, start: u64, out: &mut Encoder) {
    let mut file_numbers = HashMap::default();
    out.u16(VERSION);
    out.with_length(|header| {
        header.raw(LINE_PARAMETERS);
        header.raw(&[0]); // No directories.
        for line in &function.lines {
            let number = file_numbers.len() as i64 + 1;
            file_numbers.entry(line.file).or_insert_with(|| {
                // An empty name would end the list.
                header.text(if line.file.is_empty() { b"??" } else { line.file });
                header.raw(&[0, 0, 0]); // Its directory, time and size.
                number
            });
        }
        header.raw(&[0]);
    });

    out.raw(DW_LNE_SET_ADDRESS);
    out.u64(start);
    let (mut offset, mut number) = (0, 1);
    for line in function.lines.iter().take_while(|line| line.offset < function.size) {
        out.raw(DW_LNS_SET_FILE);
        out.leb128(file_numbers[line.file]);
        out.raw(DW_LNS_ADVANCE_PC);
        out.leb128((line.offset - offset) as i64);
        out.raw(DW_LNS_ADVANCE_LINE);
        out.leb128(i64::from(line.line) - number);
        out.raw(DW_LNS_COPY);
        (offset, number) = (line.offset, line.line.into());
    }
    out.raw(DW_LNS_ADVANCE_PC);
    out.leb128((function.size - offset) as i64);
    out.raw(DW_LNE_END_SEQUENCE);
}
