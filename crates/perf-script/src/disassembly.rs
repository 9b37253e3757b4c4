//! One x86 instruction as text, in AT&T's syntax.

use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, OpKind};
use perf_session::Sample;

use crate::digits::Line;
use crate::place::write_symbol;

/// Writes `code`, which is at `address` in the sampled process. A branch's target is named.
pub(crate) fn write(sample: &Sample<'_>, address: u64, code: &[u8], line: &mut Vec<u8>) {
    let locate = |address| sample.locate(sample.frame_at(address));
    let is_64_bit = locate(address).is_none_or(|at| at.dso().module().is_64_bit());
    let bits = if is_64_bit { 64 } else { 32 };
    let instruction = Decoder::with_ip(bits, code, address, DecoderOptions::NONE).decode();

    let (mut formatter, mut text) = (GasFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);

    let target = instruction.near_branch_target();
    let is_direct = matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
    let destination = is_direct.then(|| locate(target)).flatten();
    if destination.is_some_and(|at| at.symbol().is_some()) {
        formatter.format_mnemonic(&instruction, &mut text);
        line.format(format_args!("{text} "));
        write_symbol(destination, target, true, line);
    } else {
        formatter.format(&instruction, &mut text);
        line.text(text.as_bytes());
    }
}
