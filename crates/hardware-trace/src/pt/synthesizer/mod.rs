//! Makes samples of the steps of all streams, which come in order of time.

mod events;

use std::collections::VecDeque;

use foldhash::HashMap;
use perfdata_format::{CpuMode, Metadata};

use self::events::PtEvents;
use super::call_stack::{CallStack, is_kernel};
use super::sampling::{Effort, Sampler};
use super::settings::Settings;
use super::step::{Step, StepKind, Walk};
use crate::protocol::Synthesizer;
use crate::records::{EventId, Records, Sample};
use crate::schedule::Task;
use crate::stream::Stream;
use crate::{BranchFlags, ErrorCode, SynthesizedEvent, TraceDetails, TraceOptions};

/// As many as a record has room for.
const WHOLE_CHAIN: usize = 8000;
/// The bits of a `struct perf_branch_entry`'s flags.
const IN_TRANSACTION: u64 = 1 << 2;
const ABORT: u64 = 1 << 3;

pub(super) struct PtSynthesizer {
    events: PtEvents,
    options: TraceOptions,
    any_instruction_shows_cycles: bool,
    base_ratio: u64,
    /// What the core's ratio is multiplied by, for its frequency in kHz.
    bus_kilohertz: u64,
    lanes: Vec<Lane>,
    threads: Vec<Thread>,
    /// By their numbers, the positions of those.
    thread_positions: HashMap<i32, usize>,
    /// By thread, what becomes [`Thread::fresh_starts`] when it first runs.
    fresh_starts: HashMap<i32, Vec<u64>>,
    /// How many samples are still to be left out.
    to_skip: u64,
    chain: Vec<u64>,
}

/// How far one stream has come.
struct Lane {
    cpu: i32,
    task: Task,
    thread: usize,
    run: u64,
    /// Of the next instruction, if the way to it is known.
    ip: Option<u64>,
    time: u64,
    /// The position of that instruction's length, in its piece.
    next_length: usize,
    sampler: Sampler,
    core_ratio: u64,
    instructions: u64,
    cycles: u64,
    /// Both, when the cycles were last known.
    effort: Effort,
    /// What each event has told of that.
    told_by_branches: Effort,
    told_by_instructions: Effort,
    told_by_cycles: Effort,
}

#[derive(Default)]
struct Thread {
    calls: CallStack,
    /// The newest first.
    last_branches: VecDeque<[u64; 3]>,
    /// When it will leave all its calls, by an exec or because its number is used again. The next is last.
    fresh_starts: Vec<u64>,
}

impl PtSynthesizer {
    pub(super) fn new(
        settings: &Settings,
        streams: &[Stream],
        fresh_starts: HashMap<i32, Vec<u64>>,
        options: &TraceOptions,
    ) -> (Self, Metadata) {
        let (events, metadata) = PtEvents::new(settings, options);
        let lane = |stream: &Stream| Lane {
            cpu: stream.cpu,
            task: Task::UNKNOWN,
            thread: 0,
            run: 0,
            ip: None,
            time: 0,
            next_length: 0,
            sampler: Sampler::new(options.period, &settings.recorded_clock),
            core_ratio: 0,
            instructions: 0,
            cycles: 0,
            effort: Effort::default(),
            told_by_branches: Effort::default(),
            told_by_instructions: Effort::default(),
            told_by_cycles: Effort::default(),
        };
        let kilohertz = settings.recorded_clock.ticks_in(1_000_000_000) / 1000;
        let synthesizer = Self {
            events,
            options: options.clone(),
            // Cycles that are worked out from the time are never exact, so there is nothing to wait for.
            any_instruction_shows_cycles: options.approximate_cycles || !settings.has_cycles,
            base_ratio: settings.base_ratio,
            bus_kilohertz: (kilohertz + settings.base_ratio / 2)
                .checked_div(settings.base_ratio)
                .unwrap_or(0),
            lanes: streams.iter().map(lane).collect(),
            threads: vec![Thread::default()],
            thread_positions: HashMap::default(),
            fresh_starts,
            to_skip: options.skip,
            chain: Vec::new(),
        };
        (synthesizer, metadata)
    }

