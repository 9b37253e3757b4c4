//! 64-bit RISC-V.

use code_image::{Image, LinkAddr, RawSymbol};

use super::{Policy, is_mapping_symbol, nth, position};
use crate::instruction::{Code, Decoder, Destination, Flow};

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

    fn decoder(&self) -> Option<Decoder> {
        Some(decode)
    }

    fn register(&self, number: u16) -> Option<String> {
        nth(REGISTERS, number).filter(|_| number != 0)
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        position(REGISTERS, name)
    }
}

fn decode(code: Code<'_>) -> Option<(u64, Flow)> {
    const AUIPC: u32 = 0x17;
    const BRANCH: u32 = 0x63;
    const JALR: u32 = 0x67;
    const JAL: u32 = 0x6f;
    let half = u32::from(u16::from_le_bytes(*code.bytes.first_chunk()?));
    if half & 3 != 3 {
        return Some((2, decode_compressed(code, half)));
    }
    let word = code.word()?;
    let sets_link = |word: u32| word >> 7 & 31 != 0;
    let transfer = |word, to| {
        let to = Destination::Address(to);
        if sets_link(word) { Flow::Call(to) } else { Flow::Jump(to) }
    };
    let second = Code { bytes: &code.bytes[4..], ..code }.word();
    Some(match (word & 0x7f, second) {
        (AUIPC, Some(jump)) if jump & 0x7f == JALR => {
            let low = jump.cast_signed() >> 20;
            (8, transfer(jump, code.relative((word & !0xfff).wrapping_add_signed(low), 32)))
        }
        (JAL, _) => {
            let distance = gather(word, &[(31, 1), (12, 8), (20, 1), (21, 10)]);
            (4, transfer(word, code.relative(distance, 21)))
        }
        (BRANCH, _) => {
            let distance = gather(word, &[(31, 1), (7, 1), (25, 6), (8, 4)]);
            (4, Flow::Branch(code.relative(distance, 13)))
        }
        (JALR, _) if !sets_link(word) => (4, Flow::Leave),
        _ => (4, Flow::Next),
    })
}

fn decode_compressed(code: Code<'_>, half: u32) -> Flow {
    match half & 0xe003 {
        // `c.j`; `c.beqz` and `c.bnez`; `c.jr`.
        0xa001 => {
            let fields = [(12, 1), (8, 1), (9, 2), (6, 1), (7, 1), (2, 1), (11, 1), (3, 3)];
            Flow::Jump(Destination::Address(code.relative(gather(half, &fields), 12)))
        }
        0xc001 | 0xe001 => {
            let fields = [(12, 1), (5, 2), (2, 1), (10, 2), (3, 2)];
            Flow::Branch(code.relative(gather(half, &fields), 9))
        }
        _ if half & 0xf07f == 0x8002 => Flow::Leave,
        _ => Flow::Next,
    }
}

/// An even distance, from the position and width of each of its fields, highest first.
fn gather(word: u32, fields: &[(u32, u32)]) -> u32 {
    let append = |high: u32, &(position, width): &(u32, u32)| {
        high << width | word >> position & ((1 << width) - 1)
    };
    fields.iter().fold(0, append) << 1
}
