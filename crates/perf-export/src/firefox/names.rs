//! The names and categories of frames, which all tracks share.

use perf_session::{Event, FunctionId, Profile, printable_text};
use serde_json::{Value, json};

use crate::frame_kind::{FrameKind, cut_frame};

/// The position of the Profiler's own category, which comes before ours.
pub(super) const DEFAULT_CATEGORY: usize = 0;

pub(super) struct Names {
    /// By function.
    functions: Vec<(String, FrameKind)>,
    /// Those that the event's stacks have, in order of first use.
    kinds: Vec<FrameKind>,
}

impl Names {
    pub(super) fn new(profile: &Profile, event: &Event) -> Self {
        let functions = profile.functions.iter();
        let functions = functions.map(|it| (printable_text(&it.label()), FrameKind::of(it)));
        let mut names = Self { functions: functions.collect(), kinds: Vec::new() };
        for entry in profile.entries.iter().filter(|entry| entry.event == event.index) {
            let cut = cut_frame(entry.stack_end).map(|_| FrameKind::Cut);
            let frames = profile.functions_of(entry).rev();
            for kind in cut.into_iter().chain(frames.map(|id| names.functions[id.index()].1)) {
                if !names.kinds.contains(&kind) {
                    names.kinds.push(kind);
                }
            }
        }
        names
    }

    pub(super) fn of(&self, function: FunctionId) -> (&str, FrameKind) {
        let (name, kind) = &self.functions[function.index()];
        (name, *kind)
    }

    pub(super) fn category_of(&self, kind: FrameKind) -> usize {
        let position = self.kinds.iter().position(|&used| used == kind);
        position.map_or(DEFAULT_CATEGORY, |position| position + 1)
    }

    pub(super) fn categories(&self) -> Value {
        let ours = self.kinds.iter().map(|&kind| (kind.description(), colour(kind)));
        let all = [("Other", "grey")].into_iter().chain(ours);
        all.map(
            |(name, colour)| json!({ "name": name, "color": colour, "subcategories": ["Other"] }),
        )
        .collect()
    }
}

fn colour(kind: FrameKind) -> &'static str {
    match kind {
        FrameKind::User => "orange",
        FrameKind::Inlined => "yellow",
        FrameKind::Jit => "green",
        FrameKind::Kernel => "blue",
        FrameKind::KernelInlined => "lightblue",
        FrameKind::Blocked => "purple",
        FrameKind::Runnable => "magenta",
        FrameKind::Waker => "lightgreen",
        FrameKind::Cut | FrameKind::Folded => "red",
        FrameKind::Other | FrameKind::Thread => "grey",
    }
}
