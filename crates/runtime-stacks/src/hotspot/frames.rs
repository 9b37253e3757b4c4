//! Steps from a frame of the JVM to its caller.
//!
//! A frame that has made a call has a known shape. One that was interrupted may be half built, and a
//! stub's has no stated size. For those, each likely shape is tried until one leads to a place that a
//! call returns to.

use std::sync::Arc;

use symbolizer::{FrameState, StackCopy, StackEnd};

use super::blob::{Blob, CompiledMethod};
use super::machine::Machine;
use super::method::Method;
use super::unfinished::Unfinished;
use crate::process::Process;
use crate::runtime::{
    Moment, caller_at_depth, caller_by_frame_pointer, caller_of_frameless, code_address,
    returning_to,
};
use crate::x86;

// How far below its frame pointer an interpreted frame has these.
const CALLER_SP: u64 = 8;
const METHOD: u64 = 24;
/// On arm64 it has moved from one version to another.
const BYTECODE: [u64; 2] = [64, 72];
const INTERPRETED_FRAME_SIZE: u64 = 72;
/// The arguments and local variables that the interpreter puts between two frames take less.
const LARGEST_EXTENSION: u64 = 4096;

// As `asm/perf_regs.h` numbers them.
const RAX: u32 = 0;
const RBX: u32 = 1;
const R13: u32 = 21;

/// The blobs whose stubs push nothing.
const FRAMELESS_STUBS: [&str; 4] =
    ["vtable chunks", "I2C/C2I adapters", "MethodHandles adapters", "InlineCacheBuffer"];
/// Code may push so many registers around the instructions that need them.
const MOST_PUSHED: u64 = 8;

type Step = Result<FrameState, StackEnd>;

/// Looks at the frames of one sample.
pub(super) struct Frames<'a> {
    pub(super) machine: &'a mut Machine,
    pub(super) process: &'a Process,
    pub(super) stack: StackCopy<'a>,
    pub(super) moment: &'a Moment<'a>,
}

