//! Lets those who know a runtime's code take over where no table describes it.

use super::state::Stack;
use super::{Mappings, StackEnd};

/// What a sample holds for unwinding.
#[derive(Clone, Copy)]
pub struct SampledStack<'a> {
    /// Gives the sampled user registers, numbered as in `asm/perf_regs.h`.
    pub register: &'a dyn Fn(u32) -> Option<u64>,
    /// Such a process gets its first frame only.
    pub is_32_bit: bool,
    /// From the stack pointer on.
    pub bytes: &'a [u8],
    /// What was mapped.
    pub mappings: &'a dyn Mappings,
    /// When it was taken, which decides among a jitdump's tables.
    pub time: u64,
}

/// A frame, with the registers that lead to its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameState {
    /// Where its code will continue.
    pub address: u64,
    /// Whether that follows a call.
    pub is_return: bool,
    /// Its stack pointer.
    pub sp: u64,
    /// What the frame pointer's register holds.
    pub fp: Option<u64>,
    /// What the link register holds, where there is one and the frame was interrupted.
    pub link: Option<u64>,
}

/// Takes part in unwinding a stack. `()` does nothing.
pub trait Guide {
    /// Is shown each frame, innermost first.
    fn reached(&mut self, _frame: FrameState) {}

    /// The caller of a frame that no table describes, or why it has none. With `None` the unwinder
    /// makes its own guess.
    fn caller(
        &mut self,
        _frame: FrameState,
        _stack: &Stack<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        None
    }
}

impl Guide for () {}
