//! What changed between profiles.

mod comparison;
mod options;
mod sums;
mod table;

pub use self::comparison::{Change, Diff, DiffError, Verdict};
pub use self::options::{Computation, DiffKey, DiffOptions};
