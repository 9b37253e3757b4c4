//! perf's C interface for sample filters, as perf-dlfilter(1) specifies it.

#[cfg(feature = "host")]
pub mod host;
pub mod raw;

/// What a filter decides about a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The sample goes on.
    Keep,
    /// The sample is left out.
    Drop,
}
