//! Adds up equal rows, and makes a profile of the sums.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::branch_rows::KnownBranches;
use super::catalogue::{Catalogue, Translation};
use super::flaws::Flaws;
use super::{
    Aspect, AspectValue, BranchCounts, BranchSums, Entry, FunctionId, Moment, MomentSpool, Place,
    PlaceId, Profile, ThreadId, Weight,
};
use crate::{EventSwitch, Recording, StackEnd};

/// A run of samples, in the catalogue's numbers.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) rows: Vec<Row>,
    pub(super) stacks: Vec<PlaceId>,
    /// Beside `stacks`, if they are histories.
    pub(super) branch_sums: Vec<BranchSums>,
    pub(super) known_branches: KnownBranches,
}

pub(super) struct Row {
    /// Of the head and the stack. Workers find it, as the commit step runs on one thread at a time.
    pub(super) hash: u64,
    pub(super) head: Head,
    pub(super) stack: Range<usize>,
    pub(super) weight: Weight,
    pub(super) time: Option<u64>,
}

/// What tells entries apart, besides their stacks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Head {
    pub(super) event: u32,
    pub(super) thread: ThreadId,
    pub(super) sampled: PlaceId,
    pub(super) stack_end: StackEnd,
    pub(super) cpu: Option<u32>,
    pub(super) time_slice: u64,
    pub(super) cgroup: Option<u32>,
    pub(super) trace: Option<u32>,
    /// The number of its aspects' values.
    pub(super) aspects: Option<u32>,
}

#[derive(Clone)]
struct Total {
    hash: u64,
    head: Head,
    stack: Range<usize>,
    weight: Weight,
}

#[derive(Clone, Default)]
pub(super) struct Rows {
    positions: HashTable<u32>,
    totals: Vec<Total>,
    stacks: Vec<PlaceId>,
    /// Beside `stacks`, if they are histories.
    branch_sums: Vec<BranchSums>,
    span: Option<(u64, u64)>,
    pub(super) timeline: Option<Vec<Moment>>,
    /// In place of `timeline`. Only sums that have neither are ever cloned.
    pub(super) spool: Option<Arc<MomentSpool>>,
}

impl Batch {
    /// Drops the rows that come while the switch is off.
    pub(super) fn pass_through(&mut self, switch: Option<&mut EventSwitch>) {
        if let Some(switch) = switch {
            self.rows.retain(|row| switch.passes(row.head.event as usize));
        }
    }
}

impl Head {
    #[inline]
    pub(super) fn hash_with(&self, stack: &[PlaceId]) -> u64 {
        FixedState::default().hash_one((self, stack))
    }
}

impl Rows {
    /// Leaves `batch` empty.
    pub(super) fn add(&mut self, batch: &mut Batch) {
        for Row { hash, head, stack, weight, time } in batch.rows.drain(..) {
            let entry = self.put(hash, head, &batch.stacks[stack.clone()], weight);
            self.add_branch_sums(entry, batch.branch_sums.get(stack));
            if let Some(time) = time {
                let (first, last) = self.span.unwrap_or((time, time));
                self.span = Some((first.min(time), last.max(time)));
            }
            let moment = Moment { time, period: weight.period, entry };
            if let Some(timeline) = &mut self.timeline {
                timeline.push(moment);
            } else if let Some(spool) = self.spool.as_mut().and_then(Arc::get_mut) {
                spool.push(0, moment);
            }
        }
        batch.stacks.clear();
        batch.branch_sums.clear();
        batch.known_branches.clear();
    }

    #[inline]
    fn add_branch_sums(&mut self, entry: usize, more: Option<&[BranchSums]>) {
        let Some(more) = more else { return };
        self.branch_sums.resize(self.stacks.len(), BranchSums::default());
        let sums = &mut self.branch_sums[self.totals[entry].stack.clone()];
        sums.iter_mut().zip(more).for_each(|(sum, &more)| *sum += more);
    }

    /// Gives each sum a new weight, and drops those that are left with no samples.
    pub(super) fn reweigh(&mut self, mut new_weight: impl FnMut(Weight) -> Weight) {
        let old = std::mem::take(self);
        for Total { hash, head, stack, weight } in old.totals {
            let weight = new_weight(weight);
            if weight.samples > 0 {
                let entry = self.put(hash, head, &old.stacks[stack.clone()], weight);
                self.add_branch_sums(entry, old.branch_sums.get(stack));
            }
        }
    }

