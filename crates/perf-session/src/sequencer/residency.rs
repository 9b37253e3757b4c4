//! Keeps a long wait for ordering from holding the whole file in memory.
//!
//! A file without rounds, a `--threads` folder or a huge round is scanned to its end before any of
//! it is merged. Past a budget, scanned pages are given back, and return when the merge reads them.

use perfdata_format::Block;

/// Two ordinary rounds are smaller, so most recordings never read a page twice.
const BUDGET: usize = 16 << 20;
/// Pages are given back this many bytes at a time, since a block takes its neighbours with it.
const STEP: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Residency {
    /// The bytes of all the blocks that wait.
    held: usize,
    /// The blocks past the budget whose pages are still to be given back, and their bytes.
    surplus: Vec<Block>,
    surplus_bytes: usize,
}

impl Residency {
    /// Notes a block that is about to be scanned, which all before it have been.
    pub(super) fn hold(&mut self, block: &Block) {
        if self.surplus_bytes >= STEP {
            self.surplus.drain(..).for_each(|scanned| scanned.release_pages());
            self.surplus_bytes = 0;
        }
        self.held += block.bytes().len();
        if self.held > BUDGET {
            self.surplus.push(block.clone());
            self.surplus_bytes += block.bytes().len();
        }
    }

    pub(super) fn let_go(&mut self, block: &Block) {
        self.held -= block.bytes().len();
        if self.held <= BUDGET {
            self.surplus.clear();
            self.surplus_bytes = 0;
        }
    }
}
