//! Finds out what it means that no rule leads on: the stack may be whole, or cut for several reasons.

use super::arch::{FrameConventions, Layout};
use super::code::Code;
use super::state::{Registers, Stack};
use super::{FrameState, LARGEST_COPY, Mappings, StackEnd, UnwoundFrame};
use crate::RuntimeAddr;

/// No one stack is this large.
const LARGEST_STACK: u64 = 1 << 30;
/// A launcher's frame has room for the registers that it must preserve, and its return address.
const LAUNCHER_WORDS: u64 = 8;

/// How far the unwinding of one stack has come.
pub(super) struct UnwindProgress {
    /// The outermost frame so far, and its stack pointer.
    pub(super) frame: UnwoundFrame,
    pub(super) sp: u64,
    /// Its registers. After a step that failed, they are as much as is known of its caller's.
    pub(super) registers: Registers,
    /// Whether a signal handler was found to run on another stack than what it interrupted.
    pub(super) has_changed_stacks: bool,
}

impl UnwindProgress {
    pub(super) fn at(layout: &Layout, state: FrameState) -> Self {
        Self {
            frame: UnwoundFrame { address: RuntimeAddr(state.address), is_return: state.is_return },
            sp: state.sp,
            registers: Registers::of_frame(layout, state),
            has_changed_stacks: false,
        }
    }

    #[inline]
    pub(super) fn state(&self, layout: &Layout) -> FrameState {
        let UnwoundFrame { address, is_return } = self.frame;
        let link = layout.link.filter(|_| !is_return).and_then(|link| self.registers.get(link));
        let fp = self.registers.get(layout.fp);
        FrameState { address: address.0, is_return, sp: self.sp, fp, link }
    }

    /// Tells a copy that could have been larger from one that no size would mend.
    pub(super) fn why_not_copied(&self, layout: &Layout, stack: &Stack<'_>) -> StackEnd {
        let needed = self.registers.get(layout.sp).unwrap_or(self.sp).wrapping_sub(stack.start);
        if self.has_changed_stacks || needed >= LARGEST_STACK {
            StackEnd::OtherStack
        } else if needed > LARGEST_COPY {
            StackEnd::TooLargeToCopy
        } else {
            StackEnd::CopyTooSmall
        }
    }

    /// Whether the last frame is the C library's launcher of `main` or of a thread. In musl those
    /// have no table, no frame pointer and often no name, but lie just under the outermost call.
    pub(super) fn is_in_launcher(
        &self,
        conventions: &dyn FrameConventions,
        stack: &Stack<'_>,
        mappings: &dyn Mappings,
    ) -> bool {
        let may_be_launcher = |code| conventions.may_be_launcher(code);
        if !self.frame.is_return || !code_of(self.frame, mappings).is_some_and(may_be_launcher) {
            return false;
        }
        let is_outermost = |code: Code<'_>| code.is_outermost_call(conventions);
        (0..LAUNCHER_WORDS)
            .map_while(|index| stack.word(self.sp.wrapping_add(8 * index)).ok())
            .map(|word| UnwoundFrame { address: RuntimeAddr(word), is_return: true })
            .any(|frame| code_of(frame, mappings).is_some_and(is_outermost))
    }
}

/// Whether a thread of whose stack nothing could be copied was in a system call. It had used that
/// stack to get there, so the call has taken it away. A recording that starts in `execve` knows
/// nothing of the code that called it.
pub(super) fn is_in_system_call(
    conventions: &dyn FrameConventions,
    interrupted: UnwoundFrame,
    mappings: &dyn Mappings,
) -> bool {
    mappings.find(interrupted.address).is_none()
        || code_of(interrupted, mappings).is_some_and(|code| conventions.follows_system_call(code))
}

fn code_of(frame: UnwoundFrame, mappings: &dyn Mappings) -> Option<Code<'_>> {
    let (module, placement) = mappings.find(frame.code_address())?;
    let address = module.link_address(placement, frame.code_address())?;
    Some(Code::new(module.unwind_tables()?.image(), address, frame.is_return))
}
