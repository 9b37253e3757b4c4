//! 64-bit Arm.

use code_image::{Image, LinkAddr, RawSymbol};

use super::{Policy, is_mapping_symbol, numbered};
use crate::flow::{Code, Decoder, Destination, Flow};

pub(super) struct Arm64;

impl Policy for Arm64 {
    fn code_start(&self, symbol: &RawSymbol, _image: Option<&Image>) -> Option<LinkAddr> {
        (!is_mapping_symbol(symbol)).then_some(LinkAddr(symbol.value))
    }

    fn syscall_prefix(&self) -> &'static str {
        "__arm64_"
    }

    fn instruction_alignment(&self) -> u64 {
        4
    }

    fn decoder(&self) -> Option<Decoder> {
        Some(decode)
    }

    fn register(&self, number: u16) -> Option<String> {
        match number {
            0..=29 => Some(format!("x{number}")),
            30 => Some("lr".to_owned()),
            31 => Some("sp".to_owned()),
            _ => None,
        }
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        numbered(name, "x", 31).or(numbered(name, "w", 31)).or((name == "sp").then_some(31))
    }
}

fn decode(code: Code<'_>) -> Option<(u64, Flow)> {
    // Instructions are little-endian even where data is not.
    let word = u32::from_le_bytes(*code.bytes.first_chunk()?);
    let far = Destination::Address(code.relative(word << 2, 28));
    let flow = match word >> 24 {
        0x14..=0x17 => Flow::Jump(far),
        0x94..=0x97 => Flow::Call(far),
        // `b.cond`, `cbz` and `cbnz`; then `tbz` and `tbnz`.
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::Branch(code.relative(word >> 5 << 2, 21)),
        0x36 | 0x37 | 0xb6 | 0xb7 => Flow::Branch(code.relative(word >> 5 << 2, 16)),
        // `br` and `ret`, but not `blr`.
        0xd6 | 0xd7 if word >> 21 & 7 != 1 => Flow::Leave,
        _ => Flow::Next,
    };
    Some((4, flow))
}
