//! Why a hardware trace cannot be recorded.

use crate::{Error, InvalidOption};

/// Why a hardware trace cannot be recorded as it was asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[doc(hidden)]
pub enum TraceObstacle {
    #[error("{0} is for a hardware trace, such as -e intel_pt// or -e arm_spe//")]
    NoTrace(&'static str),
    #[error("give e for a snapshot at the end, a size such as 64K or 0x10000, or both as in e64K")]
    MalformedSnapshots,
    #[error("the traces of {0} cannot be recorded; those of intel_pt and arm_spe can")]
    UnknownKind(String),
    #[error("a CPU or thread has room for one hardware trace, so give only one of '{0}' and '{1}'")]
    TwoTraces(String, String),
    #[error("a hardware trace cannot be recorded {how}: {reason}")]
    Conflict { how: &'static str, reason: &'static str },
    #[error("a hardware trace needs a buffer of at least two pages, and at most 2G")]
    BufferSize,
    #[error("a snapshot cannot be larger than the trace's buffer; leave out the size of -m,SIZE")]
    SnapshotTooLarge,
    #[error("cannot use the address filter '{filter}': {problem}")]
    AddressFilter { filter: String, problem: String },
}

impl From<TraceObstacle> for Error {
    fn from(obstacle: TraceObstacle) -> Self {
        InvalidOption::Trace(obstacle).into()
    }
}
