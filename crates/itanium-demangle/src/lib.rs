//! Demangles C++ symbols, following the Itanium C++ ABI (section 5.1), into the text that GNU's
//! tools print.
//!
//! ```
//! use itanium_demangle::demangle;
//!
//! assert_eq!(demangle("_ZNSi4syncEv").as_deref(), Some("std::istream::sync()"));
//! assert_eq!(demangle("main"), None);
//! ```
//!
//! It has no dependencies, and takes symbols that cannot be trusted: a name that nests more than
//! 256 deep, or would pass 256 KiB, is refused. It does not read Microsoft's or Rust's schemes.
//!
//! The `cpp_demangle` crate spells literals and `std::` abbreviations differently, and loses the
//! parameters of some templates, so its names do not compare with those of `nm` or perf.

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

/// The name that `symbol` stands for, with its parameters and any suffix such as `[clone .cold]`.
/// Returns `None` unless all of it is a mangled C++ name.
pub fn demangle(symbol: &str) -> Option<String> {
    let encoding = symbol.strip_prefix("_Z").filter(|_| symbol.len() < MAX_LENGTH)?;
    // Two generations of dependent names look alike; only the whole symbol tells which it uses.
    let (tree, root) = Parser::new(encoding, false)
        .symbol()
        .or_else(|| encoding.contains("sr").then(|| Parser::new(encoding, true).symbol())?)?;
    printer::print(&tree, root)
}
