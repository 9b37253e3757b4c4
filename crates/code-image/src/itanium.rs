//! Demangles C++ names, following the Itanium C++ ABI (section 5.1), into the text that GNU's
//! tools print.
//!
//! The `cpp_demangle` crate spells literals and `std::` abbreviations differently, and loses the
//! parameters of some templates, so profiles would not compare with perf's.

mod expressions;
mod names;
mod operators;
mod parser;
mod printer;
mod tree;
mod types;

use parser::Parser;

/// How deeply the parts of a name may nest.
const MAX_DEPTH: u32 = 256;

/// Back references let a short symbol stand for an enormous text.
const MAX_LENGTH: usize = 1 << 18;

pub(crate) fn demangle(symbol: &str) -> Option<String> {
    let encoding = symbol.strip_prefix("_Z").filter(|_| symbol.len() < MAX_LENGTH)?;
    // Two generations of dependent names look alike; only the whole symbol tells which it uses.
    let (tree, root) = Parser::new(encoding, false)
        .symbol()
        .or_else(|| encoding.contains("sr").then(|| Parser::new(encoding, true).symbol())?)?;
    printer::print(&tree, root)
}
