//! Runs a program's threads on two CPUs at once, in turns.
//!
//! A thread starts when its parent makes it. Beyond that, none waits for another.

use std::collections::VecDeque;
use std::path::Path;

use super::clock::{CORE_RATIOS, Moment};
use super::file::{Place, TraceFile};
use super::tracer::Tracer;
use super::truth::{Truth, Witness};
use super::{Buffers, CPUS, PID, TraceRecording};
use crate::SteppedRun;

/// Between the record of a context switch and the trace on either side of it.
const CYCLES_TO_SWITCH: u64 = 1500;

#[derive(Clone, Copy)]
struct Thread {
    /// Its position in the run.
    number: usize,
    steps_done: usize,
    ready_at: Moment,
}

#[derive(Clone, Copy)]
struct Cpu {
    now: Moment,
    thread: Option<Thread>,
    steps_in_turn: u64,
}

pub(super) struct Scheduler<'a> {
    options: &'a TraceRecording,
    run: &'a SteppedRun,
    file: TraceFile<'a>,
    cpus: [Cpu; CPUS],
    waiting: VecDeque<Thread>,
    /// One for each buffer.
    tracers: Vec<Tracer>,
}

impl<'a> Scheduler<'a> {
    #[track_caller]
    pub(super) fn new(options: &'a TraceRecording, run: &'a SteppedRun, path: &Path) -> Self {
        let buffers = if options.buffers == Buffers::PerThread { run.threads.len() } else { CPUS };
        Scheduler {
            options,
            run,
            file: TraceFile::create(options, run, buffers, path),
            cpus: [Cpu { now: Moment::START, thread: None, steps_in_turn: 0 }; CPUS],
            waiting: VecDeque::new(),
            tracers: (0..buffers).map(|_| Tracer::new(*options)).collect(),
        }
    }

    pub(super) fn run_program(&mut self, truth: &mut Truth) {
        self.file.exec(self.run, self.latest());
        self.waiting.push_back(Thread { number: 0, steps_done: 0, ready_at: self.latest() });
        while let Some(cpu) = self.cpu_that_is_behind() {
            match self.cpus[cpu].thread {
                Some(thread) => self.step(cpu, thread, truth),
                None => self.switch_in(cpu),
            }
        }
    }

    pub(super) fn finish(mut self) {
        let end = self.latest();
        for (buffer, tracer) in self.tracers.iter_mut().enumerate() {
            self.file.drain_rest(buffer, &mut tracer.stream.bytes, end);
        }
        self.file.finish(self.run.threads.len(), end);
    }

    fn latest(&self) -> Moment {
        self.cpus.iter().map(|cpu| cpu.now).max().unwrap()
    }

    /// Among those that have work.
    fn cpu_that_is_behind(&self) -> Option<usize> {
        let has_work = |&cpu: &usize| self.cpus[cpu].thread.is_some() || !self.waiting.is_empty();
        (0..CPUS).filter(has_work).min_by_key(|&cpu| self.cpus[cpu].now)
    }

    fn place(&self, cpu: usize, thread: Thread) -> Place {
        let buffer = if self.options.buffers == Buffers::PerThread { thread.number } else { cpu };
        Place { buffer, cpu: cpu as u32, tid: PID + thread.number as i32, now: self.cpus[cpu].now }
    }

    fn pass_time_to_switch(&mut self, cpu: usize) {
        self.cpus[cpu].now = self.cpus[cpu].now.after_cycles(CYCLES_TO_SWITCH, CORE_RATIOS[0]);
    }

    fn switch_in(&mut self, cpu: usize) {
        let thread = self.waiting.pop_front().unwrap();
        let now = self.cpus[cpu].now.max(thread.ready_at);
        self.cpus[cpu] = Cpu { now, thread: Some(thread), steps_in_turn: 0 };
        self.pass_time_to_switch(cpu);
        let place = self.place(cpu, thread);
        self.file.switch_in(place);
        self.pass_time_to_switch(cpu);
        self.tracers[place.buffer].switch_on(self.cpus[cpu].now);
    }

    fn step(&mut self, cpu: usize, mut thread: Thread, truth: &mut Truth) {
        let steps = &self.run.threads[thread.number];
        let (step, next) = (&steps[thread.steps_done], steps.get(thread.steps_done + 1));
        thread.steps_done += 1;
        self.cpus[cpu].steps_in_turn += 1;
        let (steps_in_turn, slice) = (self.cpus[cpu].steps_in_turn, self.options.time_slice);
        // Some turns end in a system call, and the others with an interrupt.
        let turn_ends = steps_in_turn >= if step.is_system_call() { slice / 2 } else { slice };
        let timer_fires = steps_in_turn == slice / 3;

        let mut place = self.place(cpu, thread);
        let mut witness = Witness { truth, tid: place.tid, cpu: place.cpu };
        let tracer = &mut self.tracers[place.buffer];
        tracer.run(step, next, &mut witness);
        if let Some(next) = next.filter(|_| turn_ends || timer_fires) {
            tracer.interrupt(next.address, &mut witness);
        }
        place.now = tracer.stream.now;
        self.file.drain(place, &mut tracer.stream.bytes, std::mem::take(&mut tracer.is_truncated));
        (self.cpus[cpu].now, self.cpus[cpu].thread) = (place.now, Some(thread));

        if let Some(number) = step.spawned {
            self.file.fork(place, PID + number as i32);
            self.waiting.push_back(Thread { number, steps_done: 0, ready_at: place.now });
        }
        if turn_ends || next.is_none() {
            self.pass_time_to_switch(cpu);
            self.file.switch_out(self.place(cpu, thread), !step.is_system_call());
            self.cpus[cpu].thread = None;
            if next.is_some() {
                self.waiting.push_back(Thread { ready_at: self.cpus[cpu].now, ..thread });
            }
        }
    }
}
