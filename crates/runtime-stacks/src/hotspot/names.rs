//! The Java methods that a frame of the JVM stands for.

use perfdata_format::Language;
use symbolizer::FrameState;

use super::frames::Frames;
use super::unfinished::Unfinished;
use crate::runtime::Frame;
use crate::x86;

/// In `asm/perf_regs.h`, the register in which the interpreter has the present bytecode: r13 or x22.
const BYTECODE_REGISTER: u32 = if x86::IS_HOST { 21 } else { 22 };

impl Frames<'_> {
    /// Innermost first. Code that is no method gets its own name in brackets.
    pub(super) fn names(&mut self, frame: FrameState) -> Option<Vec<Frame>> {
        let (process, time) = (self.process, self.moment.time());
        let stub = |name: &str| {
            let function = process.functions.add(Language::Java, &format!("[{name}]"), "", 0);
            vec![Frame::Function(function, 0)]
        };
        if frame.address == self.machine.return_to_native {
            return Some(stub("call_stub"));
        }
        if self.machine.interpreter.contains(&frame.address) {
            return Some(
                self.interpreted_name(frame).map_or_else(|| stub("Interpreter"), |name| vec![name]),
            );
        }
        let blob = self.blob_of(frame)?;
        let Some(compiled) = &blob.compiled else { return Some(stub(&blob.name)) };
        let mut address = frame.address;
        if frame.is_return && compiled.deoptimisation_handlers.contains(&address) {
            let original = self.stack.word(frame.sp.wrapping_add(compiled.original_address));
            address = original.unwrap_or(u64::MAX);
        }
        let mut name = |(method, bytecode)| {
            let method = self.machine.method(process, method, time)?;
            Some(Frame::Function(method.function, method.line_at(bytecode)))
        };
        let is_in_body = frame.is_return || Unfinished::of(frame, &blob, compiled).is_none();
        let inlined = compiled.frames_at(address).filter(|_| is_in_body).map(|scope| name(scope?));
        let inlined: Option<Vec<_>> = inlined.collect();
        inlined.filter(|frames| !frames.is_empty()).or_else(|| {
            let method = self.machine.method(process, compiled.method, time)?;
            Some(vec![Frame::Function(method.function, 0)])
        })
    }

    fn interpreted_name(&mut self, frame: FrameState) -> Option<Frame> {
        if self.caller_in_transition(frame).is_some() {
            return None;
        }
        let (method, stored) = self.interpreted_method(frame)?;
        // The frame has the bytecode only as of its last call.
        let live = (self.moment.sampled.register)(BYTECODE_REGISTER);
        let live = live.filter(|live| !frame.is_return && method.bytecodes.contains(live));
        let offset = live.unwrap_or(stored).saturating_sub(method.bytecodes.start);
        Some(Frame::Function(method.function, method.line_at(offset as u32)))
    }
}
