//! What really ran.

use super::stream::PacketStream;

/// Stands for an address that the trace does not have, such as any in the kernel.
pub(super) const UNTRACED: u64 = 0;

/// What a recording's program did. The lists are in order for each thread.
#[derive(Debug, Default)]
pub struct Truth {
    /// A string instruction counts once, however often it repeats.
    pub instructions: Vec<Instruction>,
    /// The branches that were taken, and the places where the trace stops and starts.
    pub branches: Vec<Branch>,
    /// How often the trace had a [`Loss`](super::Loss).
    pub losses: usize,
}

/// An instruction that ran.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// Its thread.
    pub tid: i32,
    /// Where it ran.
    pub cpu: u32,
    /// When it ended, by the recording's clock.
    pub nanos: u64,
    /// Its address.
    pub address: u64,
    /// Whether it fell into a [`Loss`](super::Loss).
    pub is_lost: bool,
}

/// A branch that was taken. An address in the kernel, or in a loss, is 0.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// Its thread.
    pub tid: i32,
    /// Its own address, or that of the instruction that an interrupt came before.
    pub from: u64,
    /// Where it went.
    pub to: u64,
    /// Whether it fell into a [`Loss`](super::Loss).
    pub is_lost: bool,
}

/// Adds to the truth for one thread on one CPU.
pub(super) struct Witness<'a> {
    pub(super) truth: &'a mut Truth,
    pub(super) tid: i32,
    pub(super) cpu: u32,
}

impl Witness<'_> {
    pub(super) fn instruction(&mut self, stream: &PacketStream, address: u64) {
        let (tid, cpu, nanos, is_lost) = (self.tid, self.cpu, stream.now.nanos(), stream.is_losing);
        self.truth.instructions.push(Instruction { tid, cpu, nanos, address, is_lost });
    }

    pub(super) fn branch(&mut self, stream: &PacketStream, from: u64, to: u64) {
        self.truth.branches.push(Branch { tid: self.tid, from, to, is_lost: stream.is_losing });
    }

    pub(super) fn loss(&mut self) {
        self.truth.losses += 1;
    }
}
