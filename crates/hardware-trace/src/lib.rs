//! Decodes the hardware traces of a perf recording into ordinary samples, on many threads.
//!
//! Most programs want `perf-session`, which does this when its options have [`TraceOptions`]. Those
//! are perf's `--itrace`:
//!
//! ```
//! use hardware_trace::{Period, TraceOptions};
//!
//! let options: TraceOptions = "i1000ig8e".parse()?;
//! assert!(options.instructions && options.errors && !options.calls);
//! assert_eq!(options.period, Period::Instructions(1000));
//! assert_eq!(options.call_chain, Some(8));
//! # Ok::<(), hardware_trace::InvalidTraceOptions>(())
//! ```
//!
//! The caller reads the recording once for a `Survey`, and supplies the `Memory` of its processes.
//! A `TraceSource` then gives blocks of records in time order. CoreSight and Intel BTS are left out.

mod details;
mod dump;
mod error_record;
mod memory;
mod merge;
mod options;
mod pool;
mod protocol;
mod pt;
mod records;
mod schedule;
mod source;
mod spe;
mod stream;
mod survey;
mod time;

pub use details::{BranchFlags, TraceDetails};
#[doc(hidden)]
pub use details::{SYNTHESIZED, SynthesizedEvent};
#[doc(hidden)]
pub use dump::TraceDump;
#[doc(hidden)]
pub use error_record::{ErrorCode, TraceError};
#[doc(hidden)]
pub use memory::{Memory, Region};
pub use options::{ExactCount, InvalidTraceOptions, Period, TraceOptions};
#[doc(hidden)]
pub use source::{TraceSource, Undecodable};
#[doc(hidden)]
pub use survey::{Survey, TraceKind};
