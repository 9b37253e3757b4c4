//! The analysis that all the views share: it applies each sample to the [`Scheduler`], and shows the
//! view what happened.

use std::io;
use std::sync::Arc;

use perf_session::{
    Analysis, Batch, BatchOptions, BatchSample, Recording, Session, SideRecord, Stack, Summary,
};
use perfdata_format::{LossCause, Record, RecordKind};

use super::events::{Decoder, SchedulerEvent, Task, has_wakeups};
use super::scheduler::Scheduler;
use super::stay::{State, Stay, Waker};
use super::threads::ThreadId;
use super::{Error, Selection};

/// The most that Linux supports.
pub(super) const MAX_CPUS: u32 = 8192;

const MAX_STACKS: usize = 1 << 16;

/// Something made of the scheduler's doings. It is shown each once the scheduler has applied it.
pub(super) trait View: Send {
    const SHOWS_DELAYS: bool = true;

    fn wants_stacks(&self) -> bool {
        false
    }

    fn switch(&mut self, switch: &Switch<'_>, scheduler: &Scheduler<'_>);

    fn wakeup(&mut self, _wakeup: &Action, _scheduler: &Scheduler<'_>) {}

    fn migration(&mut self, _migration: &Action, _cpus: (u32, u32), _scheduler: &Scheduler<'_>) {}

    /// The kernel has charged a thread with more time.
    fn runtime(&mut self, _when: (u64, u32), _thread: ThreadId, _nanoseconds: u64) {}

    fn loss(&mut self, loss: &Loss);

    /// Writes what it has made of a batch.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Switch<'a> {
    pub(super) time: u64,
    pub(super) cpu: u32,
    pub(super) ended: Stay,
    /// The state, priority and stack of the thread that left.
    pub(super) state: State,
    pub(super) priority: i32,
    pub(super) stack: &'a Arc<Stack>,
    pub(super) begun: Stay,
    pub(super) next: Task<'a>,
}

/// What one thread did to another.
pub(super) struct Action {
    pub(super) time: u64,
    pub(super) cpu: u32,
    pub(super) actor: Option<ThreadId>,
    pub(super) subject: ThreadId,
    /// The subject's.
    pub(super) priority: i32,
}

pub(super) struct Loss {
    pub(super) time: u64,
    /// Without one, the records may be of any CPU.
    pub(super) cpu: Option<u32>,
    pub(super) count: u64,
}

/// What is known once the whole recording has been read.
pub(super) struct Ending<'s> {
    pub(super) scheduler: Scheduler<'s>,
    pub(super) summary: Summary,
    /// The time of the last sample.
    pub(super) time: u64,
}

struct Follower<'s, 'v, V> {
    decoder: Decoder,
    scheduler: Scheduler<'s>,
    view: &'v mut V,
    time: u64,
}

/// Refuses a recording that no view can be made of.
pub(super) fn check(recording: &Recording) -> Result<(), Error> {
    Decoder::new(recording).map(drop)
}

/// Shows the whole of a session to a view, and warns of what the recording lacks.
pub(super) fn follow<'s, V: View>(
    session: Session,
    selection: &'s Selection,
    view: &mut V,
) -> Result<Ending<'s>, Error> {
    let recording = Arc::clone(session.recording());
    let (decoder, scheduler) = (Decoder::new(&recording)?, Scheduler::new(selection));
    let mut follower = Follower { decoder, scheduler, view, time: 0 };
    let summary = session.analyze(&mut follower)?;
    let gaps = &follower.scheduler.gaps;
    gaps.warn_of_switches();
    if V::SHOWS_DELAYS {
        gaps.warn_of_wakeups(has_wakeups(&recording));
    }
    if follower.scheduler.threads.are_in_namespace() {
        log::warn!(
            "the recording was made in a PID namespace, and threads are shown with the numbers \
             that they have outside it"
        );
    }
    Ok(Ending { scheduler: follower.scheduler, summary, time: follower.time })
}

