//! The fields of tracepoints and probes, in a map for each type.
//!
//! A column for each field would be handier, but then the files of one data set would differ in their
//! schemas, which most engines refuse.

use std::mem;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, Int64Builder, StringBuilder};
use perf_session::{BatchSample, FieldValue};

use super::text;
use crate::columns::{self, Columns};

/// The names of the three columns.
pub(crate) const NUMBER_FIELDS: &str = "fields";
pub(crate) const TEXT_FIELDS: &str = "text_fields";
pub(crate) const ARRAY_FIELDS: &str = "array_fields";

#[derive(Default)]
pub(super) struct FieldColumns {
    number_keys: Keys,
    numbers: Int64Builder,
    text_keys: Keys,
    texts: StringBuilder,
    array_keys: Keys,
    array_lengths: Vec<usize>,
    array_elements: Int64Builder,
}

/// The keys of a column of maps.
#[derive(Default)]
struct Keys {
    names: StringBuilder,
    /// By row.
    lengths: Vec<usize>,
    in_earlier_rows: usize,
}

impl FieldColumns {
    pub(super) fn add(&mut self, sample: &BatchSample<'_>) {
        each_entry(sample, |key, value| self.add_field(key, value));
        for keys in [&mut self.number_keys, &mut self.text_keys, &mut self.array_keys] {
            keys.end_row();
        }
    }

    /// Leaves it empty.
    pub(super) fn take(&mut self) -> Columns {
        let elements = Arc::new(self.array_elements.finish());
        let arrays = columns::lists(self.array_lengths.drain(..), elements);
        vec![
            (NUMBER_FIELDS, self.number_keys.take(Arc::new(self.numbers.finish()))),
            (TEXT_FIELDS, self.text_keys.take(Arc::new(self.texts.finish()))),
            (ARRAY_FIELDS, self.array_keys.take(arrays)),
        ]
    }

    fn add_field(&mut self, name: &str, value: FieldValue<'_>) {
        match value {
            FieldValue::Text(bytes) => {
                self.text_keys.names.append_value(name);
                self.texts.append_value(text(bytes));
            }
            FieldValue::Bytes(bytes) => self.add_array(name, bytes.iter().map(|&byte| byte.into())),
            FieldValue::Array(array) => self.add_array(name, array.iter().filter_map(number)),
            _ => {
                self.number_keys.names.append_value(name);
                self.numbers.append_option(number(value));
            }
        }
    }

    fn add_array(&mut self, name: &str, elements: impl Iterator<Item = i64>) {
        let before = self.array_elements.len();
        self.array_elements.extend(elements.map(Some));
        self.array_lengths.push(self.array_elements.len() - before);
        self.array_keys.names.append_value(name);
    }
}

impl Keys {
    fn end_row(&mut self) {
        self.lengths.push(self.names.len() - self.in_earlier_rows);
        self.in_earlier_rows = self.names.len();
    }

    fn take(&mut self, values: ArrayRef) -> ArrayRef {
        let Self { mut names, lengths, .. } = mem::take(self);
        columns::maps(lengths, names.finish(), values)
    }
}

/// The keys that a sample's fields have, each with the name of its column.
pub(super) fn keys_and_columns(sample: &BatchSample<'_>) -> Vec<(String, String)> {
    let mut found = Vec::new();
    each_entry(sample, |key, value| {
        let column = match value {
            FieldValue::Text(_) => TEXT_FIELDS,
            FieldValue::Bytes(_) | FieldValue::Array(_) => ARRAY_FIELDS,
            _ => NUMBER_FIELDS,
        };
        found.push((key.to_owned(), column.to_owned()));
    });
    found
}

/// A probe's array of strings has an entry for each.
#[inline]
fn each_entry(sample: &BatchSample<'_>, mut visit: impl FnMut(&str, FieldValue<'_>)) {
    for (name, value) in sample.fields() {
        let name = text(name.as_bytes());
        match value {
            FieldValue::Array(array)
                if matches!(array.iter().next(), Some(FieldValue::Text(_))) =>
            {
                for (index, element) in array.iter().enumerate() {
                    visit(&format!("{name}[{index}]"), element);
                }
            }
            _ => visit(&name, value),
        }
    }
}

/// An unsigned one keeps its bits.
fn number(value: FieldValue<'_>) -> Option<i64> {
    match value {
        FieldValue::Signed(number) => Some(number),
        FieldValue::Unsigned(number) => Some(number.cast_signed()),
        _ => None,
    }
}
