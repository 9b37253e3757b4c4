//! Follows each CPU and thread, and pairs every switch with what led to it.

use std::sync::Arc;

use perf_session::Stack;

use super::Selection;
use super::events::Task;
use super::gaps::Gaps;
use super::stay::{Cause, Figure, State, Stay, Waker};
use super::threads::{ByThread, ThreadId, Threads, entry};
use super::whereabouts::{Mark, Place, Whereabouts};

/// Of a thread that is moved more often in one wait, only the last moves are kept.
const MAX_QUEUES: usize = 64;

pub(super) struct Scheduler<'s> {
    pub(super) threads: Threads<'s>,
    cpus: Vec<Cpu>,
    whereabouts: ByThread<Whereabouts>,
    /// Counts the losses, so that a wait can tell whether one fell within it.
    losses: u64,
    pub(super) gaps: Gaps,
}

#[derive(Default)]
struct Cpu {
    idle: Option<ThreadId>,
    stay: Option<Stay>,
    /// Why there is no stay, if there is none.
    unknown: Figure,
    /// The thread that the CPU's last sample woke.
    just_woke: Option<ThreadId>,
    has_had_work: bool,
}

impl<'s> Scheduler<'s> {
    pub(super) fn new(selection: &'s Selection) -> Self {
        Self {
            threads: Threads::new(selection),
            cpus: Vec::new(),
            whereabouts: ByThread::default(),
            losses: 0,
            gaps: Gaps::default(),
        }
    }

    pub(super) fn whereabouts(&self, thread: ThreadId) -> Option<&Whereabouts> {
        self.whereabouts.get(thread)
    }

    #[inline]
    pub(super) fn stay_on(&self, cpu: u32) -> Option<&Stay> {
        self.cpus.get(cpu as usize)?.stay.as_ref()
    }

    /// The stays that have not ended, by CPU.
    pub(super) fn open_stays(&self) -> impl Iterator<Item = (u32, Stay)> {
        (0..).zip(&self.cpus).filter_map(|(number, cpu)| Some((number, cpu.stay?)))
    }

    /// One more than the highest CPU that has had a sample.
    pub(super) fn cpu_count(&self) -> u32 {
        self.cpus.len() as u32
    }

    /// Whether any sample shows that the CPU was not idle.
    pub(super) fn has_had_work(&self, cpu: u32) -> bool {
        self.cpus.get(cpu as usize).is_some_and(|cpu| cpu.has_had_work)
    }

    /// Takes note of any sample, and gives the thread that the one before it on this CPU woke.
    #[inline]
    pub(super) fn begin_sample(&mut self, cpu: u32, tid: i32) -> Option<ThreadId> {
        let cpu = entry(&mut self.cpus, cpu);
        cpu.has_had_work |= tid != 0;
        cpu.just_woke.take()
    }

    /// The thread that a tracepoint on `cpu` is about, where that is not the one running there.
    #[inline(always)]
    pub(super) fn waiting_thread(&mut self, task: Task<'_>, cpu: u32) -> ThreadId {
        if task.tid == 0 { self.idle_thread(cpu) } else { self.threads.of_task(task, None) }
    }

    /// The same, where it most likely is.
    #[inline(always)]
    pub(super) fn running_thread(&mut self, task: Task<'_>, cpu: u32) -> ThreadId {
        if task.tid == 0 {
            return self.idle_thread(cpu);
        }
        self.threads.of_task(task, self.running_on(cpu))
    }

    /// The thread in which a sample was taken.
    #[inline]
    pub(super) fn sampled_thread(&mut self, tid: i32, cpu: u32) -> Option<ThreadId> {
        let running = self.running_on(cpu);
        // A thread that is being removed has lost its number.
        if tid < 0 || self.threads.are_in_namespace() {
            return running;
        }
        match running.filter(|&thread| self.threads[thread].tid == tid) {
            None if tid == 0 => Some(self.idle_thread(cpu)),
            None => self.threads.of_sample(tid),
            running => running,
        }
    }

    /// Ends the stay on `cpu`, and gives it.
    #[inline]
    pub(super) fn leave(
        &mut self,
        (time, cpu): (u64, u32),
        thread: ThreadId,
        state: State,
        successor: ThreadId,
    ) -> Stay {
        let Cpu { stay, unknown, .. } = entry(&mut self.cpus, cpu);
        let stay = match stay.take() {
            Some(stay) if stay.thread == thread => stay,
            Some(other) => {
                self.gaps.missing_switches += 1;
                self.lose_track_of(other.thread);
                self.whereabouts.entry(other.thread).is_patchy = true;
                self.whereabouts.entry(thread).is_patchy = true;
                Stay::unseen(thread, Figure::Spoilt)
            }
            None => Stay::unseen(thread, *unknown),
        };
        let now = self.mark(time);
        let whereabouts = self.whereabouts.entry(thread);
        whereabouts.set_off_cpu(now, Some(state));
        whereabouts.missing_switches = self.gaps.missing_switches;
        if state == State::RUNNABLE {
            whereabouts.set_ready(now, Cause::Preempted { by: successor }, (time, cpu));
        }
        stay
    }

