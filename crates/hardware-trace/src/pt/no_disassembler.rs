//! Stands in for the disassembler in a build that refuses Intel PT.

use super::instruction::Instruction;

pub(super) fn instructions(_: &[u8], _: u64, _: u32) -> impl Iterator<Item = Instruction> {
    std::iter::empty()
}
