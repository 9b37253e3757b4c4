//! perf's C interface for sample filters, as perf-dlfilter(1) specifies it.
//!
//! - [`plugin`] is the safe way to write a filter, which runs in perf-cli and in perf.
//! - `host` loads and runs filters written in any language. The caller supplies the samples and the
//!   answers about them; this crate reads no recordings. It needs glibc and the default feature
//!   `host`, which a filter can turn off.
//! - [`raw`] has the C structures. `include/perf/perf_dlfilter.h` declares them for C and C++.
//!
//! A filter is a library with `crate-type = ["cdylib"]`:
//!
//! ```
//! use std::ffi::OsString;
//!
//! use dlfilter_abi::Verdict;
//! use dlfilter_abi::plugin::{Filter, Result, Sample};
//!
//! /// Keeps the samples whose period is at least the `--dlarg`.
//! struct Heavy(u64);
//!
//! impl Filter for Heavy {
//!     fn start(arguments: &[OsString]) -> Result<Self> {
//!         let [period] = arguments else { return Err("give a period with --dlarg".into()) };
//!         Ok(Self(period.to_string_lossy().parse()?))
//!     }
//!
//!     fn filter(&mut self, sample: &Sample<'_>) -> Result<Verdict> {
//!         Ok(Verdict::keep_if(sample.period() >= self.0))
//!     }
//! }
//!
//! dlfilter_abi::export_filter!(Heavy);
//!
//! assert_eq!(Heavy::start(&["1000".into()]).unwrap().0, 1000);
//! assert!(Heavy::start(&[]).is_err());
//! ```

#[cfg(feature = "host-error")]
pub mod host;
pub mod plugin;
pub mod raw;

/// What a filter decides about a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The sample goes on.
    Keep,
    /// The sample is left out.
    Drop,
}

impl Verdict {
    /// `Keep` if the sample is wanted, and otherwise `Drop`.
    pub fn keep_if(wanted: bool) -> Self {
        if wanted { Self::Keep } else { Self::Drop }
    }
}
