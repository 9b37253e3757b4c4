//! `PERF_RECORD_TEXT_POKE`: the kernel changed its own code.

use perf_session::KernelCode;

use crate::body::Body;
use crate::digits::Line;
use crate::place::write_symbol;

const ROW: usize = 16;

/// Writes what follows the name of its type, or nothing if it is too short for its fields.
pub(crate) fn write(mut body: Body<'_>, kernel: KernelCode<'_>, line: &mut Vec<u8>) -> Option<()> {
    let (address, old_length, new_length) = (body.u64()?, body.u16()?, body.u16()?);
    let (old, new) = (body.bytes(old_length.into())?, body.bytes(new_length.into())?);
    line.format(format_args!(" {address:x} "));
    if let Some(location) = kernel.locate(address).filter(|at| at.symbol().is_some()) {
        write_symbol(Some(location), address, true, line);
    }
    line.format(format_args!(" old len {old_length} new len {new_length}\n"));
    for (age, bytes) in [("Old", old), ("New", new)] {
        for row in bytes.chunks(ROW) {
            line.format(format_args!("            {age} bytes:"));
            for byte in row {
                line.format(format_args!(" {byte:02x}"));
            }
            line.push(b'\n');
        }
    }
    Some(())
}
