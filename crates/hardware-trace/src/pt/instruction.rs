//! What the decoder needs to know of an x86 instruction.

#![cfg_attr(not(feature = "intel-pt"), allow(dead_code, reason = "the disassembler makes these"))]

use crate::BranchFlags;

pub(super) struct Instruction {
    pub(super) address: u64,
    pub(super) length: u8,
    /// Where it goes, if it says so itself.
    pub(super) target: u64,
    pub(super) ending: Ending,
    pub(super) flags: BranchFlags,
}

/// What the last instruction of a block needs from the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// Nothing, as it is no branch.
    Straight,
    /// Nothing, as it always goes to its target.
    Direct,
    /// A bit.
    Conditional,
    /// A bit if its call was seen, and else an address.
    Return,
    /// An address.
    Indirect,
}
