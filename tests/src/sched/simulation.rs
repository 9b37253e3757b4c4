//! A made-up machine whose threads run, sleep, wake one another and migrate at random.

use std::collections::VecDeque;
use std::path::Path;

use fastrand::Rng;

use super::{ASLEEP, BLOCKED, PREEMPTED, SchedRecording};

const CPUS: u32 = 8;
const THREADS: i32 = 64;
const FIRST_TID: i32 = 1000;
const NAMES: [&str; 5] = ["postgres", "redis-server", "nginx", "java", "Web Content"];

/// About what a recorder with buffers of 4 MB writes at a time.
const SWITCHES_IN_ROUND: u64 = 20_000;

struct Machine {
    recording: SchedRecording,
    random: Rng,
    time: u64,
    cpus: Vec<Cpu>,
    /// Each with the CPU that it last ran on.
    sleepers: Vec<(i32, u32)>,
}

#[derive(Default)]
struct Cpu {
    running: i32,
    since: u64,
    queue: VecDeque<i32>,
}

/// Writes a complete recording with this many switches, and about as many wake-ups and charges of run
/// time. It has 8 CPUs, and the threads 1000 to 1063 in processes of four. It is always the same.
pub fn simulate(path: &Path, switches: u64) {
    let mut machine = Machine {
        recording: SchedRecording::create(path, CPUS),
        random: Rng::with_seed(1),
        time: 5_000_000_000_000,
        cpus: (0..CPUS).map(|_| Cpu::default()).collect(),
        sleepers: Vec::new(),
    };
    for tid in FIRST_TID..FIRST_TID + THREADS {
        let pid = tid - tid % 4;
        machine.recording.thread(pid, tid, NAMES[pid as usize % NAMES.len()]);
        machine.sleepers.push((tid, tid as u32 % CPUS));
    }
    for done in 1..=switches {
        while !machine.step() {}
        if done % SWITCHES_IN_ROUND == 0 {
            machine.recording.end_round();
        }
    }
    machine.recording.finish();
}

impl Machine {
    /// Lets a CPU do something, and says whether that was a switch.
    fn step(&mut self) -> bool {
        let cpu = self.random.u32(..CPUS);
        match self.random.u32(..100) {
            0..41 => self.wake(cpu),
            41..43 => self.pull(cpu),
            _ => return self.switch(cpu),
        }
        false
    }

    fn later(&mut self, cpu: u32) -> (u64, u32) {
        self.time += self.random.u64(1..20_000);
        (self.time, cpu)
    }

    fn wake(&mut self, cpu: u32) {
        if self.sleepers.is_empty() {
            return;
        }
        let (tid, last) = self.sleepers.swap_remove(self.random.usize(..self.sleepers.len()));
        let (waker, when) = (self.cpus[cpu as usize].running, self.later(cpu));
        self.recording.waking(when, waker, tid, last);
        let queue = if self.random.u32(..10) == 0 { cpu } else { last };
        if queue != last {
            let when = self.later(cpu);
            self.recording.migration(when, waker, tid, [last, queue]);
        }
        self.cpus[queue as usize].queue.push_back(tid);
    }

    fn pull(&mut self, cpu: u32) {
        let other = (cpu + self.random.u32(1..CPUS)) % CPUS;
        let Some(tid) = self.cpus[other as usize].queue.pop_back() else { return };
        let when = self.later(cpu);
        self.recording.migration(when, self.cpus[cpu as usize].running, tid, [other, cpu]);
        self.cpus[cpu as usize].queue.push_back(tid);
    }

    fn switch(&mut self, cpu: u32) -> bool {
        let Cpu { running: previous, since, ref mut queue } = self.cpus[cpu as usize];
        let next = queue.pop_front().unwrap_or(0);
        if previous == next {
            return false;
        }
        let mut state = 0;
        if previous != 0 {
            let when = self.later(cpu);
            self.recording.runtime(when, previous, when.0 - since);
            state = match self.random.u32(..10) {
                0 if next != 0 => PREEMPTED,
                1 if next != 0 => 0,
                2 => BLOCKED,
                _ => ASLEEP,
            };
            if matches!(state, ASLEEP | BLOCKED) {
                self.sleepers.push((previous, cpu));
            } else {
                self.cpus[cpu as usize].queue.push_back(previous);
            }
        }
        let when = self.later(cpu);
        self.recording.switch(when, previous, state, next);
        (self.cpus[cpu as usize].running, self.cpus[cpu as usize].since) = (next, when.0);
        true
    }
}
