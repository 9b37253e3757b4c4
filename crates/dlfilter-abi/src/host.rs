//! Loads filters and runs them. A filter is trusted native code: it can do whatever the process can.

#[cfg(feature = "host")]
mod answers;
mod error;
#[cfg(feature = "host")]
mod filter;
#[cfg(feature = "host")]
mod resolver;
#[cfg(feature = "host")]
mod search;
#[cfg(feature = "host")]
#[allow(unsafe_code)]
mod sys;

pub use error::Error;
#[cfg(feature = "host")]
pub use filter::{Filter, Stage};
#[cfg(feature = "host")]
pub use resolver::{Location, Query, Resolver, Sample};
#[cfg(feature = "host")]
pub use search::{Description, list};
#[cfg(feature = "host")]
pub use sys::{Batch, Capture};
