//! Makes Arrow's nested arrays, with the names that Parquet's specification gives their parts.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, RecordBatch, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;

/// Named columns. Each may have nulls, so that every file has the same schema.
pub(crate) type Columns = Vec<(&'static str, ArrayRef)>;

pub(crate) fn rows(columns: Columns) -> RecordBatch {
    structures(columns).into()
}

pub(crate) fn structures(columns: Columns) -> StructArray {
    let with_field = |(name, values): (_, ArrayRef)| (field(name, &values, true), values);
    Vec::from_iter(columns.into_iter().map(with_field)).into()
}

/// Cuts `elements` into lists of these lengths.
pub(crate) fn lists(lengths: impl IntoIterator<Item = usize>, elements: ArrayRef) -> ArrayRef {
    let offsets = OffsetBuffer::from_lengths(lengths);
    Arc::new(ListArray::new(field("element", &elements, true), offsets, elements, None))
}

/// Cuts the entries into maps of these lengths.
pub(crate) fn maps(
    lengths: impl IntoIterator<Item = usize>,
    keys: StringArray,
    values: ArrayRef,
) -> ArrayRef {
    let keys: ArrayRef = Arc::new(keys);
    let entries = StructArray::from(vec![
        (field("key", &keys, false), keys),
        (field("value", &values, true), values),
    ]);
    let (entry, offsets) =
        (field("key_value", &entries, false), OffsetBuffer::from_lengths(lengths));
    Arc::new(MapArray::new(entry, offsets, entries, None, false))
}

pub(crate) fn repeated(text: &str, count: usize) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(std::iter::repeat_n(text, count)))
}

/// In microseconds, as Spark reads nothing finer.
pub(crate) fn timestamps(microseconds: TimestampMicrosecondArray) -> ArrayRef {
    Arc::new(microseconds.with_timezone("UTC"))
}

fn field(name: &str, values: &dyn Array, may_be_null: bool) -> Arc<Field> {
    Arc::new(Field::new(name, values.data_type().clone(), may_be_null))
}
