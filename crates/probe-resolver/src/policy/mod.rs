//! What each architecture means by a symbol. The choice is made at run time, from the file.

mod arm;
mod arm64;
mod powerpc64_elfv1;
mod powerpc64_elfv2;
mod riscv64;
mod s390x;
mod x86;

use code_image::{Image, LinkAddr, RawSymbol};

use crate::instruction::Decoder;

/// An architecture and ABI, which decide how names match, which alias wins, where a function's
/// entry is, what the registers are called, and how a stack is unwound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64.
    X86_64,
    /// 32-bit x86.
    X86,
    /// 64-bit Arm.
    Arm64,
    /// 32-bit Arm.
    Arm,
    /// 64-bit PowerPC with function descriptors, usually big-endian.
    Powerpc64ElfV1,
    /// 64-bit PowerPC with local entry points, usually little-endian.
    Powerpc64ElfV2,
    /// 64-bit IBM Z.
    S390x,
    /// 64-bit RISC-V.
    Riscv64,
    /// Any other. Its symbols are taken at face value, and its registers are unknown.
    Other,
    /// 32-bit PowerPC. Probes treat it as [`Other`](Self::Other).
    Powerpc32,
    /// 31-bit IBM Z, likewise.
    S390,
    /// 32-bit RISC-V, likewise.
    Riscv32,
}

impl Architecture {
    /// The one that this program was compiled for.
    pub fn of_this_program() -> Self {
        match std::env::consts::ARCH {
            "powerpc64" if cfg!(target_abi = "elfv2") => Self::Powerpc64ElfV2,
            name => Self::of_machine(name),
        }
    }

    /// The one that an ELF file was built for.
    pub fn of_image(image: &Image) -> Self {
        // The numbers are `EM_*`; ppc64 has its ABI's version in the lowest bits of the flags.
        match image.machine() {
            (3, _) => Self::X86,
            (20, _) => Self::Powerpc32,
            (21, flags) if flags & 3 == 2 => Self::Powerpc64ElfV2,
            (21, _) => Self::Powerpc64ElfV1,
            (22, _) if image.is_64_bit() => Self::S390x,
            (22, _) => Self::S390,
            (40, _) => Self::Arm,
            (62, _) => Self::X86_64,
            (183, _) => Self::Arm64,
            (243, _) if image.is_64_bit() => Self::Riscv64,
            (243, _) => Self::Riscv32,
            _ => Self::Other,
        }
    }

    /// The one that `uname -m` calls `machine`.
    pub fn of_machine(machine: &str) -> Self {
        match machine {
            "x86_64" | "amd64" => Self::X86_64,
            "x86" | "i386" | "i486" | "i586" | "i686" => Self::X86,
            "aarch64" | "aarch64_be" | "arm64" => Self::Arm64,
            "ppc64" | "powerpc64" => Self::Powerpc64ElfV1,
            "ppc64le" | "ppc64el" => Self::Powerpc64ElfV2,
            "s390x" => Self::S390x,
            "riscv64" => Self::Riscv64,
            _ if machine.starts_with("arm") => Self::Arm,
            _ if machine.starts_with("ppc") || machine.starts_with("powerpc") => Self::Powerpc32,
            _ if machine.starts_with("s390") => Self::S390,
            _ if machine.starts_with("riscv") => Self::Riscv32,
            _ => Self::Other,
        }
    }

    /// That of the running kernel.
    pub fn running() -> Self {
        let system = nix::sys::utsname::uname();
        system.map_or(Self::Other, |system| Self::of_machine(&system.machine().to_string_lossy()))
    }

    /// Tells the names that lose to any alias, for [`code_image::SymbolTable::demote_aliases`].
    pub fn demoted_aliases(self) -> fn(&[u8]) -> bool {
        self.policy().demoted_aliases()
    }

    pub(crate) fn policy(self) -> &'static dyn Policy {
        match self {
            Self::X86_64 => &x86::X86_64,
            Self::X86 => &x86::X86,
            Self::Arm64 => &arm64::Arm64,
            Self::Arm => &arm::Arm,
            Self::Powerpc64ElfV1 => &powerpc64_elfv1::ElfV1,
            Self::Powerpc64ElfV2 => &powerpc64_elfv2::ElfV2,
            Self::S390x => &s390x::S390x,
            Self::Riscv64 => &riscv64::Riscv64,
            Self::Powerpc32 | Self::S390 | Self::Riscv32 | Self::Other => &FaceValue,
        }
    }
}

/// The defaults are right for an architecture whose symbols mean just what they say.
pub(crate) trait Policy: Sync {
    /// Where a symbol's code starts, or `None` if it is no function. kallsyms has no `image`.
    fn code_start(&self, symbol: &RawSymbol, _image: Option<&Image>) -> Option<LinkAddr> {
        Some(LinkAddr(symbol.value))
    }

    /// How far from the start the first instruction is that every call runs.
    fn entry_offset(&self, _symbol: &RawSymbol) -> u64 {
        0
    }

    /// A name without what the toolchain adds to it, on both sides of a comparison.
    fn plain_name<'a>(&self, name: &'a str) -> &'a str {
        name
    }

    fn demoted_aliases(&self) -> fn(&[u8]) -> bool {
        |_| false
    }

    /// What the kernel puts before `sys_read` in the name of its wrapper.
    fn syscall_prefix(&self) -> &'static str {
        ""
    }

    /// Instructions start at multiples of this.
    fn instruction_alignment(&self) -> u64 {
        1
    }

    /// What reads its calls and branches.
    fn decoder(&self) -> Option<Decoder> {
        None
    }

    /// tracefs's name, without the `%`, for the register with this DWARF number.
    fn register(&self, _number: u16) -> Option<String> {
        None
    }

    /// The DWARF number of the register that an assembler writes as `name`.
    fn register_number(&self, _name: &str) -> Option<u16> {
        None
    }

    /// Whether an assembler's operand that is only a number can be a register.
    fn has_numeric_registers(&self) -> bool {
        false
    }
}

struct FaceValue;

impl Policy for FaceValue {}

/// Mapping symbols such as `$x` and `$d.1` tell code from data, and name no function.
fn is_mapping_symbol(symbol: &RawSymbol) -> bool {
    symbol.name.starts_with('$')
}

/// The number of a register such as `r7`, if it is below `count`.
fn numbered(name: &str, prefix: &str, count: u16) -> Option<u16> {
    name.strip_prefix(prefix)?.parse().ok().filter(|&number| number < count)
}

fn nth(names: &str, number: u16) -> Option<String> {
    names.split(' ').nth(number.into()).map(str::to_owned)
}

fn position(names: &str, name: &str) -> Option<u16> {
    (0..).zip(names.split(' ')).find(|&(_, known)| known == name).map(|(number, _)| number)
}

#[cfg(test)]
mod tests {
    use super::Architecture;

    #[test]
    fn a_machine_is_told_from_its_narrower_relative() {
        for (machine, expected) in [
            ("x86_64", Architecture::X86_64),
            ("i686", Architecture::X86),
            ("arm64", Architecture::Arm64),
            ("armv7l", Architecture::Arm),
            ("ppc64le", Architecture::Powerpc64ElfV2),
            ("ppc", Architecture::Powerpc32),
            ("s390x", Architecture::S390x),
            ("s390", Architecture::S390),
            ("riscv64", Architecture::Riscv64),
            ("riscv32", Architecture::Riscv32),
            ("mips64", Architecture::Other),
        ] {
            assert_eq!(Architecture::of_machine(machine), expected, "{machine}");
        }
    }
}
