//! A function's source lines and instructions, with the samples that fell on each.

mod choice;
mod compact;
mod disassembly;
mod hot_code;
mod listing;
mod model;
mod notes;
mod objdump;
mod percent_type;
mod sources;
mod text;
mod x86;

use std::path::PathBuf;

pub(crate) use choice::{EventSet, Subject, choose};
pub use disassembly::{NoCode, Syntax};
pub use hot_code::hot_listings;
pub(crate) use listing::Listing;
pub(crate) use model::{Annotation, Annotator, Row};
pub use percent_type::PercentType;
pub use text::{AnnotateError, write_annotations};

/// How a function is annotated.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AnnotateOptions {
    /// The syntax for x86. Other architectures have one.
    pub syntax: Syntax,
    /// GNU's or LLVM's objdump, to use even for x86. By default one is looked for where needed.
    pub objdump: Option<PathBuf>,
    /// Where the sources are now, and how many leading names of each recorded path that replaces.
    pub prefix: Option<(PathBuf, usize)>,
    /// Shows instructions alone.
    pub no_source: bool,
    /// Shows the bytes of each instruction.
    pub show_bytes: bool,
    /// Shows whole paths of source files.
    pub full_paths: bool,
    /// Shows numbers of samples in place of shares.
    pub show_samples: bool,
    /// Shows the sums of their periods.
    pub show_periods: bool,
    /// Shows the events of a group side by side.
    pub group: bool,
    /// Gives no column to a member of a group that has no samples at all.
    pub skip_empty: bool,
    /// What an instruction's share is a share of.
    pub percent_type: PercentType,
    /// Shows labels and arrows for jumps in place of addresses, as `--stdio2` does.
    pub compact: bool,
    /// Where no function is named, leaves out those whose share is below this.
    pub percent_limit: f64,
    /// Colours large shares.
    pub colour: bool,
}
