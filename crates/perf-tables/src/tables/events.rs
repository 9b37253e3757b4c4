//! The column that lists a recording's events.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array, StringArray};

use crate::columns;
use crate::event_summary::{EventSummary, OPTIONAL_COLUMNS};

/// One row of it.
pub(crate) fn list(events: &[&EventSummary]) -> ArrayRef {
    let texts = |text: fn(&EventSummary) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(events.iter().map(|event| text(event))))
    };
    let numbers = |number: fn(&EventSummary) -> Option<u64>| -> ArrayRef {
        let numbers = events.iter().map(|event| number(event).map(u64::cast_signed));
        Arc::new(Int64Array::from_iter(numbers))
    };
    let every_hit = Vec::from_iter(events.iter().map(|event| event.takes_every_hit));
    let structures = columns::structures(vec![
        ("name", texts(|event| &event.name)),
        ("unit", texts(|event| &event.unit)),
        ("type", numbers(|event| Some(event.kind.into()))),
        ("config", numbers(|event| Some(event.config))),
        ("frequency", numbers(|event| event.frequency)),
        ("every_hit", Arc::new(BooleanArray::from(every_hit))),
        ("columns", filled_columns(events)),
        ("fields", fields(events)),
    ]);
    columns::lists([events.len()], Arc::new(structures))
}

fn filled_columns(events: &[&EventSummary]) -> ArrayRef {
    let names_of = |event: &&EventSummary| {
        let filled = OPTIONAL_COLUMNS.iter().filter(|(_, field)| event.recorded.contains(*field));
        Vec::from_iter(filled.map(|(name, _)| *name))
    };
    let names = Vec::from_iter(events.iter().map(names_of));
    columns::lists(names.iter().map(Vec::len), Arc::new(StringArray::from(names.concat())))
}

fn fields(events: &[&EventSummary]) -> ArrayRef {
    let all = || events.iter().flat_map(|event| &event.fields);
    let keys = StringArray::from(Vec::from_iter(all().map(|(key, _)| key.as_str())));
    let columns = StringArray::from(Vec::from_iter(all().map(|(_, column)| column.as_str())));
    columns::maps(events.iter().map(|event| event.fields.len()), keys, Arc::new(columns))
}
