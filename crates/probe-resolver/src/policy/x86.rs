//! x86-64 and 32-bit x86, which number their registers differently.

use super::{Policy, nth, numbered, position};
#[cfg(feature = "resolve")]
use crate::instruction::{Code, Decoder, Destination, Flow};

pub(super) struct X86_64;
pub(super) struct X86;

const REGISTERS_64: &str = "ax dx cx bx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15";
const REGISTERS_32: &str = "ax cx dx bx sp bp si di";

impl Policy for X86_64 {
    fn syscall_prefix(&self) -> &'static str {
        "__x64_"
    }

    #[cfg(feature = "resolve")]
    fn decoder(&self) -> Option<Decoder> {
        Some(|code| decode(code, 64))
    }

    fn register(&self, number: u16) -> Option<String> {
        nth(REGISTERS_64, number)
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        let extended = numbered(name.trim_end_matches(['d', 'w', 'b']), "r", 16);
        extended.or_else(|| position(REGISTERS_64, &full_register(name)))
    }
}

impl Policy for X86 {
    fn syscall_prefix(&self) -> &'static str {
        "__ia32_"
    }

    #[cfg(feature = "resolve")]
    fn decoder(&self) -> Option<Decoder> {
        Some(|code| decode(code, 32))
    }

    fn register(&self, number: u16) -> Option<String> {
        nth(REGISTERS_32, number)
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        position(REGISTERS_32, &full_register(name))
    }
}

/// `ax` for `rax`, `eax` and `al`; `si` for `sil`.
fn full_register(name: &str) -> String {
    match name.as_bytes() {
        [b'r' | b'e', _, _] => name[1..].to_owned(),
        [letter @ b'a'..=b'd', b'l'] => format!("{}x", char::from(*letter)),
        _ => name.strip_suffix('l').unwrap_or(name).to_owned(),
    }
}

#[cfg(feature = "resolve")]
fn decode(code: Code<'_>, bitness: u32) -> Option<(u64, Flow)> {
    use iced_x86::{DecoderOptions, Mnemonic, OpKind};
    let options = DecoderOptions::NONE;
    let instruction =
        iced_x86::Decoder::with_ip(bitness, code.bytes, code.address, options).decode();
    let destination = match instruction.op0_kind() {
        OpKind::NearBranch32 | OpKind::NearBranch64 => {
            Some(Destination::Address(instruction.near_branch_target()))
        }
        OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
            Some(Destination::Slot(instruction.ip_rel_memory_address()))
        }
        _ => None,
    };
    let flow = match (instruction.mnemonic(), destination) {
        (Mnemonic::INVALID, _) => return None,
        (Mnemonic::Call, Some(to)) => Flow::Call(to),
        (Mnemonic::Jmp, Some(to)) => Flow::Jump(to),
        (Mnemonic::Jmp | Mnemonic::Ret, _) => Flow::Leave,
        (_, Some(Destination::Address(to))) => Flow::Branch(to),
        _ => Flow::Next,
    };
    Some((instruction.len() as u64, flow))
}
