//! What DWARF says of a program's functions, lines and variables.

mod die;
mod dwarf;
mod error;
mod expression;
mod fetch;
mod functions;
mod lines;
mod listing;
mod location;
mod scope;
mod text;
mod types;
mod value;

pub(crate) use dwarf::Dwarf;
pub use error::SourceError;
pub(crate) use fetch::{Fetcher, Request};
pub(crate) use functions::FunctionName;
pub(crate) use lines::Lines;
pub(crate) use listing::LineRange;
pub(crate) use scope::Site;
pub(crate) use text::{sites_matching, sites_of_line};
