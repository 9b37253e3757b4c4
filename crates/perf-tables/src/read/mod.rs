//! Reads data sets and the results of queries back, as sessions that every view takes.
//!
//! The stacks are read first, and their frames are given addresses. The samples then stream past as
//! records with those addresses, one recording after another.

mod events;
mod fields;
mod filter;
mod inputs;
mod part;
mod place_filter;
mod query;
mod records;
mod replay;
mod sample_file;
mod stacks;
mod table;
mod time_text;

pub use self::filter::Filter;
pub use self::inputs::Inputs;
pub(crate) use self::part::Part;
pub(crate) use self::table::{TableFile, Texts, damaged, files_under};
pub use self::time_text::TimeSpec;