    /// A sample of a stream as it stands.
    #[inline]
    fn sample_at(&self, stream: usize, ip: u64, flags: BranchFlags) -> Sample<'static> {
        let &Lane { cpu, task, time, thread, .. } = &self.lanes[stream];
        let depth = self.threads[thread].calls.depth() as u32;
        let mode = if is_kernel(ip) { CpuMode::KERNEL } else { CpuMode::USER };
        Sample {
            ip,
            mode,
            task,
            time,
            cpu,
            details: TraceDetails { flags, depth, ..TraceDetails::default() },
            ..Sample::EMPTY
        }
    }

    #[inline]
    fn write(&mut self, event: EventId, sample: &Sample<'_>, out: &mut Records) {
        match self.to_skip.checked_sub(1) {
            Some(left) => self.to_skip = left,
            None => out.sample(event, sample),
        }
    }

    /// The same, with the call chain and the last branches of the stream's thread.
    fn write_with_history(
        &mut self,
        stream: usize,
        event: EventId,
        sample: Sample<'_>,
        most_frames: Option<usize>,
        out: &mut Records,
    ) {
        if let Some(left) = self.to_skip.checked_sub(1) {
            self.to_skip = left;
            return;
        }
        let thread = &mut self.threads[self.lanes[stream].thread];
        thread.calls.write_chain(sample.ip, most_frames.unwrap_or(0), &mut self.chain);
        let branches = thread.last_branches.make_contiguous();
        out.sample(event, &Sample { call_chain: &self.chain, branches, ..sample });
    }

    /// Samples the instructions of a step, and brings the stream's time and counts up to its end.
    #[inline]
    fn pass_instructions(&mut self, stream: usize, step: &Step, lengths: &[u8], out: &mut Records) {
        if let Some(event) = self.events.exact_instructions.filter(|_| step.instructions > 0) {
            let start = self.lanes[stream].ip.unwrap_or(step.from);
            let sample = Sample {
                period: step.instructions.into(),
                ..self.sample_at(stream, start, BranchFlags::empty())
            };
            self.write_with_history(stream, event, sample, Some(WHOLE_CHAIN), out);
        }
        let is_sampled = self.events.instructions.or(self.events.cycles).is_some();
        let last_is_own = is_sampled && step.length > 0;
        let earlier = step.instructions - u32::from(last_is_own);
        if is_sampled {
            self.sample_run(
                stream,
                earlier as usize,
                step.flags & BranchFlags::IN_TRANSACTION,
                lengths,
                out,
            );
        } else {
            self.lanes[stream].instructions += u64::from(earlier);
        }
        let lane = &mut self.lanes[stream];
        lane.instructions += u64::from(last_is_own);
        lane.time = lane.time.max(step.time);
        lane.cycles += u64::from(step.cycles);
        if step.cycles > 0 || step.has_exact_cycles {
            lane.effort = Effort { instructions: lane.instructions, cycles: lane.cycles };
        }
        if last_is_own {
            lane.next_length += 1;
            if let (_, Some(period)) = lane.sampler.advance(1) {
                let addr = if step.kind == StepKind::Branch { step.to } else { 0 };
                let sample =
                    Sample { addr, period, ..self.sample_at(stream, step.from, step.flags) };
                let shows_cycles = step.has_exact_cycles || self.any_instruction_shows_cycles;
                self.write_instruction(stream, sample, shows_cycles, out);
            }
        }
    }

    /// Samples `count` instructions that are no branches, or none that the trace tells of.
    fn sample_run(
        &mut self,
        stream: usize,
        count: usize,
        flags: BranchFlags,
        lengths: &[u8],
        out: &mut Records,
    ) {
        let lane = &mut self.lanes[stream];
        let (mut ip, mut rest) = (lane.ip.unwrap_or(0), &lengths[lane.next_length..][..count]);
        lane.next_length += count;
        while !rest.is_empty() {
            let lane = &mut self.lanes[stream];
            let (taken, period) = lane.sampler.advance(rest.len() as u64);
            lane.instructions += taken;
            let Some(period) = period else { break };
            let (passed, later) = rest.split_at(taken as usize);
            ip = passed.iter().fold(ip, |ip, &length| ip.wrapping_add(length.into()));
            let sampled = ip.wrapping_sub(passed[passed.len() - 1].into());
            let shows_cycles = self.any_instruction_shows_cycles;
            self.write_instruction(
                stream,
                Sample { period, ..self.sample_at(stream, sampled, flags) },
                shows_cycles,
                out,
            );
            rest = later;
        }
    }

    fn write_instruction(
        &mut self,
        stream: usize,
        sample: Sample<'_>,
        shows_cycles: bool,
        out: &mut Records,
    ) {
        let lane = &mut self.lanes[stream];
        let effort = |told| if shows_cycles { lane.effort.since(told) } else { Effort::default() };
        let [own, of_cycles] =
            [&mut lane.told_by_instructions, &mut lane.told_by_cycles].map(effort);
        if let Some(event) = self.events.instructions {
            self.write_with_history(
                stream,
                event,
                with_effort(sample, own),
                self.options.call_chain,
                out,
            );
        }
        if let Some(event) = self.events.cycles.filter(|_| of_cycles.cycles > 0) {
            let sample = Sample { period: of_cycles.cycles, ..with_effort(sample, of_cycles) };
            self.write_with_history(stream, event, sample, self.options.call_chain, out);
        }
    }

    #[inline]
    fn branch(&mut self, stream: usize, step: &Step, out: &mut Records) {
        if step.flags.contains(BranchFlags::ABORT) {
            self.transaction(stream, step, out);
        }
        let shows_cycles = step.has_exact_cycles || self.options.approximate_cycles;
        let lane = &mut self.lanes[stream];
        let thread = &mut self.threads[lane.thread];
        while thread.fresh_starts.pop_if(|start| *start <= lane.time).is_some() {
            thread.calls.clear();
        }
        thread.calls.follow(step);
        if let Some(most) = self.options.last_branches {
            let bit = |flag, bit| if step.flags.contains(flag) { bit } else { 0 };
            let flags =
                bit(BranchFlags::IN_TRANSACTION, IN_TRANSACTION) | bit(BranchFlags::ABORT, ABORT);
            thread.last_branches.truncate(most - 1);
            thread.last_branches.push_front([step.from, step.to, flags]);
        }
        lane.ip = Some(step.to).filter(|_| !step.flags.contains(BranchFlags::TRACE_END));
        if step.flags.contains(BranchFlags::TRACE_BEGIN) {
            lane.sampler.pause();
        }
        if let Some(event) =
            self.events.branches.filter(|_| step.flags.intersects(self.events.branch_kinds))
        {
            let effort = if shows_cycles {
                lane.effort.since(&mut lane.told_by_branches)
            } else {
                Effort::default()
            };
            let mut sample =
                Sample { addr: step.to, ..self.sample_at(stream, step.from, step.flags) };
            if step.from == 0 && is_kernel(step.to) {
                sample.mode = CpuMode::KERNEL;
            }
            self.write(event, &with_effort(sample, effort), out);
        }
        let is_call = step.flags.contains(BranchFlags::CALL) && step.to != 0;
        if let Some(event) = self.events.exact_calls.filter(|_| is_call) {
            self.write_with_history(
                stream,
                event,
                self.sample_at(stream, step.to, step.flags),
                Some(WHOLE_CHAIN),
                out,
            );
        }
    }

    fn transaction(&mut self, stream: usize, step: &Step, out: &mut Records) {
        if let Some(event) = self.events.transactions {
            let sample = Sample { addr: step.to, ..self.sample_at(stream, step.from, step.flags) };
            self.write_with_history(stream, event, sample, self.options.call_chain, out);
        }
    }

    fn event(
        &mut self,
        stream: usize,
        step: &Step,
        (event, has_ip): (SynthesizedEvent, bool),
        out: &mut Records,
    ) {
        let mut raw = (has_ip.into(), step.to);
        if event == SynthesizedEvent::CoreBusRatio {
            if std::mem::replace(&mut self.lanes[stream].core_ratio, step.to) == step.to {
                return;
            }
            raw = (
                step.to as u32 | (self.base_ratio as u32) << 16,
                step.to.saturating_mul(self.bus_kilohertz),
            );
        }
        if let Some(event) = self.events.others[event as usize] {
            let sample = Sample { raw, ..self.sample_at(stream, step.from, step.flags) };
            self.write_with_history(stream, event, sample, self.options.call_chain, out);
        }
    }

    fn change_thread(&mut self, stream: usize, task: Task) {
        // Each CPU has an idle thread of its own, and all have the number zero.
        let number = if task.tid == 0 { -2 - stream as i32 } else { task.tid };
        let position = self.thread_positions.entry(number).or_insert_with(|| {
            let fresh_starts = self.fresh_starts.remove(&number).unwrap_or_default();
            self.threads.push(Thread { fresh_starts, ..Thread::default() });
            self.threads.len() - 1
        });
        (self.lanes[stream].task, self.lanes[stream].thread) = (task, *position);
    }

    /// What ran meanwhile is not known, and so neither are the calls that the thread is in.
    fn lose_way(&mut self, stream: usize) {
        let thread = &mut self.threads[self.lanes[stream].thread];
        thread.calls.clear();
        thread.last_branches.clear();
        self.lanes[stream].ip = None;
    }
}

