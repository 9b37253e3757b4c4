//! How good a recording's data is: what was lost, which stacks are cut, and what has no name.

mod busy_children;
mod examiner;
mod findings;
mod glance;
mod runtimes;
mod short_threads;

use std::sync::Arc;

use perfdata_format::{Language, LossCause, RuntimeNote};

pub use busy_children::BusyChildren;
pub(crate) use examiner::Examiner;
pub use findings::Finding;
pub(crate) use short_threads::{Lifetimes, ShortThreads};

use crate::Stored;

/// How much of the work of a pass goes into its [`Health`]. Losses are always counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scrutiny {
    /// None: stacks and frames are not looked at.
    #[default]
    Losses,
    /// Next to none. It covers the stacks that the view asked for, and the files that it read. In
    /// a long recording the counts are estimates.
    Shown,
    /// Some samples are unwound and named, whatever the view does, but not in the kernel, whose
    /// symbols are slow to read. In a long recording the counts are estimates.
    Brief,
    /// Every selected sample is unwound and named, whatever the view does.
    Whole,
}

/// The account of one pass. [`findings`](Self::findings) puts it in words, with the remedies.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Health {
    /// The samples in the recording, selected or not.
    pub samples: u64,
    /// The records, mostly samples, that were dropped before they reached it.
    pub lost: u64,
    /// Those of them that the recorder dropped, as it could not unwind or show them in time.
    pub lost_to_backlog: u64,
    /// Those that were records of mappings, forks and names.
    pub lost_tracking: u64,
    /// The samples that came after such records were or may have been lost, so that their names
    /// may be wrong.
    pub doubtful_samples: u64,
    /// The children that did most of the work unrecorded, if any did.
    pub busy_children: Option<BusyChildren>,
    /// How often the kernel paused an event for sampling too fast.
    pub throttles: u64,
    /// The call stacks of selected samples.
    pub stacks: u64,
    /// Those that lack their outer frames, commonest first.
    pub cut_stacks: Vec<CutStacks>,
    /// The frames of selected samples. A sample with no stack has one.
    pub frames: u64,
    /// Those with no function's name, commonest first.
    pub unknown_frames: Vec<UnknownFrames>,
    /// What kept the recorder from a language's frames.
    #[doc(hidden)]
    pub runtime_notes: Vec<RuntimeNote>,
    pub(crate) short_threads: Option<ShortThreads>,
    /// Stored samples have their findings with them.
    pub(crate) stored: Option<Arc<Stored>>,
}

impl Health {
    /// Completes the account of a recording's beginning with what its recorder knows of the whole.
    #[doc(hidden)]
    pub fn take_totals(&mut self, whole: &Self) {
        (self.samples, self.throttles) = (whole.samples, whole.throttles);
        (self.lost, self.lost_to_backlog) = (whole.lost, whole.lost_to_backlog);
        (self.lost_tracking, self.doubtful_samples) = (whole.lost_tracking, whole.doubtful_samples);
        self.busy_children.clone_from(&whole.busy_children);
        self.runtime_notes.clone_from(&whole.runtime_notes);
    }

    #[doc(hidden)]
    pub fn count_loss(&mut self, cause: LossCause, count: u64) {
        self.lost = self.lost.saturating_add(count);
        match cause {
            LossCause::Backlog => self.lost_to_backlog = self.lost_to_backlog.saturating_add(count),
            LossCause::TrackingBufferFull => {
                self.lost_tracking = self.lost_tracking.saturating_add(count);
            }
            _ => {}
        }
    }
}

/// Stacks that were cut short in the same way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CutStacks {
    /// How many.
    pub count: u64,
    /// Why.
    pub cause: CutCause,
    /// The file that they stop in, if that is at fault, in [`printable`](crate::printable) form.
    pub binary: Option<String>,
}

/// Why a stack lacks its outer frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum CutCause {
    /// It went on beyond what was copied.
    CopyTooSmall {
        /// The size that is known to be too small: the largest there is, or else that of the copy,
        /// which is not kept where the recorder did the unwinding.
        bytes: Option<u32>,
    },
    /// It has as many frames as a chain was allowed.
    DepthLimit {
        /// That limit.
        frames: u16,
    },
    /// No table describes its last frame's code.
    NoUnwindTable,
    /// Its last frame's file was not found, or is another build.
    BinaryMissing,
    /// A table or the stack makes no sense.
    Damaged,
    /// The kernel's copy stops at a page that was not in memory.
    UntouchedPage,
    /// It goes on in another stack, as under a signal handler that has its own.
    OtherStack,
    /// Its thread was in `execve` or `exit`, which had released the stack.
    MemoryReleased,
    /// Code of its kind is not unwound, as in a 32-bit process.
    Unsupported,
    /// Its runtime had more frames than are read.
    RuntimeFrames,
    /// It stops in a runtime's code whose caller could not be read.
    RuntimeCaller,
}

/// Frames in one body of code that have no name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnknownFrames {
    /// How many.
    pub count: u64,
    /// Why.
    pub cause: UnknownCause,
    /// What is mapped there, if anything, in [`printable`](crate::printable) form.
    pub binary: Option<String>,
    /// For JIT code, the runtime that its process has.
    pub(crate) language: Option<Language>,
}

/// Why a frame has no name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum UnknownCause {
    /// The file has no symbol there.
    Stripped,
    /// The file was not found.
    Missing,
    /// The file is not the one that was recorded.
    OtherBuild,
    /// The file is damaged, or may not be read.
    Unreadable,
    /// The code was made at run time, and no perf map or jitdump names it.
    Jit,
    /// The kernel's symbols were not found, or its addresses were hidden.
    Kernel,
    /// No code is known to have been at the address.
    Unmapped,
}
