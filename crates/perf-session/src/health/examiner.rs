//! Looks at samples after a view has, and counts their cut stacks and unknown frames.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use perfdata_format::{CpuMode, EventKind, Language};
use symbolizer::{Origin, Problem, StackEnd};

use super::{CutCause, CutStacks, Health, Scrutiny, UnknownCause, UnknownFrames, runtimes};
use crate::unwinding::LARGEST_COPY;
use crate::{Dso, Frame, Location, Sample, depth_limit, printable};

/// An estimate takes in these first batches whole, so that a short recording's counts are exact.
const WHOLE_BATCHES: u64 = 8;
/// After them it takes one sample in so many. A prime does not fall in step with a program's loop.
const STRIDE: u64 = 61;

/// The counts of one batch, or of several.
#[derive(Default)]
pub(crate) struct Examiner {
    scrutiny: Scrutiny,
    /// How many samples one that is examined stands for, and how many to pass over before the next.
    stride: u64,
    to_skip: u64,
    stacks: u64,
    frames: u64,
    cuts: Counts<CutCause>,
    /// By whether they are the kernel's.
    unknown: Counts<bool>,
    /// By the name of unknown JIT code, the runtime that its process has.
    languages: BTreeMap<Vec<u8>, Option<Language>>,
}

/// Counts by some key and by file.
struct Counts<K>(BTreeMap<(K, Option<u32>), Count>);
type Count = (u64, Option<Arc<Dso>>);

impl Examiner {
    pub(crate) fn new(scrutiny: Scrutiny, batch: u64) -> Self {
        let is_whole = scrutiny == Scrutiny::Whole || batch < WHOLE_BATCHES;
        let stride = if is_whole { 1 } else { STRIDE };
        Self { scrutiny, stride, to_skip: batch % stride, ..Self::default() }
    }

    #[inline]
    pub(crate) fn sample(&mut self, sample: &Sample<'_>) {
        if self.scrutiny == Scrutiny::Losses {
            return;
        }
        match self.to_skip.checked_sub(1) {
            Some(to_skip) => self.to_skip = to_skip,
            None => self.examine(sample),
        }
    }

    #[inline(never)]
    fn examine(&mut self, sample: &Sample<'_>) {
        self.to_skip = self.stride - 1;
        let wants_stack = self.scrutiny != Scrutiny::Shown || sample.was_unwound();
        let mut last = None;
        if let Some(frames) = wants_stack.then(|| sample.frames()).flatten() {
            let start =
                LazyCell::new(|| sample.frames()?.position(|frame| starts_program(sample, frame)));
            let cause = cut_cause(sample);
            for (depth, frame) in frames.enumerate() {
                // The code that called `execve` may be from before the recording.
                let is_released =
                    frame.mode == CpuMode::USER && cause == Some(CutCause::MemoryReleased);
                if is_released && sample.locate(frame).is_none() {
                    continue;
                }
                // The C library's start-up code keeps no frame pointer, so a chain that is whole
                // may go on past it to nowhere.
                if sample.locate(frame).is_none() && start.is_some_and(|start| start < depth) {
                    break;
                }
                self.frame(sample, frame);
                last = Some(frame);
            }
            self.stacks += self.stride;
            if let Some(cause) = cause {
                let blames_file =
                    matches!(cause, CutCause::NoUnwindTable | CutCause::BinaryMissing);
                let place = last.filter(|_| blames_file).and_then(|frame| sample.locate(frame));
                let file = place.map(|place| place.shared_dso());
                if file.as_ref().is_some_and(|file| file.language.is_some()) {
                    self.cuts.add(CutCause::RuntimeCaller, None, self.stride);
                } else {
                    self.cuts.add(cause, file, self.stride);
                }
            }
        }
        // A tracepoint is shown by its fields, and not by where it was hit.
        let is_placed = sample.event.attr.kind != EventKind::TRACEPOINT;
        if last.is_none() && is_placed && sample.fields.ip.is_some() {
            self.frame(sample, sample.ip());
        }
    }

