//! Groups a profile's entries into rows.

use std::cmp::Ordering;

use perf_session::{CodeKind, Entry, PlaceId, Profile, ThreadId, Weight};

use super::frame_key::{FrameDetail, FrameKey};
use super::row_index::RowIndex;
use super::{Amount, CallTree, Cell, Field, Key, Notation, Parents, Walk, percent, weight_field};

/// How to make a [`Table`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grouping<'a> {
    pub(crate) keys: &'a [Key],
    /// What rows are compared by. Keys that are not among `keys` are passed over.
    pub(crate) order: &'a [Field],
    /// The positions of the events, each of which gets a column of weights.
    pub(crate) events: &'a [usize],
    /// The column of weights that rows are compared by first. One that is not there stands for 0.
    pub(crate) leading_column: usize,
    /// Counts a sample for every frame of its stack, and not only for the sampled one.
    pub(crate) children: bool,
    /// Makes shares of the chosen entries alone.
    pub(crate) is_relative: bool,
    pub(crate) notation: Notation,
    pub(crate) frame_detail: FrameDetail,
    /// For [`SortKey::Parent`](super::SortKey::Parent).
    pub(crate) parents: Option<&'a Parents>,
}

pub(crate) struct Table {
    /// In the [order](Grouping::order) that was asked for.
    pub(crate) rows: Vec<Row>,
    /// By column, the whole that shares are of: [`Profile::totals`], unless they are relative.
    pub(crate) totals: Vec<Weight>,
    /// The same for latencies.
    latency_totals: Vec<u64>,
    /// Whether the periods are the values of a field.
    pub(crate) is_weighed_by_field: bool,
    /// The positions of its events.
    pub(crate) events: Vec<usize>,
    /// By place, a number that is equal where the cells are.
    sites: Vec<u32>,
    /// By place. It is far smaller than the places, and so stays in the CPU's cache.
    frames: Vec<FrameKey>,
}

pub(crate) struct Row {
    /// One for each key.
    pub(crate) cells: Vec<Cell>,
    /// By column, the samples that fell in it: perf's "Self".
    pub(crate) own: Vec<Weight>,
    /// By column, those with it anywhere in their stack: perf's "Children". Without
    /// [`Grouping::children`] it equals `own`.
    pub(crate) total: Vec<Weight>,
    /// By column.
    details: Vec<Details>,
    /// The values of each measure in the [order](Grouping::order).
    pub(crate) measures: Vec<Vec<f64>>,
    /// The thread of its first sample.
    pub(crate) thread: ThreadId,
    /// Its place in that sample's stack.
    pub(crate) place: PlaceId,
    /// How many frames are outside that one.
    depth: usize,
    /// The positions of the entries that count towards `total`.
    entries: Vec<u32>,
}

/// The sums of periods that only some tables show.
#[derive(Clone, Copy, Default)]
struct Details {
    in_kernel: u64,
    in_user_space: u64,
    own_latency: u64,
    total_latency: u64,
}

impl Details {
    fn add_own(&mut self, profile: &Profile, entry: &Entry) {
        self.own_latency = self.own_latency.saturating_add(entry.latency);
        let sum = match profile[profile[entry.sampled].function].kind {
            CodeKind::Kernel => &mut self.in_kernel,
            CodeKind::User | CodeKind::Jit | CodeKind::Interpreted => &mut self.in_user_space,
            _ => return,
        };
        *sum = sum.saturating_add(entry.weight.period);
    }
}

impl Row {
    /// The text of its cell at `position`, with control characters escaped. It may not be UTF-8.
    pub(crate) fn text(&self, position: usize) -> Vec<u8> {
        match &self.cells[position] {
            Cell::PerSample(value) => {
                let samples = self.own.iter().map(|weight| weight.samples).sum();
                value.saturating_mul(samples).to_string().into_bytes()
            }
            cell => cell.text(),
        }
    }

    /// For each event. A share is given as its period.
    pub(crate) fn amounts(&self, amount: Amount) -> impl Iterator<Item = u64> {
        (0..self.own.len()).map(move |column| match amount {
            Amount::Overhead | Amount::Period => self.own[column].period,
            Amount::Children => self.total[column].period,
            Amount::System => self.details[column].in_kernel,
            Amount::User => self.details[column].in_user_space,
            Amount::Latency => self.details[column].own_latency,
            Amount::ChildrenLatency => self.details[column].total_latency,
            Amount::Samples => self.own[column].samples,
        })
    }

