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
        for (name, value) in sample.fields() {
            self.add_field(&text(name.as_bytes()), value);
        }
        for keys in [&mut self.number_keys, &mut self.text_keys, &mut self.array_keys] {
            keys.end_row();
        }
    }

    /// Leaves it empty.
    pub(super) fn take(&mut self) -> Columns {
        let elements = Arc::new(self.array_elements.finish());
        let arrays = columns::lists(self.array_lengths.drain(..), elements);
        vec![
            ("fields", self.number_keys.take(Arc::new(self.numbers.finish()))),
            ("text_fields", self.text_keys.take(Arc::new(self.texts.finish()))),
            ("array_fields", self.array_keys.take(arrays)),
        ]
    }

    fn add_field(&mut self, name: &str, value: FieldValue<'_>) {
        match value {
            FieldValue::Text(bytes) => {
                self.text_keys.names.append_value(name);
                self.texts.append_value(text(bytes));
            }
            FieldValue::Bytes(bytes) => self.add_array(name, bytes.iter().map(|&byte| byte.into())),
            // A probe's array of strings.
            FieldValue::Array(array)
                if matches!(array.iter().next(), Some(FieldValue::Text(_))) =>
            {
                for (index, element) in array.iter().enumerate() {
                    self.add_field(&format!("{name}[{index}]"), element);
                }
            }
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

/// An unsigned one keeps its bits.
fn number(value: FieldValue<'_>) -> Option<i64> {
    match value {
        FieldValue::Signed(number) => Some(number),
        FieldValue::Unsigned(number) => Some(number.cast_signed()),
        _ => None,
    }
}
