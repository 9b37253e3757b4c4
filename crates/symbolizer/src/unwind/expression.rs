//! Runs the DWARF expressions of unwind tables.

use gimli::{EndianSlice, EvaluationResult, Location, Piece, RunTimeEndian, Value};

use super::StackEnd;
use super::arch::Layout;
use super::state::{Registers, Stack};

/// Expressions may loop. Real ones have about ten operations.
const MAX_OPERATIONS: u32 = 256;

pub(super) fn evaluate(
    code: &[u8],
    cfa: Option<u64>,
    layout: &Layout,
    registers: &Registers,
    stack: &Stack<'_>,
) -> Result<u64, StackEnd> {
    let endian = if stack.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
    let mut evaluation = gimli::Expression(EndianSlice::new(code, endian)).evaluation(encoding);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut progress = evaluation.evaluate();
    loop {
        progress = match progress.map_err(|_| StackEnd::Damaged)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresMemory { address, size, .. } => {
                evaluation.resume_with_memory(Value::Generic(stack.number(address, size)?))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                let slot = layout.slot(register).ok_or(StackEnd::NoUnwindTable)?;
                evaluation.resume_with_register(Value::Generic(registers.require(slot)?))
            }
            _ => return Err(StackEnd::Damaged),
        };
    }
    match evaluation.as_result() {
        [Piece { location: Location::Address { address }, .. }] => Ok(*address),
        _ => Err(StackEnd::Damaged),
    }
}
