//! What the scheduler's model knows of one thread.

use std::sync::Arc;

use perf_session::Stack;

use super::stay::{Cause, Figure, State, Wait};

#[derive(Default)]
pub(super) struct Whereabouts {
    pub(super) place: Place,
    pub(super) left: Mark,
    left_as: Option<State>,
    pub(super) ready: Mark,
    pub(super) cause: Cause,
    /// A wake-up can come while a thread is still on its way off the CPU.
    pub(super) was_woken_early: bool,
    /// Whether a switch of its own has been missing, as they are when a filter leaves it out.
    pub(super) is_patchy: bool,
    /// The number of all missing switches when it last left a CPU.
    pub(super) missing_switches: u64,
    pub(super) migrated: Option<u64>,
    pub(super) priority: Option<i32>,
    /// The CPUs that it was queued on in its latest wait, each with the time from which it was.
    pub(super) queues: Vec<(u64, u32)>,
    /// The stack of whoever woke it last, if stacks are kept.
    pub(super) waker_stack: Option<Arc<Stack>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Place {
    #[default]
    Unseen,
    OnCpu,
    OffCpu,
}

/// A time, and the number of losses before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub(super) time: Figure,
    pub(super) losses: u64,
}

impl Whereabouts {
    /// Whether it has switched or been woken.
    pub(super) fn is_seen(&self) -> bool {
        self.place != Place::Unseen
    }

    #[inline]
    pub(super) fn set_off_cpu(&mut self, left: Mark, state: Option<State>) {
        (self.place, self.left, self.left_as) = (Place::OffCpu, left, state);
        (self.ready, self.cause) = (Mark { time: Figure::Unrecorded, ..left }, Cause::Unknown);
    }

    #[inline]
    pub(super) fn set_ready(&mut self, ready: Mark, cause: Cause, queue: (u64, u32)) {
        (self.ready, self.cause, self.migrated) = (ready, cause, None);
        self.queues.clear();
        self.queues.push(queue);
    }

    #[inline]
    pub(super) fn wait_until(&self, time: u64, losses: u64) -> Wait {
        let ready = self.ready.since(losses);
        let moved = self.migrated.and_then(|migrated| ready.until(migrated).known());
        Wait {
            off_cpu: self.left.since(losses).until(time),
            left_as: self.left_as,
            delay: ready.until(time),
            before_migration: moved.unwrap_or(0),
            cause: self.cause,
            is_first: self.place == Place::Unseen && losses == 0,
        }
    }
}

impl Mark {
    /// Its time, if nothing has been lost since.
    #[inline]
    pub(super) fn since(self, losses: u64) -> Figure {
        if self.losses == losses { self.time } else { Figure::Spoilt }
    }
}
