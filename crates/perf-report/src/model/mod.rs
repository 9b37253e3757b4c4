//! What the text report and the browser both show: a profile's rows, and their call trees.
//!
//! Nothing here borrows the [`Profile`](perf_session::Profile), so what needs it is handed the one
//! that the table was made from.

mod call_tree;
mod cell;
mod detail;
mod field;
mod frame_key;
mod key;
mod layout;
mod measure;
mod parent;
mod row_index;
mod sort_key;
mod table;

use perf_session::{Event, printable_text};

pub(crate) use call_tree::{CallTree, Node, Walk};
pub(crate) use cell::{Cell, Notation, frame_text};
pub use field::Fields;
pub(crate) use field::{Amount, Field};
pub(crate) use frame_key::FrameDetail;
pub(crate) use key::Key;
pub(crate) use layout::{Layout, LayoutRequest};
pub(crate) use measure::{Breakdown, Measure};
pub(crate) use parent::Parents;
pub use parent::{FunctionPattern, InvalidFunctionPattern};
pub use sort_key::{SortKey, UnknownSortKey};
pub(crate) use table::{Grouping, Row, Table};

/// What the periods of these events add up to, if they are the values of a field.
pub(crate) fn sum_of_field(events: &[Event]) -> Option<String> {
    Some(format!("Sum of '{}'", weight_field(events)?))
}

/// The name of that field, safe for a terminal.
pub(crate) fn weight_field(events: &[Event]) -> Option<String> {
    events.iter().find_map(Event::weight_field).map(|field| printable_text(field.as_bytes()))
}

/// What perf calls a sum of periods.
pub(crate) const EVENT_COUNT: &str = "Event count (approx.)";

/// `part` of `whole`, in percent.
pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// `text` in perf's colour for a share of this size.
pub(crate) fn tinted(text: String, percent: f64, colour: bool) -> String {
    match percent.abs() {
        5.0.. if colour => format!("\x1b[31m{text}\x1b[m"),
        0.5.. if colour => format!("\x1b[32m{text}\x1b[m"),
        _ => text,
    }
}

/// A count as perf's headings have it: cut to thousands for as long as it is over a thousand.
pub(crate) fn abbreviated(mut count: u64) -> String {
    let mut unit = ' ';
    for larger in ['K', 'M', 'G'] {
        if count > 1000 {
            (count, unit) = (count / 1000, larger);
        }
    }
    format!("{count}{unit}")
}
