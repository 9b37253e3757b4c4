use super::{Code, FrameConventions, Layout, Rule};

pub(super) struct Ppc64le;

const LAYOUT: Layout = Layout {
    elf_machine: 21,
    vendor: gimli::Vendor::Default,
    // r0 to r31, the link register
    sampled: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31, 36,
    ],
    sampled_pc: 32,
    sp: 1,
    fp: 31,
    pc: None,
    link: Some(32),
    // GCC has used the second in `.debug_frame`.
    link_numbers: &[65, 108],
    cfa_above_sp: 0,
    has_floating_record: false,
};

impl FrameConventions for Ppc64le {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn frame_pointer_rule(&self) -> Rule {
        super::back_chain(16)
    }

    fn is_return_instruction(&self, code: Code<'_>) -> bool {
        // blr
        code.instruction(0) == Some(0x4e80_0020)
    }

    fn follows_system_call(&self, code: Code<'_>) -> bool {
        // sc, scv 0
        matches!(code.instruction(-1), Some(0x4400_0002 | 0x4400_0001))
    }

    /// PLT stubs lie among the functions here. Each has at most five instructions.
    fn partial_frame_rule(&self, code: Code<'_>) -> Option<Rule> {
        // mtctr r12; bctr
        const STUB_END: [Option<u32>; 2] = [Some(0x7d89_03a6), Some(0x4e80_0420)];
        (-1..=3)
            .any(|start| [code.instruction(start), code.instruction(start + 1)] == STUB_END)
            .then(|| self.entry_rule())
    }
}
