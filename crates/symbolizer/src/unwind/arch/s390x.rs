use super::{Code, FrameConventions, Layout, Rule};

pub(super) struct S390x;

/// The space that a caller keeps for the registers of the functions it calls.
const SAVE_AREA: i64 = 160;

const LAYOUT: Layout = Layout {
    elf_machine: 22,
    vendor: gimli::Vendor::Default,
    // r0 to r15, then the floating-point registers, in which leaf functions save the others.
    sampled: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 17, 19, 21, 23, 24,
        26, 28, 30, 25, 27, 29, 31,
    ],
    sampled_pc: 33,
    sp: 15,
    fp: 11,
    pc: None,
    link: Some(14),
    link_numbers: &[],
    cfa_above_sp: SAVE_AREA,
    has_floating_record: false,
};

impl FrameConventions for S390x {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn frame_pointer_rule(&self) -> Rule {
        super::back_chain(8 * 14 - SAVE_AREA)
    }

    fn is_return_instruction(&self, code: Code<'_>) -> bool {
        // br %r14
        code.at(0).starts_with(&[0x07, 0xfe])
    }

    fn follows_system_call(&self, code: Code<'_>) -> bool {
        // svc
        code.at(-2).starts_with(&[0x0a])
    }

    fn signal_rule(&self, code: Code<'_>) -> Option<Rule> {
        // Where `_sigregs` is: a status word that ends with the address, then r0 to r15.
        let saved = match code.at(0) {
            // svc __NR_sigreturn: past `struct sigcontext`.
            [0x0a, 119, ..] => SAVE_AREA + 16,
            // svc __NR_rt_sigreturn: past a padded instruction, `siginfo` and the start of `ucontext`.
            [0x0a, 173, ..] => SAVE_AREA + 8 + 128 + 40,
            _ => return None,
        };
        Some(super::signal_frame(&LAYOUT, saved + 16, 0..16, saved + 8))
    }
}
