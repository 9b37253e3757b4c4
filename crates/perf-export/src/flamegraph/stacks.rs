//! The stacks of one or two profiles as lists of labels. They are not copied, as they may be most of
//! a profile's memory.

use foldhash::HashMap;
use perf_session::{Entry, Function, PlaceId, Profile};

use super::label::Label;
use crate::frame_kind::{FrameKind, cut_frame};

/// The labels that no frame has.
pub(super) const ROOT: u32 = 0;
pub(super) const FOLDED: u32 = 1;

#[derive(Default)]
pub(super) struct Stacks<'p> {
    pub(super) labels: Vec<Label>,
    numbers: HashMap<(FrameKind, Vec<u8>, &'p [u8]), u32>,
    /// One profile, or the earlier and the later.
    pub(super) sides: Vec<Side<'p>>,
    pub(super) all: Vec<Stack<'p>>,
    /// Whether they begin with their innermost frames.
    pub(super) is_reversed: bool,
}

pub(super) struct Side<'p> {
    pub(super) profile: &'p Profile,
    /// Those that are shown.
    pub(super) events: Vec<usize>,
    /// By place.
    labels: Vec<u32>,
}

pub(super) struct Stack<'p> {
    pub(super) side: usize,
    /// The position of its entry.
    pub(super) position: usize,
    pub(super) entry: &'p Entry,
    /// Its share of its event.
    pub(super) share: f64,
    thread: u32,
    cut: Option<u32>,
    places: &'p [PlaceId],
}

impl<'p> Stacks<'p> {
    pub(super) fn of(profile: &'p Profile, events: Vec<usize>) -> Self {
        let mut stacks = Self::empty();
        stacks.add(profile, events, None, |function| {
            (function.label().into_owned(), library_of(function))
        });
        stacks
    }

    /// Functions are matched by their stable names.
    pub(super) fn of_change(before: (&'p Profile, usize), after: (&'p Profile, usize)) -> Self {
        // Two builds of a program often have two names, and then so do their threads.
        let is_gone = |comm: &&[u8]| after.0.threads.iter().all(|thread| *thread.comm != **comm);
        let renamed = busiest(before).filter(is_gone).zip(busiest(after));
        // So do their files, unless those are sources.
        let name = |function: &'p Function| {
            let library =
                if FrameKind::of(function) == FrameKind::Jit { library_of(function) } else { b"" };
            (function.stable_name().into_bytes(), library)
        };
        let mut stacks = Self::empty();
        stacks.add(before.0, vec![before.1], renamed, name);
        stacks.add(after.0, vec![after.1], None, name);
        stacks
    }

    /// Counted from the root's first child. A stack starts with its thread's name and then, if it was
    /// cut, a frame that says why.
    #[inline]
    pub(super) fn label_at(&self, stack: &Stack<'_>, depth: usize) -> Option<u32> {
        let callees = stack.len().checked_sub(depth + 1)?;
        let from_leaf = if self.is_reversed { depth } else { callees };
        Some(match stack.places.get(from_leaf) {
            Some(&place) => self.sides[stack.side].label_of(place),
            None => stack.cut.filter(|_| from_leaf == stack.places.len()).unwrap_or(stack.thread),
        })
    }

    /// The numbers of the labels in the order of drawing: by name, with what is folded last.
    pub(super) fn labels_in_order(&self) -> Vec<u32> {
        let mut numbers = Vec::from_iter(0..self.labels.len() as u32);
        numbers
            .sort_by_key(|&label| (label != ROOT, label == FOLDED, &self.labels[label as usize]));
        numbers
    }

    fn empty() -> Self {
        let labels = vec![
            Label::new(b"all", FrameKind::Thread, b""),
            Label::new(b"[folded]", FrameKind::Folded, b""),
        ];
        Self { labels, ..Self::default() }
    }

    fn add(
        &mut self,
        profile: &'p Profile,
        events: Vec<usize>,
        renamed_thread: Option<(&[u8], &[u8])>,
        name_and_library: impl Fn(&'p Function) -> (Vec<u8>, &'p [u8]),
    ) {
        let threads = Vec::from_iter(profile.threads.iter().map(|thread| {
            let new = renamed_thread.filter(|(old, _)| **old == *thread.comm).map(|(_, new)| new);
            self.label(new.unwrap_or(&thread.comm).to_vec(), FrameKind::Thread, b"")
        }));
        let functions = Vec::from_iter(profile.functions.iter().map(|function| {
            let (name, library) = name_and_library(function);
            self.label(name, FrameKind::of(function), library)
        }));
        let entries = profile.entries.iter().enumerate();
        for (position, entry) in entries.filter(|(_, entry)| events.contains(&entry.event)) {
            let cut =
                cut_frame(entry.stack_end).map(|name| self.label(name.into(), FrameKind::Cut, b""));
            let total = profile.totals[entry.event].period.max(1);
            self.all.push(Stack {
                side: self.sides.len(),
                position,
                entry,
                share: entry.weight.period as f64 / total as f64,
                thread: threads[entry.thread.index()],
                cut,
                places: profile.stack(entry),
            });
        }
        let labels = profile.places.iter().map(|place| functions[place.function.index()]).collect();
        self.sides.push(Side { profile, events, labels });
    }

    fn label(&mut self, name: Vec<u8>, kind: FrameKind, library: &'p [u8]) -> u32 {
        *self.numbers.entry((kind, name, library)).or_insert_with_key(|(_, name, _)| {
            self.labels.push(Label::new(name, kind, library));
            self.labels.len() as u32 - 1
        })
    }
}

impl Side<'_> {
    #[inline]
    pub(super) fn label_of(&self, place: PlaceId) -> u32 {
        self.labels[place.index()]
    }
}

impl Stack<'_> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.places.len() + 1 + usize::from(self.cut.is_some())
    }

    pub(super) fn is_of(&self, side: usize, event: usize) -> bool {
        (self.side, self.entry.event) == (side, event)
    }
}

/// Generated code is one for all processes.
fn library_of(function: &Function) -> &[u8] {
    let name = function.dso.as_ref().map_or(&[][..], |dso| dso.short_name());
    if name.starts_with(b"[JIT]") { b"" } else { name }
}

/// The thread name with the most samples.
fn busiest((profile, event): (&Profile, usize)) -> Option<&[u8]> {
    let mut samples = HashMap::<&[u8], u64>::default();
    for entry in profile.entries.iter().filter(|entry| entry.event == event) {
        *samples.entry(&profile[entry.thread].comm).or_default() += entry.weight.samples;
    }
    samples.into_iter().max_by_key(|&(comm, samples)| (samples, comm)).map(|(comm, _)| comm)
}
