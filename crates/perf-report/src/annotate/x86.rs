//! Disassembles x86 in process, in the style of GNU objdump.

use std::ops::Range;

use code_image::{Image, LinkAddr};
use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, IntelFormatter, MemorySizeOptions, OpKind,
    Register,
};
use symbolizer::Architecture;

use super::disassembly::{Decoded, Syntax};

/// The mode that a file's code runs in, if it is x86's.
pub(super) fn bitness(image: &Image) -> Option<u32> {
    match Architecture::of_image(image) {
        Architecture::X86 => Some(32),
        Architecture::X86_64 => Some(64),
        _ => None,
    }
}

pub(super) fn decode(image: &Image, bits: u32, range: Range<u64>, syntax: Syntax) -> Vec<Decoded> {
    let bytes = image.bytes_at(LinkAddr(range.start)).unwrap_or_default();
    let mut formatter = formatter(syntax);
    let decoder = Decoder::with_ip(bits, bytes, range.start, DecoderOptions::NONE);
    let instructions =
        decoder.into_iter().take_while(|instruction| range.contains(&instruction.ip()));
    let decoded = instructions.map(|instruction| {
        let mut text = String::new();
        let target =
            if matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64) {
                formatter.format_mnemonic(&instruction, &mut text);
                text = format!("{text:<6} ");
                Some(instruction.near_branch_target())
            } else {
                // With no index to scale, the option would leave a comma behind.
                let has_index = instruction.memory_index() != Register::None;
                formatter.options_mut().set_always_show_scale(has_index);
                formatter.format(&instruction, &mut text);
                instruction.is_ip_rel_memory_operand().then(|| {
                    text.push_str("        # ");
                    instruction.ip_rel_memory_address()
                })
            };
        Decoded { address: instruction.ip(), text, target }
    });
    decoded.collect()
}

fn formatter(syntax: Syntax) -> Box<dyn Formatter> {
    let mut formatter: Box<dyn Formatter> = match syntax {
        Syntax::Att => Box::new(GasFormatter::new()),
        Syntax::Intel => Box::new(IntelFormatter::new()),
    };
    let options = formatter.options_mut();
    options.set_first_operand_char_index(7);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_rip_relative_addresses(true);
    options.set_show_branch_size(false);
    options.set_show_zero_displacements(true);
    options.set_memory_size_options(MemorySizeOptions::Always);
    formatter
}
