//! What a walk finds.

use crate::protocol::Steps;
use crate::schedule::Task;
use crate::{BranchFlags, ErrorCode, SynthesizedEvent};

/// Some instructions, and then something that happened.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) kind: StepKind,
    /// In nanoseconds. It holds from the last of the instructions on.
    pub(super) time: u64,
    /// Where it happened.
    pub(super) from: u64,
    /// Where the code goes on, or what else its kind says.
    pub(super) to: u64,
    /// Those since the step before.
    pub(super) instructions: u32,
    pub(super) cycles: u32,
    /// Whether the cycles end exactly at this step.
    pub(super) has_exact_cycles: bool,
    /// Of the instruction at `from`, if that is the last of them, and else zero.
    pub(super) length: u8,
    /// Whether that is a branch whose target only the trace could tell.
    pub(super) is_indirect: bool,
    pub(super) flags: BranchFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepKind {
    /// A taken branch, an interrupt, or the start or end of tracing.
    Branch,
    /// A branch that was not taken, or no more than the instructions.
    Progress,
    /// The code is known to be at `to`, which may be news.
    Position,
    /// A transaction has begun or ended there.
    Transaction,
    /// `to` is its payload.
    Event {
        event: SynthesizedEvent,
        has_ip: bool,
    },
    /// The steps from here on are of this thread: see [`Step::task`].
    Thread,
    /// `to` is the time-stamp counter, by the next packet.
    Clock,
    /// A segment starts. `to` is the number of its run, and `from` is 1 if an unreported gap is before that.
    Restart,
    Error(ErrorCode),
}

/// The steps of one piece.
#[derive(Default)]
pub(crate) struct Walk {
    pub(super) steps: Vec<Step>,
    /// Of every instruction, if single ones are to be found.
    pub(super) lengths: Vec<u8>,
}

impl Step {
    pub(super) fn task_as_word(task: Task) -> u64 {
        u64::from(task.pid as u32) << 32 | u64::from(task.tid as u32)
    }

    pub(super) fn task(&self) -> Task {
        Task { pid: (self.to >> 32) as i32, tid: self.to as i32 }
    }
}

impl Steps for Walk {
    #[inline]
    fn time(&self, position: usize) -> Option<u64> {
        self.steps.get(position).map(|step| step.time)
    }
}
