//! Write a filter in safe Rust: implement [`Filter`], and name the type in
//! [`export_filter!`](crate::export_filter).

#[allow(unsafe_code)]
mod sys;

use std::ffi::{CStr, OsString};

#[doc(hidden)]
pub use sys::Exports;
pub use sys::{Attr, Location, Sample, Stdout};

use crate::Verdict;

/// An error ends the run. Its text goes to standard error, because the host only takes a number:
/// that of an [`io::Error`](std::io::Error) which has one, or else `EINVAL`.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A sample filter. It sees samples in order, on one thread.
///
/// A panic ends the run with `ECANCELED`. Print to [`Stdout`]: the text of `println!` would not
/// land in order among the host's lines.
pub trait Filter: Sized {
    /// One line for `--list-dlfilters`.
    const DESCRIPTION: Option<&'static CStr> = None;
    /// A longer text for `-v --list-dlfilters`.
    const LONG_DESCRIPTION: Option<&'static CStr> = None;

    /// Makes the filter from the values of `--dlarg`.
    fn start(arguments: &[OsString]) -> Result<Self>;

    /// Judges a sample before the built-in filters, such as `--time`, do.
    fn filter_early(&mut self, _sample: &Sample<'_>) -> Result<Verdict> {
        Ok(Verdict::Keep)
    }

    /// Judges a sample that the built-in filters kept.
    fn filter(&mut self, _sample: &Sample<'_>) -> Result<Verdict> {
        Ok(Verdict::Keep)
    }

    /// Runs after the last sample, even one that failed.
    fn stop(self) -> Result<()> {
        Ok(())
    }
}
