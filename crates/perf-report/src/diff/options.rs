//! What a caller chooses about a comparison.

use std::str::FromStr;

/// How two profiles are compared and shown.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Counts a sample for every function of its stack.
    pub children: bool,
    /// Compares the periods themselves, as shares of the earlier total, and not each profile's own
    /// shares. It suits two runs of the same work.
    pub absolute: bool,
    /// Takes shares of the samples that the filters kept, and not of all.
    pub relative_shares: bool,
    /// What tells rows apart. With none it is the function, whatever its file.
    pub keys: Vec<DiffKey>,
    /// What the text shows of a change, and sorts by.
    pub computation: Computation,
    /// The profile by whose column the text is sorted, where the earliest is 0. The default is 1.
    pub order: Option<usize>,
    /// Leaves out of the text the functions that changed by less than this.
    pub percent_limit: f64,
    /// Leaves out of the text the rows that the earliest profile lacks.
    pub baseline_only: bool,
    /// Adds a column with each profile's periods.
    pub show_periods: bool,
    /// Adds a column with the arithmetic.
    pub show_formulas: bool,
    /// Parts the columns with this, in place of padding.
    pub field_separator: Option<String>,
    /// Leaves out the comment lines.
    pub quiet: bool,
    /// Colours large changes.
    pub colour: bool,
}

/// What can be matched between two recordings. It parses from perf's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffKey {
    /// The thread's name.
    Comm,
    /// The file's name.
    Dso,
    /// The function's [stable name](perf_session::Function::stable_name).
    Symbol,
}

/// How a change is put as a number. It parses from `delta`, `delta-abs`, `ratio` or `wdiff:A,B`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Computation {
    /// In percentage points, the greatest rise first.
    Delta,
    /// The same, the greatest change first.
    #[default]
    DeltaAbs,
    /// The later period over the earlier.
    Ratio,
    /// The later period times the second number, less the earlier times the first.
    WeightedDifference(i32, i32),
}

impl FromStr for DiffKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "comm" => Ok(Self::Comm),
            "dso" => Ok(Self::Dso),
            "sym" | "symbol" => Ok(Self::Symbol),
            _ => Err("only comm, dso and symbol can be matched between recordings"),
        }
    }
}

impl FromStr for Computation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.replace(' ', "").to_lowercase();
        let weighted = || {
            let (earlier, later) = text.strip_prefix("wdiff:")?.split_once(',')?;
            Some(Self::WeightedDifference(earlier.parse().ok()?, later.parse().ok()?))
        };
        match text.as_str() {
            "delta" => Ok(Self::Delta),
            "delta-abs" => Ok(Self::DeltaAbs),
            "ratio" => Ok(Self::Ratio),
            _ => weighted().ok_or("give delta, delta-abs, ratio, or two weights as in wdiff:1,2"),
        }
    }
}
