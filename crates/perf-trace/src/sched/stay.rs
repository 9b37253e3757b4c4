//! A thread's stay on a CPU, and the wait that led to it.

use super::threads::ThreadId;

/// A time or a duration in nanoseconds, or the reason why there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Figure {
    Known(u64),
    /// It goes back to before the recording, or to a wake-up that is not in it.
    #[default]
    Unrecorded,
    /// Records that it may depend on were lost, or a switch is missing.
    Spoilt,
}

/// The kernel's letter for what a thread does after leaving a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct State(pub(super) u8);

/// What a CPU was executing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Context {
    Thread,
    /// The thread may have raised it, as in sending to a local socket, or be a bystander.
    SoftInterrupt,
    Interrupt,
}

/// Why a thread came to want a CPU.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Cause {
    #[default]
    Unknown,
    /// It lost its CPU, or gave it up, and could have gone on.
    Preempted {
        by: ThreadId,
    },
    Woken(Waker),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Waker {
    pub(super) thread: Option<ThreadId>,
    pub(super) cpu: u32,
    pub(super) context: Context,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wait {
    /// Since the thread last left a CPU.
    pub(super) off_cpu: Figure,
    /// Its state when it did.
    pub(super) left_as: Option<State>,
    /// The part of that in which it could have run.
    pub(super) delay: Figure,
    /// The part of the delay before its last move to another CPU.
    pub(super) before_migration: u64,
    pub(super) cause: Cause,
    /// Whether this is the first that the recording tells of the thread.
    pub(super) is_first: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Stay {
    pub(super) thread: ThreadId,
    pub(super) since: Figure,
    pub(super) wait: Wait,
}

impl Figure {
    #[inline]
    pub(super) fn known(self) -> Option<u64> {
        match self {
            Self::Known(nanoseconds) => Some(nanoseconds),
            Self::Unrecorded | Self::Spoilt => None,
        }
    }

    /// The duration from this time to `end`.
    #[inline]
    pub(super) fn until(self, end: u64) -> Self {
        match self {
            Self::Known(start) => end.checked_sub(start).map_or(Self::Spoilt, Self::Known),
            unknown => unknown,
        }
    }
}

impl State {
    pub(super) const RUNNABLE: Self = Self(b'R');
    pub(super) const UNINTERRUPTIBLE: Self = Self(b'D');
    pub(super) const UNKNOWN: Self = Self(b'?');
}

impl Stay {
    /// One whose beginning was not seen, for the reason that `unknown` gives.
    pub(super) fn unseen(thread: ThreadId, unknown: Figure) -> Self {
        let wait = Wait { off_cpu: unknown, delay: unknown, ..Wait::default() };
        Self { thread, since: unknown, wait }
    }
}
