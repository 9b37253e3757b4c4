//! What each runtime's module provides.

use std::sync::{Mutex, MutexGuard, PoisonError};

use perfdata_format::{RuntimeTrouble, Sample};
use symbolizer::{
    FrameState, Guide, Module, Origin, RuntimeAddr, SampledStack, StackCopy, StackEnd, Unwinder,
};

use crate::capture::{Message, Settings};
use crate::functions::FunctionId;
use crate::process::Process;

/// What has been learnt from a runtime's file.
pub(crate) trait Program: Send + Sync {
    /// Such as `Python 3.12`.
    fn name(&self) -> String;

    /// Whether the eBPF program has anything to read in it.
    fn uses_capture(&self) -> bool {
        false
    }

    /// Whether a forked child can go on running it. The others need threads, which a child lacks.
    fn survives_fork(&self) -> bool {
        false
    }

    /// Starts to read a process that has mapped the file, unless there is nothing to read.
    fn attach(&self, process: Process) -> Option<Box<dyn Runtime>>;
}

/// Reads one runtime in one process. Times are on the recording's clock.
pub(crate) trait Runtime: Send {
    /// The caller of a frame that no unwind table describes, if the frame is this runtime's.
    fn caller(
        &mut self,
        _frame: FrameState,
        _stack: &StackCopy<'_>,
        _moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        None
    }

    /// Puts the language's frames into a stack that has been unwound, and says what was amiss.
    fn rewrite(
        &mut self,
        stack: &mut Stack,
        moment: &Moment<'_>,
        unwinder: &mut Unwinder,
    ) -> Option<RuntimeTrouble>;

    /// Says what the eBPF program is to read.
    fn configure(&self, _settings: &mut Settings) {}

    /// Takes what that program has read, some of which may be for another runtime.
    fn receive(&mut self, _message: &Message<'_>) {}

    /// Whether [`poll`](Self::poll) must stand in for that program.
    fn needs_polling(&self) -> bool {
        false
    }

    /// Reads the threads' present frames.
    fn poll(&mut self) {}

    /// All samples until now have been taken from the kernel, and none has been unwound yet.
    fn catch_up(&mut self) {}

    /// No sample from before `time` is still to come.
    fn forget_before(&mut self, _time: u64) {}
}

/// The sample whose stack is being read.
pub(crate) struct Moment<'a> {
    pub(crate) tid: i32,
    pub(crate) sample: &'a Sample<'a>,
    pub(crate) sampled: SampledStack<'a>,
}

impl Moment<'_> {
    pub(crate) fn time(&self) -> u64 {
        self.sampled.time
    }

    /// Whether the sample is of a tracepoint or a probe.
    pub(crate) fn is_traced(&self) -> bool {
        self.sample.raw.is_some()
    }

    /// The sample's copy of `stack`.
    pub(crate) fn copy(&self, stack: &Stack) -> Option<StackCopy<'_>> {
        let start = stack.frames.iter().find_map(Frame::native)?.sp;
        Some(StackCopy {
            start,
            bytes: self.sampled.bytes,
            is_big_endian: cfg!(target_endian = "big"),
        })
    }

    /// Whether a frame's code was made while its process ran.
    pub(crate) fn is_generated(&self, frame: FrameState) -> bool {
        self.module_of(frame)
            .is_some_and(|module| matches!(module.origin(), Origin::Anonymous { .. }))
    }

    pub(crate) fn is_in_elf_file(&self, frame: FrameState) -> bool {
        !self.is_generated(frame)
            && self.module_of(frame).is_some_and(|module| module.code().is_some())
    }

    pub(crate) fn is_mapped(&self, frame: FrameState) -> bool {
        self.module_of(frame).is_some()
    }

    fn module_of(&self, frame: FrameState) -> Option<&Module> {
        Some(self.sampled.mappings.find(RuntimeAddr(code_address(frame)))?.0)
    }
}

/// The user part of a stack, innermost first.
#[derive(Debug, PartialEq)]
pub(crate) struct Stack {
    pub(crate) frames: Vec<Frame>,
    pub(crate) end: StackEnd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Frame {
    Native(FrameState),
    /// With its line, or zero.
    Function(FunctionId, u32),
}

impl Frame {
    pub(crate) fn native(&self) -> Option<FrameState> {
        match *self {
            Self::Native(state) => Some(state),
            Self::Function(..) => None,
        }
    }
}

/// Keeps the frames that an unwinder reaches.
impl Guide for Stack {
    fn reached(&mut self, frame: FrameState) {
        self.frames.push(Frame::Native(frame));
    }
}

/// The instruction that a frame is at. For a caller that is its call, which may end a function.
pub(crate) fn code_address(frame: FrameState) -> u64 {
    frame.address.wrapping_sub(frame.is_return.into())
}

/// The caller of a frame whose return address is `depth` bytes above its stack pointer, and which
/// has saved the frame pointer below that.
pub(crate) fn caller_at_depth(
    frame: FrameState,
    depth: u64,
    stack: &StackCopy<'_>,
) -> Result<FrameState, StackEnd> {
    let fp = stack.word(frame.sp.wrapping_add(depth).wrapping_sub(8))?;
    caller_of_frameless(FrameState { fp: Some(fp), ..frame }, depth, stack)
}

/// The same for a frame that has left the frame pointer as it was.
pub(crate) fn caller_of_frameless(
    frame: FrameState,
    depth: u64,
    stack: &StackCopy<'_>,
) -> Result<FrameState, StackEnd> {
    let slot = frame.sp.wrapping_add(depth);
    Ok(returning_to(stack.word(slot)?, slot.wrapping_add(8), frame.fp))
}

/// The caller of a frame whose frame pointer points at its previous value and the return address.
pub(crate) fn caller_by_frame_pointer(
    frame: FrameState,
    stack: &StackCopy<'_>,
) -> Result<FrameState, StackEnd> {
    const LARGEST_FRAME: u64 = 1 << 20;
    let is_plausible = |fp: &u64| fp.is_multiple_of(8) && fp.wrapping_sub(frame.sp) < LARGEST_FRAME;
    let fp = frame.fp.filter(is_plausible).ok_or(StackEnd::NoUnwindTable)?;
    caller_at_depth(FrameState { sp: fp, ..frame }, 8, stack)
}

pub(crate) fn returning_to(address: u64, sp: u64, fp: Option<u64>) -> FrameState {
    FrameState { address, is_return: true, sp, fp, link: None }
}

/// What is behind our locks is only caches, which a panic leaves usable.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A runtime that we recognise and cannot read. Each of its samples counts for the note.
pub(crate) struct Unreadable(pub(crate) RuntimeTrouble);

impl Runtime for Unreadable {
    fn rewrite(
        &mut self,
        _: &mut Stack,
        _: &Moment<'_>,
        _: &mut Unwinder,
    ) -> Option<RuntimeTrouble> {
        Some(self.0)
    }
}
