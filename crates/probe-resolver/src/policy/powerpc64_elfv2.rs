//! 64-bit PowerPC with the second ELF ABI.
//!
//! A function that needs the TOC pointer sets it up at its symbol's address, the global entry.
//! Calls from the same file have it already and go to the local entry, a little further on. Every
//! call passes the local entry, so that is where a probe belongs.

use code_image::RawSymbol;

use super::{Policy, numbered};
use crate::instruction::{Code, Decoder, Destination, Flow};

pub(super) struct ElfV2;

/// The two instructions that compilers emit, for symbols that do not state the distance.
const USUAL_LOCAL_ENTRY: u64 = 8;

impl Policy for ElfV2 {
    fn entry_offset(&self, symbol: &RawSymbol) -> u64 {
        match symbol.other.map(|other| other >> 5) {
            None => USUAL_LOCAL_ENTRY,
            Some(power @ 2..=6) => 1 << power,
            Some(_) => 0,
        }
    }

    /// Old kernels define each system call as `SyS_name`, with `sys_name` as an alias.
    fn demoted_aliases(&self) -> fn(&[u8]) -> bool {
        |name| {
            let name = name.strip_prefix(b".").unwrap_or(name);
            name.starts_with(b"SyS") || name.starts_with(b"compat_SyS")
        }
    }

    fn instruction_alignment(&self) -> u64 {
        4
    }

    fn decoder(&self) -> Option<Decoder> {
        Some(decode)
    }

    fn register(&self, number: u16) -> Option<String> {
        match number {
            0..=31 => Some(format!("gpr{number}")),
            65 | 108 => Some("link".to_owned()),
            66 | 109 => Some("ctr".to_owned()),
            _ => None,
        }
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        numbered(name, "r", 32).or(numbered(name, "", 32))
    }

    fn has_numeric_registers(&self) -> bool {
        true
    }
}

fn decode(code: Code<'_>) -> Option<(u64, Flow)> {
    let word = code.word()?;
    let far = Destination::Address(code.relative(word & !3, 26));
    let sets_link = word & 1 == 1;
    let flow = match word >> 26 {
        18 if sets_link => Flow::Call(far),
        18 => Flow::Jump(far),
        16 if !sets_link => Flow::Branch(code.relative(word & !3, 16)),
        // `bclr` and `bcctr`.
        19 if !sets_link && matches!(word >> 1 & 0x3ff, 16 | 528) => Flow::Leave,
        _ => Flow::Next,
    };
    Some((4, flow))
}
