//! A flight recorder's memory of its latest rounds.
//!
//! The kernel could overwrite its buffers for us, but then the mappings of a process that has
//! ended, and its program, would be gone by the time of the dump.

use std::collections::VecDeque;
use std::mem;

use crate::stages::Signal;

pub(super) struct RecentRounds {
    rounds: VecDeque<Round>,
    unfinished: Vec<u8>,
    bytes: usize,
    capacity: usize,
}

pub(super) struct Round {
    pub(super) records: Vec<u8>,
    /// The end of a round, or of the preamble.
    pub(super) ending: Signal,
}

impl RecentRounds {
    pub(super) fn new(capacity: usize) -> Self {
        Self { rounds: VecDeque::new(), unfinished: Vec::new(), bytes: 0, capacity }
    }

    pub(super) fn add(&mut self, records: &[u8]) {
        self.unfinished.extend_from_slice(records);
    }

    pub(super) fn end_round(&mut self, ending: Signal) {
        if !self.unfinished.is_empty() {
            self.bytes += self.unfinished.len();
            self.rounds.push_back(Round { records: mem::take(&mut self.unfinished), ending });
        }
    }

    /// Gives up the oldest round, if the others fill the capacity.
    pub(super) fn pop_spare(&mut self) -> Option<Round> {
        let is_spare = |round: &mut Round| self.bytes - round.records.len() >= self.capacity;
        let round = self.rounds.pop_front_if(is_spare)?;
        self.bytes -= round.records.len();
        Some(round)
    }

    pub(super) fn take_all(&mut self) -> VecDeque<Round> {
        self.end_round(Signal::EndOfRound);
        self.bytes = 0;
        mem::take(&mut self.rounds)
    }
}
