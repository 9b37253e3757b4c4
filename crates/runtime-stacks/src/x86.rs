//! The few instructions with which generated x86-64 code builds its frames.

/// Whether the processes that we read have such code.
pub(crate) const IS_HOST: bool = cfg!(target_arch = "x86_64");

/// What the start of a function has done to the stack.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Prologue {
    /// The bytes below the return address.
    pub(crate) depth: u64,
    pub(crate) has_set_frame_pointer: bool,
    /// Whether anything else came after it.
    pub(crate) is_over: bool,
}

impl Prologue {
    /// `code` runs from a function's entry to the instruction that is next.
    pub(crate) fn of(mut code: &[u8]) -> Self {
        let mut prologue = Self::default();
        while !code.is_empty() {
            let (length, pushed) = match *code {
                // push
                [0x50..=0x57, ..] => (1, 8),
                [0x41, 0x50..=0x57, ..] => (2, 8),
                // sub $N,%rsp
                [0x48, 0x83, 0xec, size, ..] => (4, size.into()),
                [0x48, 0x81, 0xec, a, b, c, d, ..] => (7, u32::from_le_bytes([a, b, c, d])),
                // mov %rsp,%rbp or lea N(%rsp),%rbp
                [0x48, 0x89, 0xe5, ..]
                | [0x48, 0x8b, 0xec, ..]
                | [0x48, 0x8d, 0x6c | 0xac, 0x24, ..] => {
                    return Self { has_set_frame_pointer: true, is_over: true, ..prologue };
                }
                // mov %eax,-N(%rsp), which touches the stack ahead of its use
                [0x89, 0x84, 0x24, _, _, _, _, ..] => (7, 0),
                // vzeroupper, and padding
                [0xc5, 0xf8, 0x77, ..] => (3, 0),
                [0x0f, 0x1f, 0x44, 0, 0, ..] => (5, 0),
                [0x90, ..] => (1, 0),
                _ => return Self { is_over: true, ..prologue },
            };
            prologue.depth += u64::from(pushed);
            code = &code[length..];
        }
        prologue
    }
}

/// How much is pushed, if the next instruction of `code` begins or ends a frame that has a frame pointer.
pub(crate) fn depth_at_edge(code: &[u8]) -> Option<u64> {
    match code {
        // push %rbp, or ret
        [0x55, 0x48, 0x89, 0xe5, ..] | [0x55, 0x48, 0x8b, 0xec, ..] | [0xc2 | 0xc3, ..] => Some(0),
        // mov %rsp,%rbp
        [0x48, 0x89, 0xe5, ..] | [0x48, 0x8b, 0xec, ..] => Some(8),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prologue_is_followed_as_far_as_it_has_run() {
        // push %rbp; push %r15; sub $24,%rsp; lea 32(%rsp),%rbp
        let code = [0x55, 0x41, 0x57, 0x48, 0x83, 0xec, 24, 0x48, 0x8d, 0x6c, 0x24, 32];
        assert_eq!([0, 1, 3, 7].map(|end| Prologue::of(&code[..end]).depth), [0, 8, 16, 40]);
        assert!(!Prologue::of(&code[..7]).is_over && Prologue::of(&code).has_set_frame_pointer);
    }
}
