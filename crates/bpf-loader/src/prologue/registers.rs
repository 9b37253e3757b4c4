//! Where each architecture's `struct pt_regs` keeps the registers that tracefs names.

use probe_resolver::Architecture;

pub(crate) struct Registers {
    /// The eight-byte fields in order. `x:30` stands for `x0` to `x29`.
    fields: &'static str,
    pub(super) instruction: &'static str,
    pub(super) stack: &'static str,
    pub(super) result: &'static str,
    arguments: &'static str,
    /// Those of a system call, where every kernel hands its wrapper a `pt_regs`.
    system_call: &'static str,
}

impl Registers {
    pub(crate) fn of(architecture: Architecture) -> Option<Self> {
        Some(match architecture {
            Architecture::X86_64 => Self {
                fields: "r15 r14 r13 r12 bp bx r11 r10 r9 r8 ax cx dx si di orig_ax ip cs flags sp",
                instruction: "ip",
                stack: "sp",
                result: "ax",
                arguments: "di si dx cx r8 r9",
                system_call: "di si dx r10 r8 r9",
            },
            Architecture::Arm64 => Self {
                fields: "x:30 lr sp pc",
                instruction: "pc",
                stack: "sp",
                result: "x0",
                arguments: "x0 x1 x2 x3 x4 x5 x6 x7",
                system_call: "x0 x1 x2 x3 x4 x5",
            },
            Architecture::Powerpc64ElfV1 | Architecture::Powerpc64ElfV2 => Self {
                fields: "gpr:32 nip msr orig_gpr3 ctr link",
                instruction: "nip",
                stack: "gpr1",
                result: "gpr3",
                arguments: "gpr3 gpr4 gpr5 gpr6 gpr7 gpr8 gpr9 gpr10",
                system_call: "",
            },
            Architecture::S390x => Self {
                fields: "args mask addr r:16 orig_gpr2",
                instruction: "addr",
                stack: "r15",
                result: "r2",
                arguments: "r2 r3 r4 r5 r6",
                system_call: "orig_gpr2 r3 r4 r5 r6 r7",
            },
            _ => return None,
        })
    }

    pub(crate) fn instruction_offset(&self) -> Option<i16> {
        self.offset(self.instruction)
    }

    pub(crate) fn offset(&self, register: &str) -> Option<i16> {
        let mut names = self.fields.split(' ').flat_map(|field| match field.split_once(':') {
            Some((stem, count)) => {
                (0..count.parse().unwrap_or(0)).map(|number| format!("{stem}{number}")).collect()
            }
            None => vec![field.to_owned()],
        });
        Some(names.position(|name| name == register)? as i16 * 8)
    }

    /// The offset of a function's argument, counting from 1.
    pub(super) fn argument(&self, number: usize) -> Option<i16> {
        self.offset(self.arguments.split(' ').nth(number.checked_sub(1)?)?)
    }

    /// Has `$argN` mean a system call's argument, at the entry of its wrapper.
    pub(crate) fn behind_wrapper(&self, argument: &str) -> Option<String> {
        let (before, after) = argument.split_once("$arg")?;
        let (number, after) = after.split_at_checked(1)?;
        let register =
            self.system_call.split(' ').nth(number.parse::<usize>().ok()?.checked_sub(1)?);
        Some(format!("{before}+{}($arg1){after}", self.offset(register?)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_call_has_its_arguments_behind_a_pointer() {
        for (architecture, expected) in [
            (Architecture::X86_64, Some("n=+56($arg1):u32")),
            (Architecture::Arm64, Some("n=+24($arg1):u32")),
            (Architecture::S390x, Some("n=+64($arg1):u32")),
            (Architecture::Powerpc64ElfV2, None),
        ] {
            let registers = Registers::of(architecture).unwrap();
            assert_eq!(registers.behind_wrapper("n=$arg4:u32").as_deref(), expected);
        }
    }
}
