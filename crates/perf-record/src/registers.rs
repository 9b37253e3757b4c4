//! The registers that the running kernel can sample.

use std::str::FromStr;

use perfdata_format::Registers;
use symbolizer::Architecture;

use crate::{Error, InvalidOption};

/// In the order of each architecture's `asm/perf_regs.h`. A dash is one that cannot be sampled.
const NAMES: &str = if cfg!(target_arch = "x86_64") {
    "AX BX CX DX SI DI BP SP IP FLAGS CS SS - - - - R8 R9 R10 R11 R12 R13 R14 R15"
} else if cfg!(target_arch = "x86") {
    "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS"
} else if cfg!(target_arch = "aarch64") {
    "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 \
     x25 x26 x27 x28 x29 lr sp pc"
} else if cfg!(target_arch = "powerpc64") {
    "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 r21 r22 r23 r24 \
     r25 r26 r27 r28 r29 r30 r31 nip msr orig_r3 ctr link xer ccr softe trap dar dsisr"
} else if cfg!(target_arch = "s390x") {
    "R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 FP0 FP1 FP2 FP3 FP4 FP5 FP6 FP7 FP8 \
     FP9 FP10 FP11 FP12 FP13 FP14 FP15 MASK PC"
} else if cfg!(target_arch = "riscv64") {
    "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 \
     t5 t6"
} else {
    ""
};

/// Some of this machine's registers; by default, none. It parses from `ax,bx`, or from `all`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(pub(crate) u64);

fn registers() -> impl Iterator<Item = (u64, &'static str)> {
    let numbered = NAMES.split_whitespace().enumerate();
    numbered.filter(|(_, name)| *name != "-").map(|(number, name)| (1 << number, name))
}

impl RegisterSet {
    /// The stack pointer alone.
    pub fn stack_pointer() -> Self {
        let name = match Architecture::of_this_program() {
            Architecture::Powerpc64ElfV1 | Architecture::Powerpc64ElfV2 => "r1",
            Architecture::S390x => "r15",
            _ => "sp",
        };
        name.parse().unwrap_or_default()
    }

    /// The value of the first of them, if it was sampled.
    pub fn value_in(self, registers: Registers<'_>) -> Option<u64> {
        registers.get(self.0.trailing_zeros())
    }

    pub(crate) fn instruction_pointer() -> Self {
        ["ip", "pc", "nip"].into_iter().find_map(|name| name.parse().ok()).unwrap_or_default()
    }

    /// On arm64, only the link register tells the caller of a leaf function.
    pub(crate) fn for_frame_pointers() -> Self {
        let is_arm64 = Architecture::of_this_program() == Architecture::Arm64;
        "lr".parse().ok().filter(|_| is_arm64).unwrap_or_default()
    }

    pub(crate) fn all() -> Self {
        Self(registers().map(|(bit, _)| bit).sum())
    }
}

impl FromStr for RegisterSet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text == "all" {
            return Ok(Self::all());
        }
        let mut mask = 0;
        for wanted in text.split(',').map(str::trim) {
            let is_wanted = |(_, name): &(u64, &str)| name.eq_ignore_ascii_case(wanted);
            let Some((bit, _)) = registers().find(is_wanted) else {
                let available = registers().map(|(_, name)| name).collect();
                return Err(InvalidOption::UnknownRegister { available }.into());
            };
            mask |= bit;
        }
        Ok(Self(mask))
    }
}
