//! 64-bit IBM Z.

use super::{Policy, numbered};
use crate::instruction::{Code, Decoder, Destination, Flow};

pub(super) struct S390x;

impl Policy for S390x {
    fn syscall_prefix(&self) -> &'static str {
        "__s390x_"
    }

    fn instruction_alignment(&self) -> u64 {
        2
    }

    fn decoder(&self) -> Option<Decoder> {
        Some(decode)
    }

    fn register(&self, number: u16) -> Option<String> {
        (number < 16).then(|| format!("r{number}"))
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        numbered(name, "r", 16)
    }
}

fn decode(code: Code<'_>) -> Option<(u64, Flow)> {
    const ALWAYS: u8 = 15;
    let length = [2, 4, 4, 6][usize::from(code.bytes.first()? >> 6)];
    let bytes = code.bytes.get(..length)?;
    let (condition, operation) = (bytes[1] >> 4, bytes[1] & 15);
    // Distances are in halfwords.
    let to = match *bytes {
        [0xc0, _, a, b, c, d] => code.relative(u32::from_be_bytes([a, b, c, d]) << 1, 32),
        [_, _, a, b, ..] => code.relative(u32::from_be_bytes([0, 0, a, b]) << 1, 17),
        _ => 0,
    };
    let flow = match (bytes[0], operation) {
        // `bras` and `brasl`; then `brc` and `brcl`.
        (0xa7 | 0xc0, 5) => Flow::Call(Destination::Address(to)),
        (0xa7 | 0xc0, 4) if condition == ALWAYS => Flow::Jump(Destination::Address(to)),
        (0xa7 | 0xc0, 4) if condition != 0 => Flow::Branch(to),
        // `brct` and `brctg`; `bcr`; then the instructions that compare and branch.
        (0xa7, 6 | 7) => Flow::Branch(to),
        (0x07, 1..) if condition != 0 => Flow::Leave,
        (0xec, _) if matches!(bytes[5], 0x64 | 0x65 | 0x76 | 0x77 | 0x7c..=0x7f) => {
            Flow::Branch(to)
        }
        (0xec, _) if matches!(bytes[5], 0xe4 | 0xe5 | 0xf6 | 0xf7 | 0xfc..=0xff) => Flow::Leave,
        _ => Flow::Next,
    };
    Some((length as u64, flow))
}