    /// Adds sums that have the numbers of another catalogue.
    pub(super) fn absorb(&mut self, other: &Self, translation: &mut Translation<'_>) {
        let mut stack = Vec::new();
        for total in &other.totals {
            stack.clear();
            stack.extend(
                other.stacks[total.stack.clone()].iter().map(|&place| translation.place(place)),
            );
            let head = Head {
                thread: translation.thread(total.head.thread),
                sampled: translation.place(total.head.sampled),
                cgroup: total.head.cgroup.map(|path| translation.text(path)),
                trace: total.head.trace.map(|trace| translation.text(trace)),
                aspects: total.head.aspects.map(|values| translation.aspects(values)),
                ..total.head
            };
            let entry = self.put(head.hash_with(&stack), head, &stack, total.weight);
            self.add_branch_sums(entry, other.branch_sums.get(total.stack.clone()));
        }
    }

    /// Gives the position of the sum that `weight` was added to.
    #[inline]
    fn put(&mut self, hash: u64, head: Head, stack: &[PlaceId], weight: Weight) -> usize {
        let Self { positions, totals, stacks, .. } = self;
        let is_same = |&position: &u32| {
            let total = &totals[position as usize];
            total.head == head && stacks[total.stack.clone()] == *stack
        };
        let slot = positions.entry(hash, is_same, |&position| totals[position as usize].hash);
        let entry = *slot.or_insert(totals.len() as u32).get() as usize;
        if entry == totals.len() {
            let range = stacks.len()..stacks.len() + stack.len();
            stacks.extend_from_slice(stack);
            totals.push(Total { hash, head, stack: range, weight: Weight::default() });
        }
        totals[entry].weight += weight;
        entry
    }

    pub(super) fn into_profile(
        self,
        recording: Arc<Recording>,
        catalogue: &Catalogue,
        aspects: &[Aspect],
    ) -> Profile {
        let mut threads = Renumbering::new(&catalogue.threads.values);
        let mut places = Renumbering::new(&catalogue.places.values);
        let mut functions = Renumbering::new(&catalogue.functions.values);
        let mut aspect_values = Renumbering::new(&catalogue.aspects.values);
        let mut totals = vec![Weight::default(); recording.events.len()];
        let mut stacks = self.stacks;
        for place in &mut stacks {
            place.0 = places.number(place.0);
        }
        let text = |number: u32| Arc::clone(&catalogue.texts.values[number as usize]);
        let entries = self.totals.into_iter().map(|Total { head, stack, weight, .. }| {
            totals[head.event as usize] += weight;
            Entry {
                event: head.event as usize,
                thread: ThreadId(threads.number(head.thread.0)),
                sampled: PlaceId(places.number(head.sampled.0)),
                stack_end: head.stack_end,
                cpu: head.cpu,
                time_slice: head.time_slice,
                cgroup: head.cgroup.map(text),
                trace: head.trace.map(text),
                weight,
                stack,
                latency: 0,
                parallelism: 0,
                aspects: head.aspects.map_or(0, |values| aspect_values.number(values)),
                waker_frames: 0,
            }
        });
        let entries = entries.collect();
        let mut final_value = |value: &AspectValue<u32>| match *value {
            AspectValue::Absent => AspectValue::Absent,
            AspectValue::Number(number) => AspectValue::Number(number),
            AspectValue::Place(place) => AspectValue::Place(PlaceId(places.number(place.0))),
            AspectValue::Text(number) => AspectValue::Text(text(number)),
        };
        let aspect_values = (aspect_values.used.iter())
            .map(|values| values.iter().map(&mut final_value).collect())
            .collect();
        let places = (places.used.into_iter())
            .map(|place| Place {
                function: FunctionId(functions.number(place.function.0)),
                ..place
            })
            .collect();
        Profile {
            recording,
            entries,
            totals,
            latency_totals: Vec::new(),
            span: self.span,
            timeline: self.timeline.unwrap_or_default(),
            spool: self.spool,
            threads: threads.used,
            thread_counts: Vec::new(),
            functions: functions.used,
            places,
            branch_samples: Vec::new(),
            branch_counts: BranchCounts::default(),
            stacks,
            branch_sums: self.branch_sums,
            aspects: aspects.to_vec(),
            aspect_values,
            flaws: Flaws::default(),
        }
    }
}

/// Numbers the items of a list in the order in which they are asked for.
struct Renumbering<'c, T> {
    all: &'c [T],
    numbers: Vec<Option<u32>>,
    used: Vec<T>,
}

impl<'c, T: Clone> Renumbering<'c, T> {
    fn new(all: &'c [T]) -> Self {
        Self { all, numbers: vec![None; all.len()], used: Vec::new() }
    }

    #[inline]
    fn number(&mut self, old: u32) -> u32 {
        *self.numbers[old as usize].get_or_insert_with(|| {
            self.used.push(self.all[old as usize].clone());
            self.used.len() as u32 - 1
        })
    }
}
