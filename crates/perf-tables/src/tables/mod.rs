//! The rows of the three tables.

mod events;
mod fields;
mod recordings;
mod samples;
mod stacks;
mod text_pool;

use std::borrow::Cow;

use jiff::Timestamp;
use perf_session::{Recording, printable, printable_text};

pub(crate) use self::events::list as events_column;
pub(crate) use self::fields::{ARRAY_FIELDS, NUMBER_FIELDS, TEXT_FIELDS};
pub(crate) use self::recordings::{RecordingRow, texts_column};
pub(crate) use self::samples::{SampleRows, time_of};
pub(crate) use self::stacks::StackRows;

/// A name as every view shows it. Most need no escape, and so no copy.
fn text(name: &[u8]) -> Cow<'_, str> {
    match (printable(name), str::from_utf8(name)) {
        (Cow::Borrowed(_), Ok(plain)) => plain.into(),
        _ => printable_text(name).into(),
    }
}

/// It goes by whole microseconds on both clocks, so that one stored time gives all the others again.
pub(crate) fn time_of_day(recording: &Recording, time: Option<u64>) -> Option<Timestamp> {
    recording.time_of_day(time? / 1000 * 1000)?.try_into().ok()
}

/// Parquet's readers do not all have unsigned numbers, and a sum must not turn negative.
pub(crate) fn amount(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
