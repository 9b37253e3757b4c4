//! What differs between architectures.

mod arm64;
mod ppc64le;
mod s390x;
mod x86_64;

use super::code::Code;
use super::rule::{Cfa, Recovery, Rule, Source};
use super::state::Slot;
use crate::Architecture;

pub(super) fn conventions_of(architecture: Architecture) -> Option<&'static dyn FrameConventions> {
    match architecture {
        Architecture::X86_64 => Some(&x86_64::X86_64),
        Architecture::Arm64 => Some(&arm64::Arm64),
        Architecture::Powerpc64ElfV2 => Some(&ppc64le::Ppc64le),
        Architecture::S390x => Some(&s390x::S390x),
        _ => None,
    }
}

/// How an architecture lays out its calls and frames.
pub(super) trait FrameConventions: Sync {
    fn layout(&self) -> &'static Layout;

    /// The rule for code that has no table, and so is taken to keep a chain of frames.
    fn frame_pointer_rule(&self) -> Rule;

    /// The rule at a function's first instruction, and at the one that returns.
    fn entry_rule(&self) -> Rule {
        let layout = self.layout();
        let (pushed, return_address) = match layout.link {
            Some(link) => (0, Recovery::In(link)),
            None => (8, Recovery::At(-8)),
        };
        let cfa = Cfa::Register(layout.sp, layout.cfa_above_sp + pushed);
        Rule { source: Source::Call, cfa, return_address, saved: Box::default() }
    }

    fn is_return_instruction(&self, code: Code<'_>) -> bool;

    fn follows_system_call(&self, code: Code<'_>) -> bool;

    /// Whether this return address is in code that passes what a callback returned to another
    /// function, as a C library does with the result of `main` or of a thread.
    fn may_be_launcher(&self, _code: Code<'_>) -> bool {
        false
    }

    /// Whether this return address is the first on a stack that the C library has set up.
    fn is_first_return_of_stack(&self, _code: Code<'_>) -> bool {
        false
    }

    /// The rule for interrupted code with no table, if it is a stub or half-way through a prologue.
    fn partial_frame_rule(&self, _code: Code<'_>) -> Option<Rule> {
        None
    }

    /// The rule for the code that signal handlers return to, where that may lack a true table.
    fn signal_rule(&self, _code: Code<'_>) -> Option<Rule> {
        None
    }

    /// The bits of a return address that are an address, in a process that uses `highest`.
    fn address_mask(&self, _highest: u64) -> u64 {
        u64::MAX
    }
}

/// An architecture's registers and frames.
pub(super) struct Layout {
    pub(super) elf_machine: u16,
    pub(super) vendor: gimli::Vendor,
    /// For each slot, the register's number in `asm/perf_regs.h`.
    pub(super) sampled: &'static [u8],
    pub(super) sampled_pc: u32,
    pub(super) sp: Slot,
    pub(super) fp: Slot,
    /// The program counter, where tables can name it.
    pub(super) pc: Option<Slot>,
    /// Where a call leaves the return address, unless on the stack.
    pub(super) link: Option<Slot>,
    /// The link register's DWARF numbers, where they differ from its slot.
    pub(super) link_numbers: &'static [u16],
    /// The distance from the caller's stack pointer to the CFA.
    pub(super) cfa_above_sp: i64,
    /// Whether the frame pointer may point anywhere in its frame.
    pub(super) has_floating_record: bool,
}

impl Layout {
    pub(super) fn slot(&self, register: gimli::Register) -> Option<Slot> {
        if self.link_numbers.contains(&register.0) {
            return self.link;
        }
        // From 32 on, DWARF numbers belong to registers that no frame is found by.
        (usize::from(register.0) < self.sampled.len().min(32)).then_some(register.0 as Slot)
    }
}

/// The rule for a signal frame that has `slots` in a row, `registers` bytes above the stack
/// pointer, and the interrupted address `pc` bytes above it.
fn signal_frame(
    layout: &Layout,
    registers: i64,
    slots: impl IntoIterator<Item = Slot>,
    pc: i64,
) -> Rule {
    Rule {
        source: Source::Signal,
        cfa: Cfa::Register(layout.sp, 0),
        return_address: Recovery::At(pc),
        saved: slots.into_iter().zip((registers..).step_by(8).map(Recovery::At)).collect(),
    }
}

/// The rule for a frame pointer that points at its previous value, then the return address.
fn frame_record(layout: &Layout) -> Rule {
    Rule {
        source: Source::FramePointer,
        cfa: Cfa::Register(layout.fp, 16),
        return_address: Recovery::At(-8),
        saved: Box::new([(layout.fp, Recovery::At(-16))]),
    }
}

/// The rule for a chain of stack pointers, with the return address this far from the CFA.
fn back_chain(return_address: i64) -> Rule {
    Rule {
        source: Source::FramePointer,
        cfa: Cfa::BackChain,
        return_address: Recovery::At(return_address),
        saved: Box::default(),
    }
}
