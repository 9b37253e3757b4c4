//! With `-X perf`, each call of the evaluator goes through a few generated instructions.

use foldhash::HashMap;
use symbolizer::{FrameState, StackCopy, StackEnd};

use crate::memory::Memory;
use crate::runtime::{Moment, caller_at_depth, caller_of_frameless};
use crate::x86;

/// By address, how much a trampoline has pushed there. They are never freed.
#[derive(Default)]
pub(super) struct Trampolines(HashMap<u64, u64>);

impl Trampolines {
    pub(super) fn contain(&self, frame: FrameState) -> bool {
        self.0.contains_key(&frame.address)
    }

    pub(super) fn caller(
        &mut self,
        memory: &impl Memory,
        (frame, stack): (FrameState, &StackCopy<'_>),
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        if !self.contain(frame) && x86::IS_HOST && moment.is_generated(frame) {
            self.0.insert(frame.address, depth_before(memory.array(frame.address, 0)?)?);
        }
        let depth = *self.0.get(&frame.address)?;
        Some(if depth > 0 && frame.fp == Some(frame.sp) {
            caller_at_depth(frame, depth, stack)
        } else {
            caller_of_frameless(frame, depth, stack)
        })
    }
}

fn depth_before(code: [u8; 7]) -> Option<u64> {
    match code {
        // sub $8,%rsp; call *%rcx; add $8,%rsp; ret
        [0x48, 0x83, 0xec, 8, 0xff, 0xd1, _] | [0xc3, ..] => Some(0),
        [0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3] | [0x48, 0x83, 0xc4, 8, 0xc3, ..] => Some(8),
        // push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret
        [0x55, 0x48, 0x89, 0xe5, 0xff, 0xd1, _] => Some(0),
        [0x48, 0x89, 0xe5, 0xff, 0xd1, ..] | [0xff, 0xd1, 0x5d, 0xc3, ..] | [0x5d, 0xc3, ..] => {
            Some(8)
        }
        _ => None,
    }
}