impl Frames<'_> {
    pub(super) fn caller(&mut self, frame: FrameState) -> Step {
        if frame.address == self.machine.return_to_native {
            return caller_by_frame_pointer(frame, &self.stack);
        }
        if self.machine.interpreter.contains(&frame.address) {
            return self
                .caller_in_transition(frame)
                .map_or_else(|| self.caller_of_interpreted(frame), Ok);
        }
        let blob = self.blob_of(frame).ok_or(StackEnd::NoUnwindTable)?;
        let shapes = match &blob.compiled {
            Some(_) if frame.is_return && blob.frame_size > 0 => {
                return self.checked(caller_at_depth(frame, blob.frame_size - 8, &self.stack));
            }
            Some(compiled) => self.shapes_of_compiled(frame, &blob, compiled),
            None => self.shapes_of_stub(frame, &blob),
        };
        let failure =
            shapes.first().and_then(|first| first.err()).unwrap_or(StackEnd::NoUnwindTable);
        let mut callers = shapes.into_iter().flatten().filter(|caller| caller.sp >= frame.sp);
        let caller = callers.find(|&caller| self.leads_on(caller));
        // The JVM's own code calls a few stubs too, as to flush the instruction cache.
        let is_native =
            |caller: &FrameState| !frame.is_return && self.moment.is_in_elf_file(*caller);
        let native =
            || self.unframed(frame, 0).ok().filter(is_native).filter(|_| blob.compiled.is_none());
        caller.or_else(native).ok_or(failure)
    }

    pub(super) fn blob_of(&mut self, frame: FrameState) -> Option<Arc<Blob>> {
        self.machine.blob_at(self.process, code_address(frame), self.moment.time())
    }

    /// With the address of its bytecode, unless the frame is not yet built, or no longer there.
    pub(super) fn interpreted_method(&mut self, frame: FrameState) -> Option<(Arc<Method>, u64)> {
        let fp = frame.fp.filter(|fp| fp.saturating_sub(frame.sp) >= INTERPRETED_FRAME_SIZE)?;
        let slot = |distance| self.stack.word(fp - distance).ok();
        let (method, bytecodes) = (slot(METHOD)?, BYTECODE.map(slot));
        let method = self.machine.method(self.process, method, self.moment.time())?;
        // A native method has no bytecodes.
        let fits =
            |address: &u64| method.bytecodes.contains(address) || method.bytecodes.is_empty();
        let bytecode = bytecodes.into_iter().flatten().find(fits)?;
        Some((method, bytecode))
    }

    /// The caller of the interpreter, if that was interrupted while it built or took down a frame. The
    /// frame pointer may then belong to a frame far outside.
    pub(super) fn caller_in_transition(&mut self, frame: FrameState) -> Option<FrameState> {
        self.shapes_in_transition(frame).into_iter().flatten().find(|&caller| self.leads_on(caller))
    }

    fn shapes_in_transition(&self, frame: FrameState) -> Vec<Step> {
        let register = |number| {
            (self.moment.sampled.register)(number).filter(|_| x86::IS_HOST && !frame.is_return)
        };
        let as_caller_sp =
            |number| register(number).filter(|sp| sp.wrapping_sub(frame.sp) < LARGEST_EXTENSION);
        let in_register = |number| Ok(returning_to(register(number).unwrap_or(0), 0, frame.fp));
        let with_sp = |sp| move |shape: Step| shape.map(|caller| FrameState { sp, ..caller });
        let mut shapes = Vec::new();
        // On the way in r13 has the caller's stack pointer, and for a while rax the return address.
        if let Some(sp) = as_caller_sp(R13) {
            let has_entered = frame.fp.is_some_and(|fp| (frame.sp..sp).contains(&fp));
            let entered = has_entered.then(|| caller_by_frame_pointer(frame, &self.stack));
            let others = [self.unframed(frame, 0), in_register(RAX), self.unframed(frame, 8)];
            shapes.extend(entered.into_iter().chain(others).map(with_sp(sp)));
        }
        // On the way out those are in rbx and r13.
        if let Some(sp) =
            as_caller_sp(RBX).filter(|&sp| frame.fp.is_none_or(|fp| !(frame.sp..sp).contains(&fp)))
        {
            shapes.extend([in_register(R13), self.unframed(frame, 0)].map(with_sp(sp)));
        }
        shapes
    }

    fn caller_of_interpreted(&mut self, frame: FrameState) -> Step {
        let caller = caller_by_frame_pointer(frame, &self.stack)?;
        // The caller's frame was extended for our local variables, so its own size counts from here.
        let fp = frame.fp.unwrap_or(0);
        let is_half_built =
            (CALLER_SP..INTERPRETED_FRAME_SIZE).contains(&fp.wrapping_sub(frame.sp));
        let is_ours = frame.is_return || is_half_built || self.interpreted_method(frame).is_some();
        let sp = self
            .stack
            .word(fp.wrapping_sub(CALLER_SP))
            .ok()
            .filter(|&sp| is_ours && sp >= caller.sp);
        self.checked(Ok(FrameState { sp: sp.ok_or(StackEnd::NoUnwindTable)?, ..caller }))
    }

    fn shapes_of_compiled(
        &self,
        frame: FrameState,
        blob: &Blob,
        compiled: &CompiledMethod,
    ) -> Vec<Step> {
        match Unfinished::of(frame, blob, compiled) {
            Some(Unfinished::Unframed(depth)) => vec![self.unframed(frame, depth)],
            Some(Unfinished::AboutToPop) => vec![caller_at_depth(frame, 8, &self.stack)],
            None => {
                let whole =
                    |words| caller_at_depth(frame, blob.frame_size - 8 + 8 * words, &self.stack);
                (0..=MOST_PUSHED).map(whole).chain([self.unframed(frame, 0)]).collect()
            }
        }
    }

    fn shapes_of_stub(&self, frame: FrameState, blob: &Blob) -> Vec<Step> {
        let mut shapes = Vec::new();
        if FRAMELESS_STUBS.contains(&&*blob.name) {
            // Most of those run between a call and its method.
            shapes.push(self.unframed(frame, 0));
            shapes.extend(self.shapes_in_transition(frame));
        } else if x86::IS_HOST && !frame.is_return {
            shapes.extend(
                x86::depth_at_edge(blob.code_from(frame.address))
                    .map(|depth| self.unframed(frame, depth)),
            );
        }
        if blob.frame_size > 0 {
            shapes.push(caller_at_depth(frame, blob.frame_size - 8, &self.stack));
        }
        // A stub that keeps no frame pointer has its caller's, which would lead past that caller.
        let pushed = (0..=MOST_PUSHED).map(|words| 8 * words);
        let within_frame =
            |depth: &u64| frame.fp.is_none_or(|fp| fp.wrapping_sub(frame.sp) > *depth);
        let has_prologue = blob.frame_size > 0 || blob.name.starts_with("StubRoutines");
        let by_pointer = caller_by_frame_pointer(frame, &self.stack);
        // The barrier at a method's entry pushes a word before its frame pointer.
        let past_word = by_pointer.and_then(|caller| caller_of_frameless(caller, 0, &self.stack));
        let unframed = pushed.filter(within_frame).map(|depth| self.unframed(frame, depth));
        if has_prologue {
            shapes.extend([by_pointer, past_word].into_iter().chain(unframed));
        } else {
            shapes.extend(unframed.chain([by_pointer]));
        }
        shapes
    }

    /// The caller of code that has pushed `depth` bytes, and has not touched the frame pointer.
    fn unframed(&self, frame: FrameState, depth: u64) -> Step {
        match frame.link {
            Some(link) => Ok(returning_to(link, frame.sp.wrapping_add(depth), frame.fp)),
            None => caller_of_frameless(frame, depth, &self.stack),
        }
    }

    fn checked(&mut self, step: Step) -> Step {
        Some(step?).filter(|&caller| self.is_return_site(caller)).ok_or(StackEnd::NoUnwindTable)
    }

    /// Whether a frame that was guessed at makes sense, and so does its own caller as far as the copy shows.
    fn leads_on(&mut self, frame: FrameState) -> bool {
        if !self.is_return_site(frame) {
            return false;
        }
        let next = if self.machine.interpreter.contains(&frame.address) {
            self.caller_of_interpreted(frame)
        } else if let Some(blob) =
            self.blob_of(frame).filter(|blob| blob.compiled.is_some() && blob.frame_size > 0)
        {
            self.checked(caller_at_depth(frame, blob.frame_size - 8, &self.stack))
        } else {
            return true;
        };
        next != Err(StackEnd::NoUnwindTable)
    }

    /// Whether generated code can return there.
    fn is_return_site(&mut self, frame: FrameState) -> bool {
        let address = frame.address;
        if address == self.machine.return_to_native || self.machine.interpreter.contains(&address) {
            return frame.fp.is_some_and(|fp| fp >= frame.sp);
        }
        let Some(blob) = self.blob_of(frame) else { return false };
        // The compiler describes no call that cannot stop for the collector.
        follows_call(&blob, address)
            || blob.compiled.as_ref().is_some_and(|compiled| {
                compiled.has_site(address) || compiled.deoptimisation_handlers.contains(&address)
            })
    }
}

fn follows_call(blob: &Blob, address: u64) -> bool {
    let before = |length: u64| blob.code_from(address.wrapping_sub(length));
    if x86::IS_HOST {
        // call, or call *%REGISTER
        before(5).starts_with(&[0xe8]) || matches!(before(2), [0xff, 0xd0..=0xd7, ..])
    } else {
        // bl, or blr
        matches!(before(4), [_, _, _, 0x94..=0x97, ..] | [_, _, 0x3f, 0xd6, ..])
    }
}
