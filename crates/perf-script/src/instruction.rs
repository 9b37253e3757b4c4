//! The `insn`, `insnlen` and `disasm` fields.

use perf_session::{FrameCache, Sample};

use crate::digits::Line;
use crate::disassembly;
use crate::fields::Fields;

pub(crate) const LONGEST_X86_INSTRUCTION: usize = 15;

/// As [`write`], for a trace, which comes to the same instructions again and again.
#[inline]
pub(crate) fn write_decoded(
    sample: &Sample<'_>,
    fields: Fields,
    texts: &mut FrameCache<u8>,
    line: &mut Vec<u8>,
) {
    let text = texts.get(sample.key(sample.ip()), |text| write(sample, fields, text));
    line.text(text);
    if text.is_empty() && fields.contains(Fields::INSNLEN) {
        line.text(b" ilen: 0");
    }
}

/// Writes nothing where the code cannot be read.
pub(crate) fn write(sample: &Sample<'_>, fields: Fields, line: &mut Vec<u8>) {
    let mut code = [0; LONGEST_X86_INSTRUCTION];
    let instruction = sample.locate(sample.ip()).and_then(|at| at.x86_instruction(&mut code));
    let Some(instruction) = instruction else { return };
    if fields.contains(Fields::INSNLEN) {
        line.text(b" ilen: ");
        line.decimal(instruction.len(), 0);
    }
    if fields.contains(Fields::INSN) {
        line.text(b" insn:");
        for byte in instruction {
            line.format(format_args!(" {byte:02x}"));
        }
    }
    if fields.contains(Fields::DISASM) {
        line.text(b"\t\t");
        disassembly::write(sample, sample.ip().address, instruction, line);
    }
}
