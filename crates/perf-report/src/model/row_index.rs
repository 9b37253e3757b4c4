//! Finds the row of a frame. It is asked about every frame of every distinct stack.
//!
//! A row is a pair: a *context*, from the keys that a whole stack shares, and a *site*, from those
//! of one frame. Each is worked out once and then stands as a number.

use foldhash::HashMap;
use perf_session::{Entry, FunctionId, PlaceId, Profile};

use super::cell::TaskNames;
use super::{Cell, Notation, Parents, SortKey};

const NONE: u32 = u32::MAX;

pub(super) struct RowIndex<'p> {
    profile: &'p Profile,
    keys: &'p [SortKey],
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

/// A thread, a CPU, a slice of time, a parent, and the addresses of an entry's texts, which equal
/// texts share.
type SharedByStack = (usize, Option<u32>, u64, Option<FunctionId>, [usize; 2]);

#[derive(Clone, Copy)]
struct Latest {
    site: u32,
    context: u32,
    row: u32,
}

impl<'p> RowIndex<'p> {
    pub(super) fn new(
        profile: &'p Profile,
        keys: &'p [SortKey],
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
        let parent = self.parent(entry);
        let shared = (entry.thread.index(), entry.cpu, entry.time_slice, parent, texts);
        *self.known_contexts.entry(shared).or_insert_with(|| {
            let cell =
                |&key| Cell::of_entry(key, self.profile, entry, parent, &self.names, self.notation);
            number(&mut self.contexts, self.keys.iter().filter_map(cell).collect())
        })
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
        let latest = &mut self.latest[place.index()];
        if latest.site == NONE {
            let cell = |&key| Cell::of_place(key, self.profile, place, self.notation);
            latest.site = number(&mut self.sites, self.keys.iter().filter_map(cell).collect());
        }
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
        let cell = |&key| {
            Cell::of_entry(key, self.profile, entry, self.parent(entry), &self.names, self.notation)
                .or_else(|| Cell::of_place(key, self.profile, place, self.notation))
        };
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