    fn frame(&mut self, sample: &Sample<'_>, frame: Frame) {
        // A trace has no address where it starts, and no way of recording would give it one.
        if frame.address == 0 && sample.event.is_decoded() {
            return;
        }
        self.frames += self.stride;
        let is_kernel = frame.mode != CpuMode::USER;
        if is_kernel && (self.scrutiny == Scrutiny::Brief || frame.mode != CpuMode::KERNEL) {
            return;
        }
        let place = sample.locate(frame);
        let is_unknown = place.is_none_or(|place| {
            let may_read = self.scrutiny != Scrutiny::Shown || place.dso().module.was_consulted();
            may_read && place.symbol().is_none_or(|symbol| symbol.is_unnamed)
        });
        if is_unknown {
            let code = place.map(|place| place.dso()).filter(|dso| dso.is_jit);
            if let Some(code) = code.filter(|code| !self.languages.contains_key(code.name())) {
                self.languages.insert(code.name().to_vec(), runtimes::language_of(sample));
            }
            self.unknown.add(is_kernel, place.map(|place| place.shared_dso()), self.stride);
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.stacks += other.stacks;
        self.frames += other.frames;
        self.cuts.merge(other.cuts);
        self.unknown.merge(other.unknown);
        for (code, language) in other.languages {
            let known = self.languages.entry(code).or_default();
            *known = language.max(*known);
        }
    }

    /// The account of stacks and frames.
    pub(crate) fn finish(self) -> Health {
        let cut_stacks = (self.cuts.ranked(|cause, _| cause))
            .map(|((cause, binary), count)| CutStacks { count, cause, binary })
            .collect();
        let unknown_frames = (self.unknown.ranked(unknown_cause))
            .map(|((cause, binary), count)| {
                let language =
                    binary.as_ref().and_then(|name| *self.languages.get(name.as_bytes())?);
                UnknownFrames { count, cause, binary, language }
            })
            .collect();
        let Self { stacks, frames, .. } = self;
        Health { stacks, cut_stacks, frames, unknown_frames, ..Health::default() }
    }
}

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Copy + Ord> Counts<K> {
    fn add(&mut self, key: K, dso: Option<&Arc<Dso>>, count: u64) {
        let entry = self.0.entry((key, dso.map(|dso| dso.id())));
        entry.or_insert_with(|| (0, dso.cloned())).0 += count;
    }

    fn merge(&mut self, other: Self) {
        for ((key, _), (count, dso)) in other.0 {
            self.add(key, dso.as_ref(), count);
        }
    }

    /// The counts by cause and name of file, largest first.
    fn ranked<C: Ord>(
        &self,
        cause: impl Fn(K, Option<&Dso>) -> C,
    ) -> impl Iterator<Item = ((C, Option<String>), u64)> {
        let name = |dso: &Dso| String::from_utf8_lossy(&printable(dso.name())).into_owned();
        let mut sums = BTreeMap::new();
        for (&(key, _), (count, dso)) in &self.0 {
            let dso = dso.as_deref();
            *sums.entry((cause(key, dso), dso.map(name))).or_default() += count;
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|&(_, count)| Reverse(count));
        sums.into_iter()
    }
}

fn starts_program(sample: &Sample<'_>, frame: Frame) -> bool {
    let is_at_hand =
        |place: &Location<'_>| frame.mode == CpuMode::USER && place.dso().module.was_consulted();
    let place = sample.locate(frame).filter(is_at_hand);
    place
        .and_then(|place| place.symbol())
        .is_some_and(|symbol| symbol.name.starts_with(b"__libc_start"))
}

fn cut_cause(sample: &Sample<'_>) -> Option<CutCause> {
    let attr = &sample.event.attr;
    Some(match sample.stack_end() {
        StackEnd::Complete => return None,
        StackEnd::DepthLimit => CutCause::DepthLimit { frames: depth_limit::of(attr) },
        StackEnd::TooLargeToCopy => CutCause::CopyTooSmall { bytes: Some(LARGEST_COPY) },
        StackEnd::UntouchedPage => CutCause::UntouchedPage,
        StackEnd::Unsupported => CutCause::Unsupported,
        StackEnd::RuntimeFrames => CutCause::RuntimeFrames,
        StackEnd::OtherStack => CutCause::OtherStack,
        StackEnd::MemoryReleased => CutCause::MemoryReleased,
        StackEnd::CopyTooSmall => CutCause::CopyTooSmall {
            bytes: Some(attr.sample_stack_user).filter(|&bytes| bytes > 0),
        },
        StackEnd::NoUnwindTable => CutCause::NoUnwindTable,
        StackEnd::BinaryMissing => CutCause::BinaryMissing,
        _ => CutCause::Damaged,
    })
}

fn unknown_cause(is_kernel: bool, dso: Option<&Dso>) -> UnknownCause {
    match dso.map(|dso| (dso.module.origin(), dso.module.problem())) {
        _ if is_kernel => UnknownCause::Kernel,
        None | Some((Origin::Nameless, _)) => UnknownCause::Unmapped,
        Some((Origin::Anonymous { .. }, _)) => UnknownCause::Jit,
        Some((_, None | Some(Problem::NoSymbols { .. }))) => UnknownCause::Stripped,
        Some((_, Some(Problem::Missing { .. } | Problem::OtherKernel))) => UnknownCause::Missing,
        Some((_, Some(Problem::Unreadable { .. }))) => UnknownCause::Unreadable,
        Some(_) => UnknownCause::OtherBuild,
    }
}
