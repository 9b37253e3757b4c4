//! eBPF instructions.

pub(crate) const INSTRUCTION_SIZE: usize = 8;

/// One instruction, as the kernel reads it.
pub(crate) type Instruction = [u8; INSTRUCTION_SIZE];

/// A register's number.
pub(crate) type Register = u8;

pub(crate) fn encode(
    code: u8,
    to: Register,
    from: Register,
    offset: i16,
    value: i32,
) -> Instruction {
    let registers = if cfg!(target_endian = "little") { from << 4 | to } else { to << 4 | from };
    let ([a, b], [c, d, e, f]) = (offset.to_ne_bytes(), value.to_ne_bytes());
    [code, registers, a, b, c, d, e, f]
}
