//! Tells from its instructions that a compiled method's frame does not have its whole size.

use symbolizer::FrameState;

use super::blob::{Blob, CompiledMethod};
use crate::x86::{self, Prologue};

const LONGEST_PROLOGUE: u64 = 64;

pub(super) enum Unfinished {
    /// So many bytes are below the return address, and the frame pointer is the caller's.
    Unframed(u64),
    /// Only the caller's frame pointer is left to pop.
    AboutToPop,
}

impl Unfinished {
    /// `frame` was interrupted.
    pub(super) fn of(frame: FrameState, blob: &Blob, compiled: &CompiledMethod) -> Option<Self> {
        let entry = compiled.entry;
        if frame.address <= entry && !compiled.is_for_loop || blob.frame_size == 0 {
            return Some(Self::Unframed(0));
        }
        if !x86::IS_HOST {
            return None;
        }
        let offset = frame.address.checked_sub(entry).filter(|&offset| offset < LONGEST_PROLOGUE);
        let prologue = offset.and_then(|offset| blob.code_from(entry).get(..offset as usize));
        match (prologue.map(Prologue::of), blob.code_from(frame.address)) {
            (Some(Prologue { depth, is_over: false, .. }), _) => Some(Self::Unframed(depth)),
            // pop %rbp; cmp N(%r15),%rsp; ja; ret. To throw, it jumps to a stub instead.
            (_, [0x5d, 0x49, 0x3b, ..] | [0x5d, 0xc3 | 0xe9, ..]) => Some(Self::AboutToPop),
            (
                _,
                [0x49, 0x3b, 0xa7 | 0x67, ..] | [0x0f, 0x87, _, _, _, _, 0xc3, ..] | [0xc3, ..],
            ) => Some(Self::Unframed(0)),
            _ => None,
        }
    }
}
