//! Settles a table's columns and the order of its rows, by perf's rules.

use perf_session::{ProfileOptions, Recording};

use super::field::{Amount, Field, Fields};
use super::key::Key;
use super::measure::Measure;
use super::sort_key::SortKey;

/// Every field is in both lists, so every column can break a tie, and every key has a column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// From left to right.
    pub(crate) columns: Vec<Field>,
    /// What rows are compared by, first to last.
    pub(crate) order: Vec<Field>,
}

/// What was asked for, and what is usual.
pub(crate) struct LayoutRequest<'a> {
    pub(crate) sort: Option<&'a Fields>,
    pub(crate) fields: Option<&'a Fields>,
    pub(crate) usual_keys: &'a [Field],
    /// The amounts that lead a table and order its rows, unless `sort` or `fields` say otherwise.
    pub(crate) usual_shares: &'a [Amount],
    /// The amounts that follow those.
    pub(crate) added_amounts: &'a [Amount],
}

impl Layout {
    pub(crate) fn new(request: &LayoutRequest<'_>) -> Self {
        let sort = request.sort.map_or(&[][..], |sort| &sort.list);
        let fields = request.fields.map_or(&[][..], |fields| &fields.list);
        let added = amounts(request.added_amounts);
        if request.fields.is_some_and(|fields| !fields.adds_to_default) {
            return Self { columns: joined(&[fields, sort]), order: joined(&[sort, fields]) };
        }

        let mut keys = Vec::new();
        if request.sort.is_none_or(|sort| sort.adds_to_default) {
            keys.extend_from_slice(request.usual_keys);
        }
        let mut shares = amounts(request.usual_shares);
        let names_a_share =
            sort.iter().any(|field| matches!(field, Field::Amount(amount) if amount.is_share()));
        if names_a_share {
            shares.retain(|share| sort.contains(share));
        }
        let leading = if names_a_share { &[][..] } else { &shares };
        Self {
            columns: joined(&[&shares, &added, fields, &keys, sort]),
            order: joined(&[leading, &keys, sort, &shares, fields, &added]),
        }
    }

    /// The same, with the names of tracepoints' fields settled: see [`Key::in_recording`].
    pub(crate) fn in_recording(self, recording: &Recording, is_raw: bool) -> Self {
        let settled = |field: Field| match &field {
            Field::Key(key) => {
                key.in_recording(recording, is_raw).into_iter().map(Field::Key).collect()
            }
            _ => vec![field],
        };
        let all_settled = |fields: Vec<Field>| {
            joined(&[&fields.into_iter().flat_map(settled).collect::<Vec<_>>()])
        };
        Self { columns: all_settled(self.columns), order: all_settled(self.order) }
    }

    /// Gives `key` the last column, unless it has one.
    pub(crate) fn add_key(&mut self, key: SortKey) {
        if !self.has_key(key) {
            self.columns.push(Field::of_key(key));
            self.order.push(Field::of_key(key));
        }
    }

    pub(crate) fn has_key(&self, key: SortKey) -> bool {
        self.keys().any(|other| *other == key)
    }

    /// What tells rows apart, in the order of a row's cells.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.order.iter().filter_map(Field::key)
    }

    /// In the order that a row has them in.
    pub(crate) fn measures(&self) -> impl Iterator<Item = Measure> {
        self.order.iter().filter_map(Field::measure)
    }

    /// Has a profile tell apart what the fields need.
    pub(crate) fn prepare(&self, recording: &Recording, options: &mut ProfileOptions) {
        self.keys().for_each(|key| key.prepare(recording, options));
        options.aspects.extend(self.measures().filter_map(Measure::aspect));
        let mut distinct = Vec::new();
        for aspect in options.aspects.drain(..) {
            if !distinct.contains(&aspect) {
                distinct.push(aspect);
            }
        }
        options.aspects = distinct;
    }

    pub(crate) fn shows_latency(&self) -> bool {
        self.shows(Amount::Latency) || self.shows(Amount::ChildrenLatency)
    }

    fn shows(&self, amount: Amount) -> bool {
        self.columns.contains(&Field::Amount(amount))
    }
}

fn amounts(amounts: &[Amount]) -> Vec<Field> {
    amounts.iter().copied().map(Field::Amount).collect()
}

/// The lists one after the other, with each field where it first comes.
fn joined(lists: &[&[Field]]) -> Vec<Field> {
    let mut fields = Vec::new();
    for field in lists.concat() {
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    fields
}
