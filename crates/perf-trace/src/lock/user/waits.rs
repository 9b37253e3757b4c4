//! Pairs the beginning and end of each futex wait, and charges its time to those who held the lock.
//!
//! A holder that has waiters ends its turn with a wake. So each stretch of a wait is charged to the
//! wake that ends the stretch, whichever waiter that wakes:
//!
//! ```text
//! holder   ========wake
//! first      ......:==wake
//! second       ....:..:==
//! ```
//!
//! The first waiter wakes the second, which has nonetheless spent most of its time on the holder.

use foldhash::HashMap;

use super::futex::WaitEnd;
use super::history::Episode;
use super::locks::{Account, Locks};
use super::memory::FutexKey;
use crate::lock::stacks::ThreadStack;
use crate::lock::tally::Unpaired;
use crate::lock::waiter::Waiter;

/// The beginning of a wait.
pub(super) struct Wait {
    pub(super) start: u64,
    pub(super) thread: Waiter,
    pub(super) futex: FutexKey,
    /// The other futexes of its lock.
    pub(super) siblings: Vec<FutexKey>,
    pub(super) account: Account,
    /// Absent for a thread that was waiting before the recording.
    pub(super) place: Option<ThreadStack>,
    pub(super) value: u32,
    pub(super) has_lock_value: bool,
}

struct OpenWait {
    wait: Wait,
    /// The time up to which it has been charged.
    charged_until: u64,
    /// The latest releaser is the last.
    charges: Vec<(ThreadStack, u64)>,
    /// When a signal ended it. Only what the thread does next tells whether that was fatal.
    interrupted_at: Option<u64>,
    saw_broadcast: bool,
}

#[derive(Default)]
struct Queue {
    waiters: Vec<i32>,
    /// By tally, the time of waiters that gave up. The next to release the lock had it then.
    owed: Vec<(usize, u64)>,
}

pub(super) struct OpenWaits<'o> {
    /// By thread. A call that is no wait has `None`.
    calls: HashMap<i32, Option<OpenWait>>,
    queues: HashMap<FutexKey, Queue>,
    pub(super) locks: Locks<'o>,
    pub(super) unpaired: Unpaired,
}

impl<'o> OpenWaits<'o> {
    pub(super) fn new(locks: Locks<'o>) -> Self {
        let (calls, queues, unpaired) = Default::default();
        Self { calls, queues, locks, unpaired }
    }

    /// A thread has entered `futex`, to wait or not.
    pub(super) fn enter(&mut self, tid: i32, wait: Option<Wait>) {
        if let Some(earlier) = self.take(tid) {
            match earlier.interrupted_at {
                Some(time) => self.close(earlier, time, WaitEnd::Interrupted),
                None => self.unpaired.beginnings_without_end += 1,
            }
        }
        let open = wait.map(|wait| {
            for futex in wait.futexes() {
                self.queues.entry(futex.clone()).or_default().waiters.push(tid);
            }
            OpenWait::new(wait)
        });
        self.calls.insert(tid, open);
    }

    pub(super) fn leave(&mut self, tid: i32, time: u64, result: i64) {
        let ending = WaitEnd::of_result(result);
        match self.calls.get_mut(&tid) {
            Some(Some(OpenWait { interrupted_at: Some(_), .. })) | None => {
                // Only a wake counts what it has woken.
                self.unpaired.ends_without_beginning += u64::from(result <= 0);
            }
            Some(Some(open)) if ending == WaitEnd::Interrupted => open.interrupted_at = Some(time),
            Some(_) => {
                if let Some(open) = self.take(tid) {
                    self.close(open, time, ending);
                }
            }
        }
    }

    pub(super) fn release(
        &mut self,
        futex: &FutexKey,
        time: u64,
        releaser: &ThreadStack,
        is_broadcast: bool,
    ) {
        let Some(queue) = self.queues.get_mut(futex) else { return };
        for (tally, owed) in queue.owed.drain(..) {
            self.locks.tally(tally).releasers.add(releaser, owed);
        }
        for tid in &queue.waiters {
            if let Some(Some(open @ OpenWait { interrupted_at: None, .. })) =
                self.calls.get_mut(tid)
            {
                open.charge(releaser, time);
                open.saw_broadcast |= is_broadcast;
            }
        }
        if queue.waiters.is_empty() {
            self.queues.remove(futex);
        }
    }

