//! 64-bit PowerPC with the first ELF ABI.
//!
//! `name` is a descriptor in `.opd`, whose first word points to the code. The code is `.name`,
//! which newer compilers leave out of the symbol table.

use code_image::{Image, LinkAddr, RawSymbol};

use super::Policy;
use super::powerpc64_elfv2::ElfV2;
use crate::instruction::Decoder;

pub(super) struct ElfV1;

impl Policy for ElfV1 {
    fn code_start(&self, symbol: &RawSymbol, image: Option<&Image>) -> Option<LinkAddr> {
        let is_descriptor = |image: &&Image| {
            image.section_range(".opd").is_some_and(|opd| opd.contains(&symbol.value))
        };
        match image.filter(is_descriptor) {
            Some(image) => image.word_at(LinkAddr(symbol.value)).map(LinkAddr),
            None => Some(LinkAddr(symbol.value)),
        }
    }

    fn plain_name<'a>(&self, name: &'a str) -> &'a str {
        name.strip_prefix('.').unwrap_or(name)
    }

    fn demoted_aliases(&self) -> fn(&[u8]) -> bool {
        ElfV2.demoted_aliases()
    }

    fn instruction_alignment(&self) -> u64 {
        4
    }

    fn decoder(&self) -> Option<Decoder> {
        ElfV2.decoder()
    }

    fn register(&self, number: u16) -> Option<String> {
        ElfV2.register(number)
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        ElfV2.register_number(name)
    }

    fn has_numeric_registers(&self) -> bool {
        true
    }
}
