//! The longest delays: what began each, and who had the CPU meanwhile.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use perf_session::Stack;

use crate::sched::follower::Switch;
use crate::sched::scheduler::Scheduler;
use crate::sched::stay::Cause;
use crate::sched::threads::{ThreadId, entry};
use crate::sched::whereabouts::Whereabouts;

/// How many stays each CPU remembers. What a delay spans beyond them is left unexplained.
const REMEMBERED_STAYS: usize = 8192;

pub(super) struct Worst {
    wanted: usize,
    /// By length, and of equal ones the earliest is the worst.
    found: BTreeMap<(u64, Reverse<u64>, ThreadId), Explanation>,
    /// By CPU.
    history: Vec<VecDeque<PastStay>>,
}

struct PastStay {
    thread: ThreadId,
    start: u64,
    end: u64,
}

pub(super) struct Explanation {
    pub(super) thread: ThreadId,
    pub(super) start: u64,
    pub(super) end: u64,
    /// Where it ran in the end.
    pub(super) cpu: u32,
    pub(super) cause: Cause,
    pub(super) waker_stack: Option<Arc<Stack>>,
    /// The longest first.
    pub(super) rivals: Vec<Rival>,
}

/// A thread that had a CPU while the delayed one was queued there.
pub(super) struct Rival {
    pub(super) thread: ThreadId,
    pub(super) cpu: u32,
    pub(super) nanoseconds: u64,
}

impl Explanation {
    pub(super) fn length(&self) -> u64 {
        self.end - self.start
    }

    /// The part of the delay for which it is not known who ran.
    pub(super) fn unexplained(&self) -> u64 {
        self.rivals.iter().fold(self.length(), |rest, rival| rest.saturating_sub(rival.nanoseconds))
    }
}

impl Worst {
    pub(super) fn new(wanted: usize) -> Self {
        Self { wanted, found: BTreeMap::new(), history: Vec::new() }
    }

    /// The longest first.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Explanation> {
        self.found.values().rev()
    }

    #[inline]
    pub(super) fn note_stay(&mut self, switch: &Switch<'_>) {
        let Some(start) = switch.ended.since.known().filter(|_| self.wanted > 0) else { return };
        let history = entry(&mut self.history, switch.cpu);
        if history.len() == REMEMBERED_STAYS {
            history.pop_front();
        }
        history.push_back(PastStay { thread: switch.ended.thread, start, end: switch.time });
    }

    /// Explains the delay that a switch ends, if it is among the worst so far.
    #[inline]
    pub(super) fn explain(
        &self,
        length: u64,
        switch: &Switch<'_>,
        whereabouts: &Whereabouts,
        scheduler: &Scheduler<'_>,
    ) -> Option<Box<Explanation>> {
        let least = self.found.keys().next().filter(|_| self.found.len() == self.wanted);
        if self.wanted == 0 || length <= least.map_or(0, |&(length, ..)| length) {
            return None;
        }
        let cause = switch.begun.wait.cause;
        Some(Box::new(Explanation {
            thread: switch.begun.thread,
            start: switch.time - length,
            end: switch.time,
            cpu: switch.cpu,
            cause,
            waker_stack: whereabouts
                .waker_stack
                .clone()
                .filter(|_| matches!(cause, Cause::Woken(_))),
            rivals: self.rivals(&whereabouts.queues, switch, scheduler),
        }))
    }

    pub(super) fn add(&mut self, explanation: Explanation) {
        let key = (explanation.length(), Reverse(explanation.end), explanation.thread);
        self.found.insert(key, explanation);
        if self.found.len() > self.wanted {
            self.found.pop_first();
        }
    }

    fn rivals(
        &self,
        queues: &[(u64, u32)],
        switch: &Switch<'_>,
        scheduler: &Scheduler<'_>,
    ) -> Vec<Rival> {
        let mut times = BTreeMap::<_, u64>::new();
        for (position, &(from, queue)) in queues.iter().enumerate() {
            // The last is where it ran, whether or not the move there was recorded.
            let (until, cpu) = match queues.get(position + 1) {
                Some(&(moved, _)) => (moved, queue),
                None => (switch.time, switch.cpu),
            };
            let open = scheduler.stay_on(cpu).and_then(|stay| {
                Some(PastStay { thread: stay.thread, start: stay.since.known()?, end: switch.time })
            });
            let past = self.history.get(cpu as usize).into_iter().flatten().rev();
            for stay in open.iter().chain(past).take_while(|stay| stay.end > from) {
                let overlap = stay.end.min(until).saturating_sub(stay.start.max(from));
                let time = times.entry((stay.thread, cpu)).or_default();
                *time = time.saturating_add(overlap);
            }
        }
        let rivals = times.into_iter().filter(|&(_, nanoseconds)| nanoseconds > 0);
        let mut rivals: Vec<_> =
            rivals.map(|((thread, cpu), nanoseconds)| Rival { thread, cpu, nanoseconds }).collect();
        rivals.sort_by_key(|rival| Reverse(rival.nanoseconds));
        rivals
    }
}
