//! Loads filters and runs them. A filter is trusted native code: it can do whatever the process can.

mod answers;
mod error;
mod filter;
mod resolver;
mod search;
#[allow(unsafe_code)]
mod sys;

pub use error::Error;
pub use filter::{Filter, Stage};
pub use resolver::{Location, Query, Resolver, Sample};
pub use search::{Description, list};
pub use sys::{Batch, Capture};
