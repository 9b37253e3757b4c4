//! Stacks and frames that many samples share.

use std::sync::Arc;

use crate::{CodeKind, Dso, SourceLine, StackEnd, printable_text};

/// A call stack. The samples that have equal ones share it, in whichever process they were taken.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stack {
    /// Counts the session's stacks from 0, in the order of first use.
    pub number: usize,
    /// Innermost first. Where no stack was recorded, they are those of the sampled instruction.
    pub frames: Box<[Arc<StackFrame>]>,
    /// Why it has no more frames.
    pub end: StackEnd,
}

/// An instruction, as part of one function. Inlined code has a frame for each function that it is in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StackFrame {
    /// Counts the session's frames from 0, in the order of first use.
    pub number: usize,
    /// Its function's name, which may hold any bytes.
    pub function: Option<Arc<[u8]>>,
    /// Whose code it is.
    pub kind: CodeKind,
    /// Whether the function was inlined into that of the next frame.
    pub is_inlined: bool,
    /// The file that it is in, unless nothing was mapped there.
    pub dso: Option<Arc<Dso>>,
    /// Its offset in that file, or else its address. In a caller it is within the call.
    pub offset: u64,
    /// How far its address is from the start of its symbol, as perf prints that after the name.
    #[doc(hidden)]
    pub symbol_offset: Option<u64>,
    /// Its line or, in the function around an inlined one, the line of that call.
    pub line: Option<SourceLine>,
}

impl StackFrame {
    /// Its function's name, or else its file's in brackets, as text that is safe to print.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        match (&self.function, &self.dso) {
            (Some(name), _) if self.is_inlined => format!("{} (inlined)", printable_text(name)),
            (Some(name), _) => printable_text(name),
            (None, Some(dso)) => format!("[{}]", printable_text(dso.short_name())),
            (None, None) => "[unknown]".to_owned(),
        }
    }
}
