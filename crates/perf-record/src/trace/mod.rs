//! Hardware traces: Intel PT and Arm SPE, which fill an AUX area instead of writing samples.
//!
//! The bytes are stored as they come. To decode them a reader needs the [`preamble`], every mapped
//! program, and for a CPU's trace the context switches that say whose code it is.

mod address_filter;
mod buffers;
mod gaps;
mod obstacle;
pub(crate) mod planning;
mod preamble;
mod snapshot;

pub(crate) use self::buffers::TraceBuffers;
pub use self::obstacle::TraceObstacle;
pub use self::snapshot::Snapshots;
