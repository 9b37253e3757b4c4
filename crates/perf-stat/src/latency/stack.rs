//! The stack from which a function was called.

use std::sync::Arc;

use perf_session::{BatchSample, StackFrame, printable_text};

const MAX_FRAMES: usize = 256;

#[derive(Debug)]
pub(super) struct CallStack {
    pub(super) comm: String,
    pub(super) tid: i32,
    /// Innermost first.
    frames: Vec<Arc<StackFrame>>,
    /// Whether it ends where an open call's return address was replaced by its probe.
    is_partial: bool,
}

impl CallStack {
    pub(super) fn of(sample: &BatchSample<'_>) -> Self {
        let all = &sample.stack.frames;
        let trampoline = all.iter().position(|frame| is_return_trampoline(frame));
        let frames = all[..trampoline.unwrap_or(all.len())].iter();
        Self {
            comm: printable_text(sample.comm),
            tid: sample.tid,
            frames: frames
                .filter(|frame| !frame.is_inlined || frame.function.is_some())
                .cloned()
                .collect(),
            is_partial: trampoline.is_some(),
        }
    }

    /// If it is partial, adds the rest from the open calls' stacks, which are given innermost first.
    pub(super) fn complete_from<'a>(&mut self, mut open: impl Iterator<Item = &'a Self>) {
        if !self.is_partial {
            return;
        }
        // The call whose return address is missing had its own stack taken before that.
        let last = self.frames.last().map(|frame| identity(frame));
        let outer = open.find(|outer| outer.frames.first().map(|frame| identity(frame)) == last);
        if let Some(outer) = outer {
            self.frames.extend(outer.frames.iter().skip(1).cloned());
        }
        self.frames.truncate(MAX_FRAMES);
    }

    /// The names of its functions, innermost first.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.frames.iter().map(|frame| frame.label())
    }
}

fn is_return_trampoline(frame: &StackFrame) -> bool {
    frame.dso.as_ref().is_some_and(|dso| dso.name().starts_with(b"[uprobes"))
}

/// What the frames of one function have in common.
fn identity(frame: &StackFrame) -> (Option<&[u8]>, bool) {
    let file = || frame.dso.as_ref().map(|dso| dso.short_name());
    (frame.function.as_deref().or_else(file), frame.is_inlined)
}