    /// Ends the wait of the one thread on `futex`, if there is just one, and says whose it was.
    pub(super) fn take_only_waiter(
        &mut self,
        futex: &FutexKey,
        time: u64,
    ) -> Option<(Waiter, ThreadStack)> {
        let &[tid] = &self.queues.get(futex)?.waiters[..] else { return None };
        let open = self.calls.get(&tid)?.as_ref().filter(|open| open.interrupted_at.is_none())?;
        let waiter = (open.wait.thread.clone(), open.wait.place.clone()?);
        let open = self.take(tid)?;
        self.close(open, time, WaitEnd::Woken);
        Some(waiter)
    }

    pub(super) fn end_thread(&mut self, tid: i32, time: u64) {
        if let Some(open) = self.take(tid) {
            let end = open.interrupted_at.unwrap_or(time);
            self.close(open, end, WaitEnd::Unfinished);
        }
    }

    pub(super) fn end_all(&mut self, time: u64) {
        let mut tids = Vec::from_iter(self.calls.keys().copied());
        tids.sort_unstable();
        tids.into_iter().for_each(|tid| self.end_thread(tid, time));
    }

    /// After lost records, any end may be that of another wait.
    pub(super) fn forget_all(&mut self) {
        let waits = self.calls.drain().filter(|(_, open)| open.is_some());
        self.unpaired.beginnings_without_end += waits.count() as u64;
        self.queues.clear();
    }

    fn take(&mut self, tid: i32) -> Option<OpenWait> {
        let open = self.calls.remove(&tid)??;
        for futex in open.wait.futexes() {
            let Some(queue) = self.queues.get_mut(futex) else { continue };
            queue.waiters.retain(|&waiter| waiter != tid);
            if queue.waiters.is_empty() && queue.owed.is_empty() {
                self.queues.remove(futex);
            }
        }
        Some(open)
    }

    fn close(&mut self, open: OpenWait, end: u64, ending: WaitEnd) {
        let OpenWait { wait, charged_until, mut charges, saw_broadcast, .. } = open;
        let duration = end.saturating_sub(wait.start);
        let (lock, position) = match wait.account {
            Account::Kept { lock, tally } => (lock, tally),
            Account::LeftOut(wait_type) => return self.locks.left_out(wait_type).add(duration),
            Account::Unwanted => return,
        };
        let Wait { value, has_lock_value, start, .. } = wait;
        self.locks.history(lock).add(Episode {
            value,
            has_lock_value,
            start,
            end,
            ending,
            saw_broadcast,
        });

        let rest = end.saturating_sub(charged_until);
        match (ending, charges.last_mut()) {
            // The time that it takes to get going again goes with the wake.
            (WaitEnd::Woken | WaitEnd::NeverSlept, Some((_, time))) => {
                *time = time.saturating_add(rest);
            }
            (WaitEnd::Woken | WaitEnd::NeverSlept | WaitEnd::Unfinished, _) => {}
            (WaitEnd::GaveUp | WaitEnd::Interrupted, _) => {
                self.queues.entry(wait.futex).or_default().owe(position, rest);
            }
        }
        let tally = self.locks.tally(position);
        tally.add(duration, ending != WaitEnd::Unfinished);
        wait.place.iter().for_each(|place| tally.waiters.add(place, duration));
        charges.iter().for_each(|(releaser, time)| tally.releasers.add(releaser, *time));
    }
}

impl Wait {
    fn futexes(&self) -> impl Iterator<Item = &FutexKey> {
        [&self.futex].into_iter().chain(&self.siblings)
    }
}

impl OpenWait {
    fn new(wait: Wait) -> Self {
        let charged_until = wait.start;
        Self {
            wait,
            charged_until,
            charges: Vec::new(),
            interrupted_at: None,
            saw_broadcast: false,
        }
    }

    fn charge(&mut self, releaser: &ThreadStack, until: u64) {
        if !matches!(self.wait.account, Account::Kept { .. }) {
            return;
        }
        let stretch = until.saturating_sub(self.charged_until);
        self.charged_until = self.charged_until.max(until);
        let is_same = |(known, _): &(ThreadStack, u64)| known.stack.number == releaser.stack.number;
        let earlier =
            self.charges.iter().position(is_same).map(|at| self.charges.swap_remove(at).1);
        self.charges.push((releaser.clone(), stretch.saturating_add(earlier.unwrap_or(0))));
    }
}

impl Queue {
    fn owe(&mut self, tally: usize, time: u64) {
        match self.owed.iter_mut().find(|(known, _)| *known == tally) {
            Some((_, owed)) => *owed = owed.saturating_add(time),
            None => self.owed.push((tally, time)),
        }
    }
}
