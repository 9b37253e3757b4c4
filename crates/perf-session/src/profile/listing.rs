//! A function's code, as one view hands it to another.

use super::PlaceId;

/// The sampled instructions or lines of one function, with some around them.
#[derive(Clone, Debug)]
pub struct CodeListing {
    /// Any place in the function.
    pub place: PlaceId,
    /// In order of address, or else of line.
    pub rows: Vec<CodeRow>,
    /// Each sampled place, with the position of its row.
    pub sampled: Vec<(PlaceId, usize)>,
    /// What is missing, and why.
    pub notes: Vec<String>,
}

/// An instruction, or a line of a function that has none.
#[derive(Clone, Debug, Default)]
pub struct CodeRow {
    /// Its address and its text.
    pub instruction: Option<(u64, String)>,
    /// Whether instructions before it are left out.
    pub follows_gap: bool,
    /// The name of its file, and its line there.
    pub line: Option<(String, u32)>,
    /// That line's text.
    pub source: Option<String>,
    /// The inlined function that it is in, and where.
    pub inlined: Option<String>,
}
