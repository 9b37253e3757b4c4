//! Tells from its use over time whether a futex of nameless code is a lock.

use super::futex::WaitEnd;
use super::wait_type::WaitType;

/// What the readers of Rust's and musl's rwlocks wait on while a writer has the lock. So do a parked
/// Rust thread and musl's semaphores, but those are woken one at a time.
const WRITE_LOCKED: u32 = u32::MAX;

/// One wait on the futex.
#[derive(Clone, Copy)]
pub(super) struct Episode {
    pub(super) value: u32,
    /// Whether a mutex would have that value.
    pub(super) has_lock_value: bool,
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) ending: WaitEnd,
    /// Whether all waiters were woken at once.
    pub(super) saw_broadcast: bool,
}

/// A lock's waiters expect the same value every time. A condition variable's expect a counter, which
/// has moved on once one of them was woken.
#[derive(Debug, Default)]
pub(super) struct History {
    /// A value, and when a wait for it was first ended by a wake.
    woken: Option<(u32, u64)>,
    has_repeated: bool,
    has_had_other_value: bool,
    has_had_readers: bool,
}

impl History {
    pub(super) fn add(&mut self, wait: Episode) {
        self.has_had_readers |= wait.value == WRITE_LOCKED && wait.saw_broadcast;
        self.has_had_other_value |= !wait.has_lock_value;
        match self.woken {
            Some((value, woken_at)) if value == wait.value => {
                self.has_repeated |= wait.start > woken_at && wait.ending != WaitEnd::NeverSlept;
            }
            _ if wait.ending == WaitEnd::Woken => self.woken = Some((wait.value, wait.end)),
            _ => {}
        }
    }

    pub(super) fn wait_type(&self) -> WaitType {
        if self.has_had_readers {
            WaitType::RwLock
        } else if self.has_repeated && !self.has_had_other_value {
            WaitType::LikelyLock
        } else {
            WaitType::Unknown
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_lock(waits: &[(u32, u64, u64, WaitEnd)]) -> bool {
        let mut history = History::default();
        for &(value, start, end, ending) in waits {
            let has_lock_value = value == 2 || value == 3;
            history.add(Episode {
                value,
                has_lock_value,
                start,
                end,
                ending,
                saw_broadcast: false,
            });
        }
        history.wait_type() == WaitType::LikelyLock
    }

    #[test]
    fn a_counter_that_passes_through_a_locks_value_is_no_lock() {
        let first = (2, 0, 10, WaitEnd::Woken);
        assert!(is_lock(&[first, (2, 20, 30, WaitEnd::Woken)]));
        // Two waiters of one broadcast, one that came too late for it, and one whose time ran out.
        assert!(!is_lock(&[first, (2, 5, 11, WaitEnd::Woken)]));
        assert!(!is_lock(&[first, (2, 11, 12, WaitEnd::NeverSlept)]));
        assert!(!is_lock(&[(2, 0, 10, WaitEnd::GaveUp), (2, 20, 30, WaitEnd::Woken)]));
        assert!(!is_lock(&[first, (3, 20, 30, WaitEnd::Woken)]));
    }
}
