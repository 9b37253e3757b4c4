//! `diff --compute cycles`: how the cost of each block of code changed.
//!
//! A block runs from one branch's target to the next branch, whose entry has the cycles that it took.

mod collect;
mod cycles;
mod table;

use std::collections::BTreeMap;

use self::cycles::Cycles;
pub use self::table::BlockTableOptions;

/// The blocks in a recording's branch stacks.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct BlockProfile {
    event_name: String,
    /// The periods of all samples.
    total: u64,
    /// The periods of those in each function, by its name.
    periods: BTreeMap<String, u64>,
    blocks: BTreeMap<BlockKey, Block>,
}

/// What is matched between recordings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct BlockKey {
    function: String,
    /// The offsets in it of the first instruction and of the branch.
    start: u64,
    end: u64,
}

#[derive(Debug)]
struct Block {
    dso: String,
    is_kernel: bool,
    /// Its first and last source lines, if they are known.
    lines: Option<[String; 2]>,
    cycles: Cycles,
}

impl BlockProfile {
    /// Whether the CPU timed no block.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}
