//! What changed between profiles.

mod blocks;
mod comparison;
mod options;
mod sums;
mod table;

pub use self::blocks::{BlockProfile, BlockTableOptions};
pub use self::comparison::{Change, Diff, DiffError, Verdict};
pub use self::options::{Computation, DiffKey, DiffOptions};
