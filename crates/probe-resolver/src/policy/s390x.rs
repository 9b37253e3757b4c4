//! 64-bit IBM Z.

use super::{Policy, numbered};

pub(super) struct S390x;

impl Policy for S390x {
    fn syscall_prefix(&self) -> &'static str {
        "__s390x_"
    }

    fn instruction_alignment(&self) -> u64 {
        2
    }

    fn register(&self, number: u16) -> Option<String> {
        (number < 16).then(|| format!("r{number}"))
    }

    fn register_number(&self, name: &str) -> Option<u16> {
        numbered(name, "r", 16)
    }
}
