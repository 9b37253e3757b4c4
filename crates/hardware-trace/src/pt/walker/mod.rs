//! Follows the code through the packets between two points of synchronisation.
//!
//! Nothing is walked until a packet shows that it ran. A walk that the packet then contradicts is
//! taken back, so no path is made up.

mod flow;
mod packets;

use super::code::{CodeCache, Runner};
use super::packet::Packets;
use super::settings::Settings;
use super::step::{Step, StepKind, Walk};
use super::timing::Timing;
use crate::schedule::{Schedule, Task};
use crate::stream::Stream;
use crate::{BranchFlags, ErrorCode, Memory, SynthesizedEvent};

/// The time at which code is looked up if the trace has none: the end of the recording.
const END_OF_TIME: u64 = u64::MAX - 1;

/// The bytes from one `PSB` up to the next.
pub(super) struct Segment<'a> {
    pub(super) bytes: &'a [u8],
    /// Those from the next on, if there is one.
    pub(super) following: &'a [u8],
    /// In all that the hardware wrote.
    pub(super) offset: u64,
    pub(super) reference: u64,
    pub(super) stream: &'a Stream,
    /// The number of its run, and whether something is missing before that.
    pub(super) run: (u64, bool),
}

pub(super) struct Walker<'a> {
    settings: &'a Settings,
    schedule: &'a Schedule,
    segment: &'a Segment<'a>,
    code: &'a mut CodeCache,
    out: &'a mut Walk,
    packets: Packets<'a>,
    timing: Timing<'a>,
    /// Its time is that of the latest packet.
    runner: Runner<'a>,
    /// The next instruction, unless tracing is off or the way has been lost.
    ip: Option<u64>,
    /// What the packets' addresses are relative to.
    last_ip: u64,
    /// The return addresses of the calls in this segment, as the CPU keeps them.
    returns: Vec<u64>,
    /// The width that code has from the next address on.
    next_bitness: u32,
    in_transaction: bool,
    /// What the next `FUP` is for, if it is not for an interrupt.
    bound: Bound,
    /// Where an interrupt or abort came whose target is still to come, with its flags.
    interrupted: Option<BranchFlags>,
    /// What waits for the address at which the CPU stopped.
    power_events: Vec<(SynthesizedEvent, u64)>,

    /// Of the packet that the walk has last reached.
    time: u64,
    /// The ticks that `runner.time` stands for.
    ticks: u64,
    /// The instructions that have been walked since then.
    untimed_instructions: u64,
    task: Task,
    /// When another thread's turn may begin.
    turn_end: u64,
    /// Those that no step has taken yet.
    instructions: u32,
    cycles: u64,
    /// Whether a `CYC` came just before the packet that is being handled.
    follows_cycles: bool,
    has_exact_cycles: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Bound {
    #[default]
    Interrupt,
    Abort,
    Transaction {
        begins: bool,
    },
    Ptwrite(u64),
    ExecutionStop,
    /// Something that has no samples.
    Other,
}

/// Why a walk cannot go on.
#[derive(Clone, Copy, Debug)]
struct Stop {
    code: ErrorCode,
    ip: u64,
}

impl<'a> Walker<'a> {
    pub(super) fn new(
        settings: &'a Settings,
        schedule: &'a Schedule,
        memory: &'a dyn Memory,
        segment: &'a Segment<'a>,
        code: &'a mut CodeCache,
        out: &'a mut Walk,
    ) -> Self {
        let time = if settings.clock.is_some() { 0 } else { END_OF_TIME };
        Self {
            settings,
            schedule,
            segment,
            code,
            out,
            packets: Packets::new(segment.bytes),
            timing: Timing::new(settings, segment.reference),
            runner: Runner { memory, pid: -1, time, bitness: 64 },
            ip: None,
            last_ip: 0,
            returns: Vec::new(),
            next_bitness: 64,
            in_transaction: false,
            bound: Bound::default(),
            interrupted: None,
            power_events: Vec::new(),
            time: 0,
            ticks: 0,
            untimed_instructions: 0,
            task: Task::UNKNOWN,
            turn_end: 0,
            instructions: 0,
            cycles: 0,
            follows_cycles: false,
            has_exact_cycles: false,
        }
    }