impl<V: View> Analysis for Follower<'_, '_, V> {
    const SIDE_RECORDS: &'static [RecordKind] =
        &[RecordKind::COMM, RecordKind::FORK, RecordKind::LOST];

    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        options.no_names = !self.view.wants_stacks();
        options.no_threads = true;
        options.max_stacks = Some(MAX_STACKS);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        batch.show_to(self, Self::sample, Self::side_record);
        self.view.flush()
    }
}

impl<V: View> Follower<'_, '_, V> {
    #[inline(always)]
    fn sample(&mut self, sample: &BatchSample<'_>) {
        let event = sample.raw().and_then(|raw| self.decoder.decode(sample.event.index, raw));
        let cpu = sample.cpu.filter(|&cpu| cpu < MAX_CPUS);
        match (event, sample.time, cpu) {
            (Some(event), Some(time), Some(cpu)) => self.apply(event, (time, cpu), sample),
            _ if self.decoder.knows(sample.event.index) => {
                self.scheduler.gaps.damaged_samples += 1;
                self.loss(Loss { time: self.time, cpu, count: 1 });
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn apply(&mut self, event: SchedulerEvent<'_>, when: (u64, u32), sample: &BatchSample<'_>) {
        let (scheduler, (time, cpu)) = (&mut self.scheduler, when);
        self.time = time;
        let just_woken = scheduler.begin_sample(cpu, sample.tid);
        match event {
            SchedulerEvent::Switch { previous, state, next, priorities } => {
                let has_two_numbers = sample.tid >= 0 && sample.tid != previous.tid;
                if has_two_numbers && !scheduler.threads.are_in_namespace() {
                    scheduler.discover_namespace();
                }
                let outgoing = scheduler.running_thread(previous, cpu);
                let incoming = scheduler.waiting_thread(next, cpu);
                scheduler.threads.identify(outgoing, sample.pid, sample.tid);
                scheduler.set_priority(outgoing, priorities[0]);
                scheduler.set_priority(incoming, priorities[1]);
                let ended = scheduler.leave(when, outgoing, state, incoming);
                let begun = scheduler.arrive(when, incoming);
                let (priority, stack) = (priorities[0], sample.stack);
                let switch = Switch { time, cpu, ended, state, priority, stack, begun, next };
                self.view.switch(&switch, scheduler);
            }
            SchedulerEvent::Wakeup { task, priority, queue, context } => {
                let actor = scheduler.sampled_thread(sample.tid, cpu);
                let subject = scheduler.waiting_thread(task, cpu);
                let waker = Waker { thread: actor, cpu, context };
                let stack = self.view.wants_stacks().then_some(sample.stack);
                scheduler.wake((time, queue), subject, waker, stack);
                self.view.wakeup(&Action { time, cpu, actor, subject, priority }, scheduler);
            }
            SchedulerEvent::Migration { task, priority, from, to } => {
                let actor = scheduler.sampled_thread(sample.tid, cpu);
                let subject = scheduler.waiting_thread(task, cpu);
                scheduler.migrate((time, to), subject, just_woken == Some(subject));
                let migration = Action { time, cpu, actor, subject, priority };
                self.view.migration(&migration, (from, to), scheduler);
            }
            SchedulerEvent::Runtime { task, nanoseconds } => {
                self.view.runtime(when, scheduler.running_thread(task, cpu), nanoseconds);
            }
        }
    }

    #[inline(never)]
    fn side_record(&mut self, side: &SideRecord<'_>) {
        match &side.record {
            Record::Comm(comm) => self.scheduler.threads.note_comm(comm.pid, comm.tid, comm.comm),
            Record::Fork(fork) => self.scheduler.threads.note_fork(fork),
            Record::Lost(lost) => {
                let cpu = match LossCause::from_misc(side.misc) {
                    LossCause::TrackingBufferFull => return,
                    LossCause::SharedBufferFull | LossCause::SampleBufferFull => side.cpu,
                    _ => None,
                };
                let time = if side.time == 0 { self.time } else { side.time };
                self.loss(Loss { time, cpu: cpu.filter(|&cpu| cpu < MAX_CPUS), count: lost.lost });
            }
            _ => {}
        }
    }

    #[cold]
    fn loss(&mut self, loss: Loss) {
        self.scheduler.note_loss(loss.cpu);
        self.view.loss(&loss);
    }
}
