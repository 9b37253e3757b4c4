//! 32-bit Arm, where the lowest bit of a function's address says that it is Thumb code.

use code_image::{Image, LinkAddr, RawSymbol};

use super::{Policy, is_mapping_symbol, nth, numbered, position};

pub(super) struct Arm;

const REGISTERS: &str = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc";

impl Policy for Arm {
    fn code_start(&self, symbol: &RawSymbol, _image: Option<&Image>) -> Option<LinkAddr> {
        (!is_mapping_symbol(symbol)).then_some(LinkAddr(symbol.value & !1))
    }

    fn instruction_alignment(&self) -> u64 {
        2
    }

    fn register(&self, number: u16) -> Option<String> {
        nth(REGISTERS, number)
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        numbered(name, "r", 16).or_else(|| position(REGISTERS, name))
    }
}
