//! 64-bit RISC-V.

use code_image::{Image, LinkAddr, RawSymbol};

use super::{Policy, is_mapping_symbol, nth, position};

pub(super) struct Riscv64;

const REGISTERS: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

impl Policy for Riscv64 {
    fn code_start(&self, symbol: &RawSymbol, _image: Option<&Image>) -> Option<LinkAddr> {
        // The assembler keeps its local labels, for the linker to relax the code around them.
        (!is_mapping_symbol(symbol) && !symbol.name.starts_with(".L"))
            .then_some(LinkAddr(symbol.value))
    }

    fn syscall_prefix(&self) -> &'static str {
        "__riscv_"
    }

    fn instruction_alignment(&self) -> u64 {
        2
    }

    fn register(&self, number: u16) -> Option<String> {
        nth(REGISTERS, number).filter(|_| number != 0)
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        position(REGISTERS, name)
    }
}
