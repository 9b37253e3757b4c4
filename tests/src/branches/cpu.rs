//! A model of a CPU that keeps its last branches. The branches are real; their timing is not.

use std::collections::{HashMap, VecDeque};

use crate::steps::{BranchKind, Step};

#[derive(Default)]
pub(super) struct Cpu {
    /// How many branches it keeps.
    depth: usize,
    /// An instruction takes one cycle, and a mispredicted branch this many more.
    penalty: u64,
    /// Each a `struct perf_branch_entry`, newest first.
    pub(super) branches: VecDeque<[u64; 3]>,
    /// Outermost first.
    pub(super) return_addresses: Vec<u64>,
    /// Where each branch went the last time, which is where it is predicted to go.
    last_targets: HashMap<u64, u64>,
    cycles_since_branch: u64,
}

impl Cpu {
    pub(super) fn new(depth: usize, penalty: u64) -> Self {
        Cpu { depth, penalty, ..Cpu::default() }
    }

    /// Runs `step`, after which came `next`.
    pub(super) fn run(&mut self, step: &Step, next: &Step) {
        self.cycles_since_branch += 1;
        let Some((kind, is_taken)) = step.branch(next) else { return };
        let last_target = self.last_targets.insert(step.address, next.address);
        let is_mispredicted = kind != BranchKind::Return && last_target != Some(next.address);
        match kind {
            BranchKind::Call | BranchKind::IndirectCall => {
                self.return_addresses.push(next.stack_top);
            }
            BranchKind::Return => _ = self.return_addresses.pop(),
            _ => {}
        }
        if is_taken {
            let prediction = if is_mispredicted { 1 } else { 2 };
            let cycles = self.cycles_since_branch.min(u16::MAX.into());
            let flags = prediction | cycles << 4 | (kind as u64) << 20;
            self.branches.push_front([step.address, next.address, flags]);
            self.branches.truncate(self.depth);
            self.cycles_since_branch = 0;
        }
        if is_mispredicted {
            self.cycles_since_branch += self.penalty;
        }
    }
}