    /// Takes note of the time that the packets have come to, before the walk up to the next one.
    #[inline]
    fn look_ahead(&mut self) {
        if self.ticks != self.timing.ticks
            && let Some(clock) = &self.settings.clock
        {
            (self.ticks, self.untimed_instructions) = (self.timing.ticks, 0);
            self.runner.time = clock.nanoseconds(self.ticks);
            if self.settings.wants_instructions {
                self.push(StepKind::Clock, 0, self.ticks);
            }
        }
    }

    /// The walk has reached the packet, so its time holds from here on.
    #[inline]
    fn arrive(&mut self) {
        self.time = if self.settings.clock.is_some() { self.runner.time } else { 0 };
        let cycles = std::mem::take(&mut self.timing.cycles);
        self.cycles = self.cycles.saturating_add(cycles);
        // Without `CYC` packets, the nearest to exact is the packet at which the time has moved on.
        self.has_exact_cycles =
            std::mem::take(&mut self.follows_cycles) || !self.settings.has_cycles && cycles > 0;
    }

    /// Asks who is running, now that the code is known to be at a new place.
    #[inline]
    fn follow_thread(&mut self) {
        if self.time >= self.turn_end {
            self.find_thread();
        }
    }

    #[inline(never)]
    fn find_thread(&mut self) {
        let (task, turn_end) = match self.settings.clock {
            Some(_) => self.schedule.task_at(self.segment.stream, self.time),
            None => (self.schedule.task_of_thread(self.segment.stream.tid), u64::MAX),
        };
        let is_first = std::mem::replace(&mut self.turn_end, turn_end) == 0;
        if is_first || task != self.task {
            (self.task, self.runner.pid) = (task, task.pid);
            self.push(StepKind::Thread, 0, Step::task_as_word(task));
        }
    }

    /// Adds a step that is about no instruction. Those that were walked are left for the next.
    fn push(&mut self, kind: StepKind, from: u64, to: u64) {
        let (time, flags) = (self.time, self.state_flags());
        self.out.steps.push(Step {
            kind,
            time,
            from,
            to,
            instructions: 0,
            cycles: 0,
            has_exact_cycles: false,
            length: 0,
            is_indirect: false,
            flags,
        });
    }

    /// Adds a step with the instructions that were walked. `length` is that of the one at `from`, if
    /// it is among them.
    #[inline]
    fn push_flow(
        &mut self,
        kind: StepKind,
        (from, length): (u64, u8),
        to: u64,
        flags: BranchFlags,
    ) {
        if self.settings.wants_instructions {
            self.push_earlier_instructions(from, length > 0);
        }
        self.out.steps.push(Step {
            kind,
            time: self.time,
            from,
            to,
            instructions: std::mem::take(&mut self.instructions),
            cycles: std::mem::take(&mut self.cycles).try_into().unwrap_or(u32::MAX),
            has_exact_cycles: std::mem::take(&mut self.has_exact_cycles),
            length,
            is_indirect: false,
            flags: flags | self.state_flags(),
        });
    }

    /// The instructions before `ip` have the time of the step before. If the time has moved on since,
    /// they need a step of their own, as other streams' steps may come between.
    fn push_earlier_instructions(&mut self, ip: u64, counts_own: bool) {
        let instructions = self.instructions.saturating_sub(counts_own.into());
        let earlier = self.out.steps.last().map(|step| step.time).filter(|&time| time < self.time);
        if let Some(time) = earlier.filter(|_| instructions > 0) {
            self.push(StepKind::Progress, ip, ip);
            if let Some(step) = self.out.steps.last_mut() {
                (step.time, step.instructions) = (time, instructions);
            }
            self.instructions -= instructions;
        }
    }

    #[inline]
    fn state_flags(&self) -> BranchFlags {
        if self.in_transaction { BranchFlags::IN_TRANSACTION } else { BranchFlags::empty() }
    }

    /// Gives a step to the instructions that have none yet.
    fn flush(&mut self) {
        if let Some(ip) = self.ip.filter(|_| self.instructions > 0) {
            self.push_flow(StepKind::Progress, (ip, 0), ip, BranchFlags::empty());
        }
    }

    /// The way is lost until a packet has an address.
    #[cold]
    fn fail(&mut self, Stop { code, ip }: Stop) {
        self.flush();
        self.arrive();
        self.push(StepKind::Error(code), ip, 0);
        (self.ip, self.interrupted, self.instructions) = (None, None, 0);
        self.returns.clear();
    }
}