impl Synthesizer<Walk> for PtSynthesizer {
    #[inline]
    fn step(&mut self, stream: usize, walk: &Walk, position: usize, out: &mut Records) {
        if position == 0 {
            self.lanes[stream].next_length = 0;
        }
        let step = &walk.steps[position];
        self.pass_instructions(stream, step, &walk.lengths, out);
        match step.kind {
            StepKind::Branch => self.branch(stream, step, out),
            StepKind::Progress => self.lanes[stream].ip = Some(step.to),
            StepKind::Position if step.to == 0 => self.lanes[stream].ip = None,
            StepKind::Position if self.lanes[stream].ip != Some(step.to) => {
                self.branch(stream, step, out)
            }
            StepKind::Position => {}
            StepKind::Transaction => self.transaction(stream, step, out),
            StepKind::Event { event, has_ip } => self.event(stream, step, (event, has_ip), out),
            StepKind::Thread => self.change_thread(stream, step.task()),
            StepKind::Clock => self.lanes[stream].sampler.set_time(step.to),
            StepKind::Restart => {
                if std::mem::replace(&mut self.lanes[stream].run, step.to) != step.to {
                    self.lose_way(stream);
                    if step.from != 0 {
                        out.error(ErrorCode::Lost, &self.sample_at(stream, 0, step.flags));
                    }
                }
            }
            StepKind::Error(code) => {
                out.error(code, &self.sample_at(stream, step.from, step.flags));
                // A library that is missing returns to a caller that is not.
                if code == ErrorCode::NoInstruction {
                    self.lanes[stream].ip = None;
                } else {
                    self.lose_way(stream);
                }
            }
        }
    }
}

#[inline]
fn with_effort(sample: Sample<'_>, Effort { instructions, cycles }: Effort) -> Sample<'_> {
    Sample { details: TraceDetails { instructions, cycles, ..sample.details }, ..sample }
}
