//! What a frame stands for, which settles its colour.

use perf_session::{CodeKind, Function, StackEnd, Wait};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FrameKind {
    User,
    Inlined,
    Jit,
    Kernel,
    KernelInlined,
    /// A hypervisor's code, or code of unknown level.
    Other,
    Blocked,
    Runnable,
    /// What ended a wait.
    Waker,
    /// A thread's name.
    Thread,
    /// The place of the frames that a cut stack lacks.
    Cut,
}

impl FrameKind {
    pub(crate) fn of(function: &Function) -> Self {
        match (function.kind, function.is_inlined) {
            (CodeKind::Kernel, true) => Self::KernelInlined,
            (CodeKind::Kernel, false) => Self::Kernel,
            (_, true) => Self::Inlined,
            (CodeKind::User, false) => Self::User,
            (CodeKind::Jit | CodeKind::Interpreted, false) => Self::Jit,
            (CodeKind::Waiting(Wait::Blocked), _) => Self::Blocked,
            (CodeKind::Waiting(Wait::Runnable), _) => Self::Runnable,
            (CodeKind::Waker, _) => Self::Waker,
            (CodeKind::Cut, _) => Self::Cut,
            _ => Self::Other,
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Inlined => "inlined",
            Self::Jit => "JIT",
            Self::Kernel => "kernel",
            Self::KernelInlined => "inlined in the kernel",
            Self::Other => "other",
            Self::Blocked => "blocked",
            Self::Runnable => "waiting for a CPU",
            Self::Waker => "waker",
            Self::Thread => "thread",
            Self::Cut => "cut stack",
        }
    }
}

/// Why a stack lacks its outer frames, if it does.
pub(crate) fn cut_reason(end: StackEnd) -> Option<&'static str> {
    Some(match end {
        StackEnd::Complete => return None,
        StackEnd::CopyTooSmall | StackEnd::TooLargeToCopy => "stack deeper than its copy",
        StackEnd::UntouchedPage => "untouched stack page",
        StackEnd::OtherStack => "on another stack",
        StackEnd::MemoryReleased => "inside execve or exit",
        StackEnd::RuntimeFrames => "runtime's frames",
        StackEnd::Unsupported => "unsupported code",
        StackEnd::DepthLimit => "depth limit",
        StackEnd::NoUnwindTable => "no unwind table",
        StackEnd::BinaryMissing => "binary missing",
        _ => "damaged stack",
    })
}

/// The name of the frame that stands for those that a stack lacks.
pub(crate) fn cut_frame(end: StackEnd) -> Option<String> {
    cut_reason(end).map(|reason| format!("[cut: {reason}]"))
}
