//! x86-64 and 32-bit x86, which number their registers differently.

use super::{Policy, nth, numbered, position};

pub(super) struct X86_64;
pub(super) struct X86;

const REGISTERS_64: &str = "ax dx cx bx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15";
const REGISTERS_32: &str = "ax cx dx bx sp bp si di";

impl Policy for X86_64 {
    fn syscall_prefix(&self) -> &'static str {
        "__x64_"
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