    /// Amounts fall and names rise.
    fn compare(&self, other: &Self, grouping: &Grouping<'_>) -> Ordering {
        let by_amount = |amount| {
            let leading = |row: &Self| row.amounts(amount).nth(grouping.leading_column);
            leading(other)
                .cmp(&leading(self))
                .then_with(|| other.amounts(amount).cmp(self.amounts(amount)))
        };
        let by_field = |field: &Field| match field {
            // Of equal rows, a caller comes before what it calls.
            &Field::Amount(amount @ (Amount::Children | Amount::ChildrenLatency)) => {
                by_amount(amount).then(self.depth.cmp(&other.depth))
            }
            &Field::Amount(amount) => by_amount(amount),
            &Field::Measure(measure) => {
                let mut measures = grouping.order.iter().filter_map(Field::measure);
                let at = measures.position(|other| other == measure).unwrap_or(0);
                other.measures[at].partial_cmp(&self.measures[at]).unwrap_or(Ordering::Equal)
            }
            Field::Key(key) => {
                let position = grouping.keys.iter().position(|other| other == key);
                position.map_or(Ordering::Equal, |at| self.cells[at].cmp(&other.cells[at]))
            }
        };
        grouping.order.iter().map(by_field).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl Table {
    /// Makes rows of the entries of the grouping's events for which `is_chosen` holds.
    pub(crate) fn new(
        profile: &Profile,
        grouping: Grouping<'_>,
        is_chosen: impl Fn(&Entry) -> bool,
    ) -> Self {
        let Grouping { keys, events, children, .. } = grouping;
        let mut index = RowIndex::new(profile, keys, grouping.notation, grouping.parents);
        let mut sums = Sums { columns: events.len(), ..Sums::default() };
        let mut chosen = vec![Weight::default(); events.len()];
        let mut chosen_latency = vec![0; events.len()];
        for (position, entry) in (0..).zip(&profile.entries) {
            let column = events.iter().position(|&event| event == entry.event);
            let Some(column) = column.filter(|_| is_chosen(entry)) else { continue };
            chosen[column] += entry.weight;
            chosen_latency[column] = entry.latency.saturating_add(chosen_latency[column]);
            let context = index.context(entry);
            let row = index.row(entry, context, entry.sampled) as usize;
            sums.add(row, column, position, entry);
            sums.own[row * events.len() + column] += entry.weight;
            sums.details[row * events.len() + column].add_own(profile, entry);
            for &place in if children { real_frames(profile, entry) } else { &[] } {
                sums.add(index.row(entry, context, place) as usize, column, position, entry);
            }
        }

        let Sums { entries, own, total, details, .. } = sums;
        let rows = (entries.into_iter().enumerate())
            .map(|(row, entries)| {
                let (entry, place) = index.example(row);
                let columns = row * events.len()..(row + 1) * events.len();
                let details = details[columns.clone()].to_vec();
                let (own, total) = (own[columns.clone()].to_vec(), total[columns].to_vec());
                let mut from_outermost = real_frames(profile, entry).iter().rev();
                let depth = from_outermost
                    .position(|&outer| profile[outer].function == profile[place].function);
                let depth = depth.filter(|_| children).unwrap_or(0);
                Row {
                    cells: index.cells(row),
                    own,
                    total,
                    details,
                    measures: Vec::new(),
                    thread: entry.thread,
                    place,
                    depth,
                    entries,
                }
            })
            .collect();
        let latency_total =
            |&event: &usize| profile.latency_totals.get(event).copied().unwrap_or(0);
        let mut table = Self {
            rows,
            totals: if grouping.is_relative {
                chosen
            } else {
                events.iter().map(|&event| profile.totals[event]).collect()
            },
            latency_totals: if grouping.is_relative {
                chosen_latency
            } else {
                events.iter().map(latency_total).collect()
            },
            is_weighed_by_field: weight_field(&profile.recording.events).is_some(),
            events: events.to_vec(),
            sites: index.into_sites(),
            frames: grouping.frame_detail.keys(profile),
        };
        table.measure(profile, &grouping);
        table.rows.sort_unstable_by(|row, other| row.compare(other, &grouping));
        table
    }

    /// Fills in each row's measures, from the samples that fell in it.
    fn measure(&mut self, profile: &Profile, grouping: &Grouping<'_>) {
        let measures: Vec<_> = grouping.order.iter().filter_map(Field::measure).collect();
        let whole = self.totals.iter().copied().sum::<Weight>().period;
        for row in self.rows.iter_mut().filter(|_| !measures.is_empty()) {
            let site = self.sites[row.place.index()];
            let entries = row.entries.iter().map(|&entry| &profile.entries[entry as usize]);
            let own: Vec<_> =
                entries.filter(|entry| self.sites[entry.sampled.index()] == site).collect();
            row.measures =
                measures.iter().map(|measure| measure.of(profile, &own, whole)).collect();
        }
    }

    /// For each event, what a share of this kind is of.
    pub(crate) fn wholes(&self, amount: Amount) -> Vec<u64> {
        if amount.is_latency() {
            return self.latency_totals.clone();
        }
        self.totals.iter().map(|total| total.period).collect()
    }

    /// The tree of a row's samples of the first event. `least` is given the period that some
    /// branches share, and says how much one of them needs. It takes time in proportion to the
    /// row's distinct stacks and the depth shown.
    pub(crate) fn tree(
        &self,
        profile: &Profile,
        row: &Row,
        walk: Walk,
        least: impl Fn(u64) -> u64,
    ) -> CallTree {
        let mut tree = CallTree::new(self.paths(profile, row, walk), &self.frames, walk, least);
        for entry in row.entries.iter().map(|&entry| &profile.entries[entry as usize]) {
            if Some(&entry.event) == self.events.first() {
                let sums = profile.branch_sums(entry);
                tree.add_branches(profile.stack(entry), sums, &self.frames, walk);
            }
        }
        tree
    }

    /// The share of the first event's samples that count towards any of these rows.
    pub(crate) fn share_of_rows(
        &self,
        profile: &Profile,
        rows: impl Iterator<Item = usize>,
    ) -> f64 {
        let mut is_counted = vec![false; profile.entries.len()];
        let mut sum = Weight::default();
        for &position in rows.flat_map(|row| &self.rows[row].entries) {
            let entry = &profile.entries[position as usize];
            let is_new = !std::mem::replace(&mut is_counted[position as usize], true);
            if is_new && Some(&entry.event) == self.events.first() {
                sum += entry.weight;
            }
        }
        percent(sum.period, self.totals[0].period)
    }

    /// The part of each of a row's stacks that its tree is made of, innermost first.
    fn paths<'p>(
        &self,
        profile: &'p Profile,
        row: &Row,
        walk: Walk,
    ) -> Vec<(&'p [PlaceId], Weight)> {
        let site = self.sites[row.place.index()];
        let is_row = |place: &PlaceId| self.sites[place.index()] == site;
        let entries = row.entries.iter().map(|&entry| &profile.entries[entry as usize]);
        let path = |entry: &Entry| {
            let stack = profile.stack(entry);
            // A waker's frames have no rows.
            let own = profile.own_stack(entry);
            let part = match walk {
                Walk::Callers | Walk::Descent if is_row(&entry.sampled) => None,
                Walk::Callers => own.iter().position(is_row).map(|at| &own[at..]),
                Walk::Callees | Walk::Descent => {
                    stack.iter().rposition(is_row).map(|at| &stack[..=at])
                }
            };
            (part.unwrap_or(stack), entry.weight)
        };
        entries.filter(|entry| Some(&entry.event) == self.events.first()).map(path).collect()
    }
}

/// An entry's stack without its waker's frames and the mark of a cut, which only trees show.
fn real_frames<'p>(profile: &'p Profile, entry: &Entry) -> &'p [PlaceId] {
    match profile.own_stack(entry) {
        [frames @ .., last] if profile[profile[*last].function].kind == CodeKind::Cut => frames,
        frames => frames,
    }
}

/// The rows while they grow. Weights are by row, then column.
#[derive(Default)]
struct Sums {
    columns: usize,
    own: Vec<Weight>,
    total: Vec<Weight>,
    details: Vec<Details>,
    entries: Vec<Vec<u32>>,
}

impl Sums {
    /// A stack that passes through a row twice counts once.
    #[inline]
    fn add(&mut self, row: usize, column: usize, position: u32, entry: &Entry) {
        if row == self.entries.len() {
            self.entries.push(Vec::new());
            self.own.resize((row + 1) * self.columns, Weight::default());
            self.details.resize((row + 1) * self.columns, Details::default());
            self.total.resize((row + 1) * self.columns, Weight::default());
        }
        if self.entries[row].last() != Some(&position) {
            self.entries[row].push(position);
            self.total[row * self.columns + column] += entry.weight;
            let latency = &mut self.details[row * self.columns + column].total_latency;
            *latency = latency.saturating_add(entry.latency);
        }
    }
}
