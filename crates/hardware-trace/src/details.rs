//! What a decoded sample says besides the fields of an ordinary one.

use perfdata_format::{Attr, EventKind};

bitflags::bitflags! {
    /// What kind of branch an instruction is. The values are those of perf's native filters.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct BranchFlags: u32 {
        /// It is a branch.
        const BRANCH = 1 << 0;
        /// It enters a function, a handler or the kernel.
        const CALL = 1 << 1;
        /// It leaves one.
        const RETURN = 1 << 2;
        /// It depends on a condition.
        const CONDITIONAL = 1 << 3;
        /// It is a system call, or the return from one.
        const SYSTEM_CALL = 1 << 4;
        /// No instruction asked for it.
        const ASYNC = 1 << 5;
        /// It is an interrupt, or the return from one.
        const INTERRUPT = 1 << 6;
        /// It aborts a memory transaction.
        const ABORT = 1 << 7;
        /// The trace starts there.
        const TRACE_BEGIN = 1 << 8;
        /// The trace stops there.
        const TRACE_END = 1 << 9;
        /// It is in a memory transaction.
        const IN_TRANSACTION = 1 << 10;
        /// It enters a virtual machine.
        const VM_ENTRY = 1 << 11;
        /// It leaves one.
        const VM_EXIT = 1 << 12;
        /// Interrupts are off.
        const INTERRUPTS_OFF = 1 << 13;
        /// It turns them on or off.
        const INTERRUPTS_TOGGLED = 1 << 14;
        /// It was mispredicted.
        const MISPREDICTED = 1 << 15;
        /// It was not taken.
        const NOT_TAKEN = 1 << 16;
    }
}

/// What a decoded sample says besides the fields of an ordinary one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceDetails {
    /// The kind of branch, if it is one.
    pub flags: BranchFlags,
    /// How many calls its thread is in, once the branch is made, of those that the trace has seen.
    pub depth: u32,
    /// The instructions since the last sample of its event that had cycles, or zero.
    pub instructions: u64,
    /// The cycles that those took, or zero if that is not known here.
    pub cycles: u64,
}

impl TraceDetails {
    /// They travel in a sample's `aux` field.
    #[inline]
    pub(crate) fn to_words(self) -> [u64; 3] {
        [u64::from(self.depth) << 32 | u64::from(self.flags.bits()), self.instructions, self.cycles]
    }

    /// Reads that field of a decoded sample.
    #[doc(hidden)]
    #[inline]
    pub fn parse(aux: &[u8]) -> Option<Self> {
        let &[first, instructions, cycles] = aux.as_chunks().0 else { return None };
        let [first, instructions, cycles] = [first, instructions, cycles].map(u64::from_ne_bytes);
        let flags = BranchFlags::from_bits_retain(first as u32);
        Some(Self { flags, depth: (first >> 32) as u32, instructions, cycles })
    }
}

/// The type that perf gives to the events below.
pub const SYNTHESIZED: EventKind = EventKind(1 << 31);

/// An event that only a decoder makes. Its number is the attribute's `config`.
///
/// The raw data of each is a 32-bit word, given first below, and a 64-bit one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SynthesizedEvent {
    /// Whether the address is exact; what was written.
    Ptwrite = 0,
    /// Zero; the `MWAIT` packet's payload.
    Mwait = 1,
    /// Zero; the `PWRE` packet's payload.
    PowerEntry = 2,
    /// Whether the address is exact; zero.
    ExecutionStop = 3,
    /// Zero; the `PWRX` packet's payload.
    PowerExit = 4,
    /// The ratio, and from bit 16 the highest without turbo; the frequency in kHz.
    CoreBusRatio = 5,
    /// Zero; the offset in the trace.
    Synchronisation = 6,
}

impl SynthesizedEvent {
    pub(crate) const ALL: [Self; 7] = [
        Self::Ptwrite,
        Self::Mwait,
        Self::PowerEntry,
        Self::ExecutionStop,
        Self::PowerExit,
        Self::CoreBusRatio,
        Self::Synchronisation,
    ];

    /// Which of them an attribute describes, if any.
    pub fn of(attr: &Attr) -> Option<Self> {
        Self::ALL.into_iter().find(|&event| attr.kind == SYNTHESIZED && attr.config == event as u64)
    }

    pub(crate) fn name(self) -> &'static str {
        ["ptwrite", "mwait", "pwre", "exstop", "pwrx", "cbr", "psb"][self as usize]
    }
}
