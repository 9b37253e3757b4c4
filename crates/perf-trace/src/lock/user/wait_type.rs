//! What a futex wait can be for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum WaitType {
    Mutex,
    PiMutex,
    RwLock,
    /// For another thread to finish an initialisation.
    Once,
    /// Nameless code that uses its futex as a lock does.
    LikelyLock,
    /// CPython's global interpreter lock.
    Gil,
    /// A Java `synchronized`.
    Monitor,
    /// One of PostgreSQL's lightweight locks.
    LwLock,
    Condvar,
    Join,
    Barrier,
    /// A parked thread, as in a channel's receiver or an idle runtime.
    Parked,
    Semaphore,
    Unknown,
}

/// Whether waits of a type are contention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Contention,
    Idle,
    CannotTell,
}

impl WaitType {
    pub(super) const ALL: [Self; 14] = [
        Self::Mutex,
        Self::PiMutex,
        Self::RwLock,
        Self::Once,
        Self::LikelyLock,
        Self::Gil,
        Self::Monitor,
        Self::LwLock,
        Self::Condvar,
        Self::Join,
        Self::Barrier,
        Self::Parked,
        Self::Semaphore,
        Self::Unknown,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mutex => "mutex",
            Self::PiMutex => "pi-mutex",
            Self::RwLock => "rwlock",
            Self::Once => "once",
            Self::LikelyLock => "likely-lock",
            Self::Gil => "gil",
            Self::Monitor => "monitor",
            Self::LwLock => "lwlock",
            Self::Condvar => "condvar",
            Self::Join => "join",
            Self::Barrier => "barrier",
            Self::Parked => "parked",
            Self::Semaphore => "semaphore",
            Self::Unknown => "unknown",
        }
    }

    pub(super) fn verdict(self) -> Verdict {
        match self {
            Self::Condvar | Self::Join | Self::Barrier | Self::Parked => Verdict::Idle,
            // A semaphore may guard something, or count the jobs in a queue.
            Self::Semaphore | Self::Unknown => Verdict::CannotTell,
            _ => Verdict::Contention,
        }
    }
}
