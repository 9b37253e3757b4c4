//! 64-bit Arm.

use code_image::{Image, LinkAddr, RawSymbol};

use super::{Policy, is_mapping_symbol, numbered};
use crate::instruction::{Code, Decoder, Destination, Flow};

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
    through_slot(code).or_else(|| Some((4, flow(code, word(code, 0)?))))
}

/// Instructions are little-endian even where data is not.
fn word(code: Code<'_>, index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*code.bytes.get(4 * index..)?.first_chunk()?))
}

fn flow(code: Code<'_>, word: u32) -> Flow {
    let far = Destination::Address(code.relative(word << 2, 28));
    match word >> 24 {
        0x14..=0x17 => Flow::Jump(far),
        0x94..=0x97 => Flow::Call(far),
        // `b.cond`, `cbz` and `cbnz`; then `tbz` and `tbnz`.
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::Branch(code.relative(word >> 5 << 2, 21)),
        0x36 | 0x37 | 0xb6 | 0xb7 => Flow::Branch(code.relative(word >> 5 << 2, 16)),
        // `br` and `ret`, but not `blr`.
        0xd6 | 0xd7 if word >> 21 & 7 != 1 => Flow::Leave,
        _ => Flow::Next,
    }
}

/// `adrp xA, slot; ldr xB, [xA, slot]; ...; blr xB` or `br xB`, taken as one instruction.
fn through_slot(code: Code<'_>) -> Option<(u64, Flow)> {
    const MAX_INSTRUCTIONS: usize = 12;
    let adrp = word(code, 0).filter(|word| word & 0x9f00_0000 == 0x9000_0000)?;
    let pages = ((adrp >> 5 << 2 | adrp >> 29 & 3) << 11).cast_signed() >> 11;
    let page = (code.address & !0xfff).wrapping_add_signed(i64::from(pages) << 12);
    let mut loaded = None;
    for index in 1..MAX_INSTRUCTIONS {
        let (word, length) = (word(code, index)?, 4 * (index as u64 + 1));
        let source = word >> 5 & 31;
        let slot = loaded.filter(|&(register, _)| register == source).map(|(_, slot)| slot);
        match word & !0x3e0 {
            0xd63f_0000 => return Some((length, Flow::Call(slot?))),
            0xd61f_0000 => return Some((length, Flow::Jump(slot?))),
            _ if loaded.is_none() && word >> 22 == 0x3e5 && source == adrp & 31 => {
                let offset = u64::from(word >> 10 & 0xfff) * 8;
                loaded = Some((word & 31, Destination::Slot(page.wrapping_add(offset))));
            }
            _ if !matches!(flow(code, word), Flow::Next) => return None,
            _ => {}
        }
    }
    None
}
