//! The stacks of a profile, as frames of a graph.

use perf_session::{CodeKind, Function, Profile, StackEnd, Weight};

use super::tree::Amount;
use super::{FlameGraph, FrameKind};

impl FlameGraph {
    /// Adds the samples of the event at this position, weighed by their periods. Each stack starts
    /// with its thread's name and then, if it was cut, a frame that says why.
    pub fn add_profile(&mut self, profile: &Profile, event: usize) {
        let threads: Vec<_> = (profile.threads.iter())
            .map(|thread| self.stacks.label(&thread.comm, FrameKind::Thread))
            .collect();
        let functions: Vec<_> = (profile.functions.iter())
            .map(|function| self.stacks.label(&function.label(), kind_of(function)))
            .collect();
        for entry in profile.entries.iter().filter(|entry| entry.event == event) {
            let cut = cut_name(entry.stack_end)
                .map(|name| self.stacks.label(name.as_bytes(), FrameKind::Cut));
            let calls = profile.functions_of(entry).rev().map(|id| functions[id.index()]);
            let labels = [threads[entry.thread.index()]].into_iter().chain(cut).chain(calls);
            let Weight { samples, period } = entry.weight;
            self.add_labels(labels, Amount { weight: period, samples, before: 0 });
        }
    }
}

fn kind_of(function: &Function) -> FrameKind {
    match (function.kind, function.is_inlined) {
        (CodeKind::Kernel, true) => FrameKind::KernelInlined,
        (CodeKind::Kernel, false) => FrameKind::Kernel,
        (_, true) => FrameKind::Inlined,
        (CodeKind::User, false) => FrameKind::User,
        (CodeKind::Jit, false) => FrameKind::Jit,
        _ => FrameKind::Other,
    }
}

fn cut_name(end: StackEnd) -> Option<&'static str> {
    Some(match end {
        StackEnd::Complete => return None,
        StackEnd::CopyTooSmall => "[cut: stack deeper than its copy]",
        StackEnd::NoUnwindTable => "[cut: no unwind table]",
        StackEnd::BinaryMissing => "[cut: binary missing]",
        _ => "[cut: damaged stack]",
    })
}
