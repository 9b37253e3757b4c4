//! Chooses stored samples by where they ran.

use std::collections::BTreeSet;

use perf_session::printable_text;

use super::filter::{Filter, MOST_LISTED, listed};
use super::part::Part;
use super::table::{Rows, Texts};
use crate::Error;
use crate::place::PlaceLabel;

/// The part of a [`Filter`] that the recordings' rows cannot settle.
pub(super) struct PlaceFilter(Vec<Condition>);

struct Condition {
    label: PlaceLabel,
    values: Vec<String>,
    was_met: bool,
    was_failed: bool,
    /// Some of the values that the samples had instead, until one meets it.
    seen: BTreeSet<String>,
}

/// For each condition, its column, unless the recording has a label of that name.
pub(super) struct PlaceColumns(Vec<Option<Texts>>);

impl PlaceFilter {
    pub(super) fn of(filter: &Filter) -> Self {
        let condition = |(key, values): (&str, Vec<&str>)| {
            Some(Condition {
                label: PlaceLabel::of_key(key)?,
                values: values.into_iter().map(str::to_owned).collect(),
                was_met: false,
                was_failed: false,
                seen: BTreeSet::new(),
            })
        };
        Self(filter.values_by_key().into_iter().filter_map(condition).collect())
    }

    pub(super) fn columns(&self, rows: &Rows<'_>, part: &Part) -> Result<PlaceColumns, Error> {
        let column = |Condition { label, .. }: &Condition| {
            (!part.labels.contains_key(label.key())).then(|| rows.texts(label.column())).transpose()
        };
        self.0.iter().map(column).collect::<Result<_, _>>().map(PlaceColumns)
    }

    #[inline]
    pub(super) fn keeps(&mut self, columns: &PlaceColumns, row: usize) -> bool {
        let mut conditions = self.0.iter_mut().zip(&columns.0);
        conditions
            .all(|(condition, column)| column.as_ref().is_none_or(|it| condition.test(it, row)))
    }

    /// The condition that no sample met, if there is one, with what there was.
    pub(super) fn why_empty(&self) -> Option<String> {
        let position = self.0.iter().position(|it| it.was_failed && !it.was_met)?;
        let Condition { label, values, seen, .. } = &self.0[position];
        let there_is = if seen.is_empty() {
            "none has that label".to_owned()
        } else {
            format!("its values are {}", listed(seen.iter().map(String::as_str).collect()))
        };
        let which = if position > 0 { " with the other labels" } else { "" };
        let wanted = format!("{}={}", label.key(), values.join(" or "));
        Some(printable_text(format!("no sample{which} has {wanted}; {there_is}").as_bytes()))
    }
}

impl Condition {
    fn test(&mut self, column: &Texts, row: usize) -> bool {
        let is_met = self.values.iter().any(|wanted| self.label.matches(column, row, wanted));
        self.was_met |= is_met;
        self.was_failed |= !is_met;
        if !self.was_met
            && self.seen.len() <= MOST_LISTED
            && let Some(value) = column.get(row).filter(|&value| !self.seen.contains(value))
        {
            self.seen.insert(value.to_owned());
        }
        is_met
    }
}
