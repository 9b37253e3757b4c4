//! The instructions that an x86-64 program really ran, as `stepper.c` saw them.

use std::path::Path;
use std::process::Command;

use crate::workload;

/// The values are the kernel's `PERF_BR_*`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BranchKind {
    Conditional = 1,
    Jump = 2,
    IndirectJump = 3,
    Call = 4,
    IndirectCall = 5,
    Return = 6,
}

/// An instruction that ran.
pub(super) struct Step {
    pub(super) address: u64,
    /// Its first bytes, and perhaps those of the next.
    code: [u8; 8],
    /// The word on top of the stack before it ran.
    pub(super) stack_top: u64,
}

/// A mapping of code.
pub(super) struct Mapping {
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) offset: u64,
    pub(super) path: String,
}

/// One run of a program.
pub(super) struct Run {
    pub(super) steps: Vec<Step>,
    pub(super) mappings: Vec<Mapping>,
}

impl Run {
    #[track_caller]
    pub(super) fn of(program: &Path) -> Self {
        let mut stepper = Command::new(workload("stepper.c"));
        let output = stepper.arg(program).env_clear().env("LD_BIND_NOW", "1").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
        let mut run = Run { steps: Vec::new(), mappings: Vec::new() };
        for line in String::from_utf8(output.stdout).unwrap().lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["step", address, code, stack_top] => run.steps.push(Step {
                    address: hex(address),
                    code: hex(code).to_le_bytes(),
                    stack_top: hex(stack_top),
                }),
                ["map", range, "r-xp", offset, ..] if line.contains('/') => {
                    let (start, end) = range.split_once('-').unwrap();
                    run.mappings.push(Mapping {
                        start: hex(start),
                        end: hex(end),
                        offset: hex(offset),
                        path: line[line.find('/').unwrap()..].to_owned(),
                    });
                }
                _ => {}
            }
        }
        run
    }
}

impl Step {
    /// If it is a branch, its kind, and whether it was taken, given what ran next.
    pub(super) fn branch(&self, next: &Step) -> Option<(BranchKind, bool)> {
        let is_prefix = |byte: &&u8| matches!(byte, 0x2e | 0x3e | 0x40..=0x4f | 0x67 | 0xf2 | 0xf3);
        let prefixes = self.code.iter().take_while(is_prefix).count();
        let conditional = |length: u64| {
            let is_taken = next.address != self.address + prefixes as u64 + length;
            Some((BranchKind::Conditional, is_taken))
        };
        let kind = match self.code[prefixes..] {
            [0x70..=0x7f | 0xe0..=0xe3, ..] => return conditional(2),
            [0x0f, 0x80..=0x8f, ..] => return conditional(6),
            [0xe9 | 0xeb, ..] => BranchKind::Jump,
            [0xe8, ..] => BranchKind::Call,
            [0xc2 | 0xc3, ..] => BranchKind::Return,
            [0xff, operand, ..] if operand >> 3 & 7 == 2 => BranchKind::IndirectCall,
            [0xff, operand, ..] if operand >> 3 & 7 == 4 => BranchKind::IndirectJump,
            _ => return None,
        };
        Some((kind, true))
    }
}
