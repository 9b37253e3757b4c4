//! The arguments and results of `futex(2)`.

// From the kernel's `linux/futex.h`.
const WAIT: u32 = 0;
const WAKE: u32 = 1;
const REQUEUE: u32 = 3;
const CMP_REQUEUE: u32 = 4;
const WAKE_OP: u32 = 5;
const LOCK_PI: u32 = 6;
const UNLOCK_PI: u32 = 7;
const WAIT_BITSET: u32 = 9;
const WAKE_BITSET: u32 = 10;
const WAIT_REQUEUE_PI: u32 = 11;
const CMP_REQUEUE_PI: u32 = 12;
const LOCK_PI2: u32 = 13;
const PRIVATE_FLAG: u32 = 128;
/// The bits above these are flags.
const COMMAND_MASK: u32 = 127;

const EINTR: i64 = 4;
const EAGAIN: i64 = 11;
/// `ERESTARTSYS` to `ERESTART_RESTARTBLOCK`, which only a tracer sees.
const RESTARTS: std::ops::RangeInclusive<i64> = 512..=516;

#[derive(Clone, Copy, Debug)]
pub(super) struct FutexCall {
    pub(super) address: u64,
    pub(super) op: u32,
    /// The value that a waiter expects, or how many waiters to wake.
    pub(super) value: u32,
    pub(super) second_address: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Wait(WaitOperation),
    Wake,
    /// Moves waiters to the second address, and wakes none.
    Move,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaitOperation {
    Plain,
    Bitset,
    /// For a mutex that inherits priority.
    PiLock,
    /// For a condition variable with such a mutex.
    PiCondition,
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WaitEnd {
    Woken,
    /// The futex had changed already.
    NeverSlept,
    /// By a signal, which may be the one that kills the thread.
    Interrupted,
    /// By its time limit, or an error.
    GaveUp,
    /// Its thread or the recording ended first.
    Unfinished,
}

impl FutexCall {
    pub(super) fn operation(&self) -> Operation {
        match self.op & COMMAND_MASK {
            WAIT => Operation::Wait(WaitOperation::Plain),
            WAIT_BITSET => Operation::Wait(WaitOperation::Bitset),
            LOCK_PI | LOCK_PI2 => Operation::Wait(WaitOperation::PiLock),
            WAIT_REQUEUE_PI => Operation::Wait(WaitOperation::PiCondition),
            REQUEUE | CMP_REQUEUE if self.value == 0 => Operation::Move,
            WAKE | WAKE_BITSET | WAKE_OP | UNLOCK_PI => Operation::Wake,
            REQUEUE | CMP_REQUEUE | CMP_REQUEUE_PI => Operation::Wake,
            _ => Operation::Other,
        }
    }

    /// Whether a wake is for all waiters.
    pub(super) fn is_broadcast(&self) -> bool {
        self.value >= i32::MAX as u32
    }

    /// Whether the caller promised that no other process uses the futex.
    pub(super) fn is_private(&self) -> bool {
        self.op & PRIVATE_FLAG != 0
    }
}

impl WaitEnd {
    pub(super) fn of_result(result: i64) -> Self {
        match result.saturating_neg() {
            ..=0 => Self::Woken,
            EAGAIN => Self::NeverSlept,
            error if error == EINTR || RESTARTS.contains(&error) => Self::Interrupted,
            _ => Self::GaveUp,
        }
    }
}
