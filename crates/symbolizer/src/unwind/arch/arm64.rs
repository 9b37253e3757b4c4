use super::{Code, FrameConventions, Layout, Rule};

pub(super) struct Arm64;

const LAYOUT: Layout = Layout {
    elf_machine: 183,
    vendor: gimli::Vendor::AArch64,
    // x0 to x30, sp
    sampled: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31,
    ],
    sampled_pc: 32,
    sp: 31,
    fp: 29,
    pc: None,
    link: Some(30),
    link_numbers: &[],
    cfa_above_sp: 0,
    has_floating_record: true,
};

impl FrameConventions for Arm64 {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn frame_pointer_rule(&self) -> Rule {
        super::frame_record(&LAYOUT)
    }

    fn is_return_instruction(&self, code: Code<'_>) -> bool {
        // ret, retaa, retab
        matches!(code.instruction(0), Some(0xd65f_03c0 | 0xd65f_0bff | 0xd65f_0fff))
    }

    fn follows_system_call(&self, code: Code<'_>) -> bool {
        // svc #0
        code.instruction(-1) == Some(0xd400_0001)
    }

    fn partial_frame_rule(&self, code: Code<'_>) -> Option<Rule> {
        // stp x29, x30, [sp, #-N]!
        let pushed = |count| {
            let instruction =
                code.instruction(count).filter(|word| word & 0xffe0_7fff == 0xa9a0_7bfd)?;
            Some(8 * (128 - i64::from(instruction >> 15 & 0x7f)))
        };
        let size = pushed(0).map(|_| 0).or_else(|| pushed(-1))?;
        Some(Rule { cfa: super::Cfa::Register(LAYOUT.sp, size), ..self.entry_rule() })
    }

    fn signal_rule(&self, code: Code<'_>) -> Option<Rule> {
        // mov x8, #__NR_rt_sigreturn; svc #0
        const TRAMPOLINE: [Option<u32>; 2] = [Some(0xd280_1168), Some(0xd400_0001)];
        // Past `siginfo`, the start of `struct ucontext`, and the fault address.
        const REGISTERS: i64 = 128 + 176 + 8;
        (-2..=0)
            .any(|start| [code.instruction(start), code.instruction(start + 1)] == TRAMPOLINE)
            .then(|| super::signal_frame(&LAYOUT, REGISTERS, 0..32, REGISTERS + 8 * 32))
    }

    /// Pointer authentication signs in the bits above the address space, whose size recordings do
    /// not state. It is at least 39 bits, and stacks are placed in its upper half.
    fn address_mask(&self, highest: u64) -> u64 {
        const WITHOUT_TAG: u64 = u64::MAX >> 8;
        u64::MAX >> (highest & WITHOUT_TAG | 1 << 38).leading_zeros()
    }
}
