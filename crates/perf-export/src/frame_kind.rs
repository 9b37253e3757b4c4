//! What a frame stands for, which settles its colour.

use perf_session::{CodeKind, Function, StackEnd, Wait, cut_reason};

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
    /// The place of the frames that a file had no room for.
    Folded,
}

impl FrameKind {
    pub(crate) fn of(function: &Function) -> Self {
        match (function.kind, function.is_inlined) {
            (CodeKind::Kernel, true) => Self::KernelInlined,
            (CodeKind::Kernel, false) => Self::Kernel,
            (_, true) => Self::Inlined,
            (CodeKind::User, false) => Self::User,
            (CodeKind::Jit | CodeKind::Interpreted, false) => Self::Jit,
            (CodeKind::Waiting(wait), _) => Self::of_wait(wait),
            (CodeKind::Waker, _) => Self::Waker,
            (CodeKind::Cut, _) => Self::Cut,
            _ => Self::Other,
        }
    }

    pub(crate) fn of_wait(wait: Wait) -> Self {
        match wait {
            Wait::Blocked => Self::Blocked,
            Wait::Runnable => Self::Runnable,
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
            Self::Folded => "folded",
        }
    }
}

/// The name of the frame that stands for those that a stack lacks.
pub(crate) fn cut_frame(end: StackEnd) -> Option<String> {
    cut_reason(end).map(|reason| format!("[cut: {reason}]"))
}
