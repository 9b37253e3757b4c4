//! 64-bit Arm.

use code_image::{Image, LinkAddr, RawSymbol};

use super::{Policy, is_mapping_symbol, numbered};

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