    /// Begins a stay on `cpu`, and gives it.
    #[inline(always)]
    pub(super) fn arrive(&mut self, (time, cpu): (u64, u32), thread: ThreadId) -> Stay {
        let whereabouts = self.whereabouts.entry(thread);
        let may_have_run_unseen = whereabouts.place == Place::OnCpu
            || whereabouts.is_patchy && whereabouts.missing_switches != self.gaps.missing_switches;
        let wait = if may_have_run_unseen {
            Stay::unseen(thread, Figure::Spoilt).wait
        } else {
            whereabouts.wait_until(time, self.losses)
        };
        let has_slept = wait.off_cpu.known().is_some() && !whereabouts.was_woken_early;
        // The kernel records nothing while it wakes the reader of a buffer.
        if has_slept && wait.delay == Figure::Unrecorded && !self.threads.is_recorder(thread) {
            self.gaps.missing_wakeups += 1;
        }
        (whereabouts.place, whereabouts.was_woken_early) = (Place::OnCpu, false);
        let stay = Stay { thread, since: Figure::Known(time), wait };
        entry(&mut self.cpus, cpu).stay = Some(stay);
        stay
    }

    #[inline]
    pub(super) fn set_priority(&mut self, thread: ThreadId, priority: i32) {
        self.whereabouts.entry(thread).priority = Some(priority);
    }

    #[inline]
    pub(super) fn wake(
        &mut self,
        (time, queue): (u64, u32),
        thread: ThreadId,
        waker: Waker,
        stack: Option<&Arc<Stack>>,
    ) {
        self.gaps.wakeups += 1;
        let now = self.mark(time);
        let whereabouts = self.whereabouts.entry(thread);
        if whereabouts.place == Place::OnCpu {
            whereabouts.was_woken_early = true;
            return;
        }
        if whereabouts.ready.since(now.losses).known().is_some() {
            // One that was preempted on its way to sleep can be woken, and was waiting already.
            if matches!(whereabouts.cause, Cause::Preempted { .. }) {
                return;
            }
            // Only a sleeper is woken, so the first time was not in this sleep.
            self.gaps.double_wakeups += 1;
            whereabouts.left.time = Figure::Spoilt;
        }
        whereabouts.place = Place::OffCpu;
        whereabouts.set_ready(now, Cause::Woken(waker), (time, queue));
        whereabouts.waker_stack = stack.cloned();
        entry(&mut self.cpus, waker.cpu).just_woke = Some(thread);
    }

    /// A move that `is_placement` is the waker's choice of a CPU, so the thread waited on no other.
    pub(super) fn migrate(&mut self, (time, to): (u64, u32), thread: ThreadId, is_placement: bool) {
        let Whereabouts { migrated, queues, .. } = self.whereabouts.entry(thread);
        *migrated = Some(time);
        match queues.last_mut() {
            Some((_, cpu)) if is_placement => *cpu = to,
            _ => queues.push((time, to)),
        }
        if queues.len() > MAX_QUEUES {
            queues.remove(0);
        }
    }

    /// Records are gone, of one CPU or of any. Every waiting thread may have run there meanwhile.
    pub(super) fn note_loss(&mut self, cpu: Option<u32>) {
        self.losses += 1;
        for number in cpu.map_or(0..self.cpu_count(), |cpu| cpu..cpu + 1) {
            let cpu = entry(&mut self.cpus, number);
            (cpu.unknown, cpu.just_woke) = (Figure::Spoilt, None);
            if let Some(stay) = cpu.stay.take() {
                self.lose_track_of(stay.thread);
            }
        }
    }

    /// Starts again with the kernel's numbers for threads, as the other records have others.
    pub(super) fn discover_namespace(&mut self) {
        self.threads.discover_namespace();
        self.cpus.iter_mut().for_each(|cpu| cpu.stay = None);
    }

    #[inline]
    fn running_on(&self, cpu: u32) -> Option<ThreadId> {
        Some(self.stay_on(cpu)?.thread)
    }

    #[inline]
    fn idle_thread(&mut self, cpu: u32) -> ThreadId {
        *entry(&mut self.cpus, cpu).idle.get_or_insert_with(|| self.threads.add_idle())
    }

    fn mark(&self, time: u64) -> Mark {
        Mark { time: Figure::Known(time), losses: self.losses }
    }

    /// The thread left its CPU unseen, unless it has been seen on another since.
    #[cold]
    fn lose_track_of(&mut self, thread: ThreadId) {
        let is_elsewhere = self.open_stays().any(|(_, stay)| stay.thread == thread);
        let whereabouts = self.whereabouts.entry(thread);
        if whereabouts.place == Place::OnCpu && !is_elsewhere {
            let spoilt = Mark { time: Figure::Spoilt, losses: self.losses };
            whereabouts.set_off_cpu(spoilt, None);
            whereabouts.ready = spoilt;
        }
    }
}
