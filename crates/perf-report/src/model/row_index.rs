//! Finds the row of a frame. It is asked about every frame of every distinct stack.
//!
//! A row is a pair: a *context*, from the keys that a whole stack shares, and a *site*, from those
//! of one frame. Each is worked out once and then stands as a number.

use foldhash::HashMap;
use perf_session::{Aspect, AspectValue, CodeKind, Entry, FunctionId, PlaceId, Profile, ThreadId};

use super::cell::TaskNames;
use super::{Cell, Key, Notation, Parents};

const NONE: u32 = u32::MAX;

pub(super) struct RowIndex<'p> {
    profile: &'p Profile,
    keys: &'p [Key],
    names: TaskNames,
    notation: Notation,
    parents: Option<&'p Parents>,
    known_contexts: HashMap<SharedByStack, u32>,
    contexts: HashMap<Vec<Cell>, u32>,
    sites: HashMap<Vec<Cell>, u32>,
    rows: HashMap<(u32, u32), u32>,
    /// By place. Neighbouring stacks mostly share a context, so this spares most hashing.
    latest: Vec<Latest>,
    /// For each row, where it was first met.
    examples: Vec<(&'p Entry, PlaceId)>,
}

/// All of an entry that the keys of a context depend on.
#[derive(PartialEq, Eq, Hash)]
struct SharedByStack {
    thread: ThreadId,
    cpu: Option<u32>,
    time_slice: u64,
    parent: Option<FunctionId>,
    /// The addresses of its texts, which equal texts share.
    texts: [usize; 2],
    aspects: u32,
    parallelism: u32,
    /// Of the sampled code, which is written before the data that it used.
    kind: Option<CodeKind>,
}

#[derive(Clone, Copy)]
struct Latest {
    site: u32,
    context: u32,
    row: u32,
}

impl<'p> RowIndex<'p> {
    pub(super) fn new(
        profile: &'p Profile,
        keys: &'p [Key],
        notation: Notation,
        parents: Option<&'p Parents>,
    ) -> Self {
        Self {
            profile,
            keys,
            notation,
            parents,
            names: TaskNames::new(&profile.threads),
            known_contexts: HashMap::default(),
            contexts: HashMap::default(),
            sites: HashMap::default(),
            rows: HashMap::default(),
            latest: vec![Latest { site: NONE, context: NONE, row: NONE }; profile.places.len()],
            examples: Vec::new(),
        }
    }

    pub(super) fn context(&mut self, entry: &Entry) -> u32 {
        let texts = [&entry.cgroup, &entry.trace]
            .map(|text| text.as_ref().map_or(0, |text| text.as_ptr().addr()));
        let has_details = self.keys.iter().any(|key| matches!(key, Key::Detail(_)));
        let shared = SharedByStack {
            thread: entry.thread,
            cpu: entry.cpu,
            time_slice: entry.time_slice,
            parent: self.parent(entry),
            texts,
            aspects: entry.aspects,
            parallelism: entry.parallelism,
            kind: has_details.then(|| self.profile[self.profile[entry.sampled].function].kind),
        };
        if let Some(&context) = self.known_contexts.get(&shared) {
            return context;
        }
        let cells = self.keys.iter().filter_map(|key| self.cell_of_entry(key, entry)).collect();
        let context = number(&mut self.contexts, cells);
        self.known_contexts.insert(shared, context);
        context
    }

    /// The cell for a key that is the same for all frames of a stack.
    fn cell_of_entry(&self, key: &Key, entry: &Entry) -> Option<Cell> {
        let Self { profile, notation, .. } = *self;
        match key {
            Key::Basic(key) => {
                Cell::of_entry(*key, profile, entry, self.parent(entry), &self.names, notation)
            }
            Key::Detail(detail) => detail.cell_of_entry(profile, entry, notation),
            Key::TraceField(field) => {
                Some(match profile.aspect(entry, &Aspect::Field(field.clone())) {
                    AspectValue::Text(text) => Cell::of_field(text),
                    _ => Cell::Unknown,
                })
            }
        }
    }

    /// The cell for any other key.
    fn cell_of_place(&self, key: &Key, place: PlaceId) -> Option<Cell> {
        match key {
            Key::Basic(key) => Cell::of_place(*key, self.profile, place, self.notation),
            Key::Detail(detail) => detail.cell_of_place(self.profile, place, self.notation),
            Key::TraceField(_) => None,
        }
    }

    fn parent(&self, entry: &Entry) -> Option<FunctionId> {
        self.parents?.of(self.profile, entry)
    }

    /// Rows are numbered from zero as they are first met.
    #[inline]
    pub(super) fn row(&mut self, entry: &'p Entry, context: u32, place: PlaceId) -> u32 {
        let latest = self.latest[place.index()];
        if latest.context == context { latest.row } else { self.look_up(entry, context, place) }
    }

    fn look_up(&mut self, entry: &'p Entry, context: u32, place: PlaceId) -> u32 {
        if self.latest[place.index()].site == NONE {
            let cells = self.keys.iter().filter_map(|key| self.cell_of_place(key, place)).collect();
            self.latest[place.index()].site = number(&mut self.sites, cells);
        }
        let latest = &mut self.latest[place.index()];
        (latest.context, latest.row) = (context, number(&mut self.rows, (context, latest.site)));
        if latest.row as usize == self.examples.len() {
            self.examples.push((entry, place));
        }
        latest.row
    }

    pub(super) fn example(&self, row: usize) -> (&'p Entry, PlaceId) {
        self.examples[row]
    }

    pub(super) fn cells(&self, row: usize) -> Vec<Cell> {
        let (entry, place) = self.examples[row];
        let cell = |key| self.cell_of_entry(key, entry).or_else(|| self.cell_of_place(key, place));
        self.keys.iter().filter_map(cell).collect()
    }

    /// The site of each place that was asked about.
    pub(super) fn into_sites(self) -> Vec<u32> {
        self.latest.into_iter().map(|latest| latest.site).collect()
    }
}

fn number<K: Eq + std::hash::Hash>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}
