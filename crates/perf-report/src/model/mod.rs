//! What the text report and the browser both show: a profile's rows, and their call trees.
//!
//! Nothing here borrows the [`Profile`](perf_session::Profile), so what needs it is handed the one
//! that the table was made from.

mod call_tree;
mod cell;
mod row_index;
mod sort_key;
mod table;

pub(crate) use call_tree::{CallTree, Node, Walk};
pub(crate) use cell::{Cell, frame_text};
pub use sort_key::{SortKey, UnknownSortKey};
pub(crate) use table::{Grouping, Row, Table};

/// `part` of `whole`, in percent.
pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
