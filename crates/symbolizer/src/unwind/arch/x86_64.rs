use super::{Cfa, Code, FrameConventions, Layout, Rule, Slot, Source};

pub(super) struct X86_64;

const LAYOUT: Layout = Layout {
    elf_machine: 62,
    vendor: gimli::Vendor::Default,
    // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip
    sampled: &[0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8],
    sampled_pc: 8,
    sp: 7,
    fp: 6,
    pc: Some(16),
    link: None,
    link_numbers: &[],
    cfa_above_sp: 0,
    has_floating_record: false,
};

const RAX: Slot = 0;

const SYSCALL: &[u8] = &[0x0f, 0x05];
const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
/// `mov $__NR_rt_sigreturn,%rax; syscall`
const TRAMPOLINE: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];

impl FrameConventions for X86_64 {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn frame_pointer_rule(&self) -> Rule {
        super::frame_record(&LAYOUT)
    }

    fn is_return_instruction(&self, code: Code<'_>) -> bool {
        matches!(code.at(0), [0xc3, ..] | [0xf3, 0xc3, ..])
    }

    fn follows_system_call(&self, code: Code<'_>) -> bool {
        code.at(-2).starts_with(SYSCALL)
    }

    fn may_be_launcher(&self, code: Code<'_>) -> bool {
        // mov %eax,%edi or mov %rax,%rdi or movslq %eax,%rdi; call
        matches!(
            code.at(0),
            [0x89, 0xc7, 0xe8, ..] | [0x48, 0x89, 0xc7, 0xe8, ..] | [0x48, 0x63, 0xf8, 0xe8, ..]
        )
    }

    fn is_first_return_of_stack(&self, code: Code<'_>) -> bool {
        /// `xor %ebp,%ebp; pop %rdi; call *%r9`
        const MUSL_CLONE: &[u8] = &[0x31, 0xed, 0x5f, 0x41, 0xff, 0xd1];
        /// `mov %rbx,%rsp; mov (%rsp),%rdi`, which no call comes before.
        const GLIBC_START_CONTEXT: &[u8] = &[0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24];
        let next = code.at(0);
        code.at(-6).starts_with(MUSL_CLONE)
            || next.strip_prefix(ENDBR64).unwrap_or(next).starts_with(GLIBC_START_CONTEXT)
    }

    fn partial_frame_rule(&self, code: Code<'_>) -> Option<Rule> {
        if is_parting_from_clone(code) {
            return Some(Rule { source: Source::Clone { result: RAX }, ..self.entry_rule() });
        }
        let next = code.at(0);
        let pushed = match (code.offset_in(".plt"), next.strip_prefix(ENDBR64).unwrap_or(next)) {
            // To bind a function, its stub pushes a number and jumps to the first stub, which
            // pushes another.
            (Some(0), [0xff, 0x35, ..]) => 1,
            (Some(6), [0xff, 0x25, ..] | [0xf2, 0xff, 0x25, ..]) => 2,
            (Some(_), [0xe9, ..] | [0xf2, 0xe9, ..]) => 1,
            // push %rbp; mov %rsp,%rbp
            (None, [0x55, 0x48, 0x89, 0xe5, ..]) => 0,
            (None, [0x48, 0x89, 0xe5, ..]) if code.at(-1).starts_with(&[0x55]) => 1,
            // In the system call, the address is already past the trampoline and its table.
            _ => return code.at(-9).starts_with(TRAMPOLINE).then(signal_frame),
        };
        Some(Rule { cfa: Cfa::Register(LAYOUT.sp, 8 + 8 * pushed), ..self.entry_rule() })
    }

    fn signal_rule(&self, code: Code<'_>) -> Option<Rule> {
        [0, -7].into_iter().any(|start| code.at(start).starts_with(TRAMPOLINE)).then(signal_frame)
    }
}

/// Whether this is one of the few instructions that both threads run around a `clone`. No table
/// could be true of both, so glibc leaves a gap there.
fn is_parting_from_clone(code: Code<'_>) -> bool {
    [0, -2, -4, -5, -7].into_iter().any(|start| match code.at(start).strip_prefix(SYSCALL) {
        // glibc's: test %rax,%rax; jl failed; je child; ret
        Some([0x48, 0x85, 0xc0, 0x7c, _, 0x74, 0x01, 0xc3, ..]) => true,
        // musl's: test %eax,%eax; jne parent; xor %ebp,%ebp
        Some([0x85, 0xc0, 0x75, _, 0x31, 0xed, ..]) => start > -7,
        _ => false,
    })
}

fn signal_frame() -> Rule {
    // The order of `struct sigcontext`, which starts 40 bytes into `struct ucontext`.
    const SAVED: [u8; 16] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7];
    super::signal_frame(&LAYOUT, 40, SAVED, 168)
}
