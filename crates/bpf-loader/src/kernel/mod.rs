//! What the running kernel says about itself: its types, options and symbols.

mod options;
mod symbols;
mod types;

pub(crate) use options::define_options;
pub(crate) use symbols::{KernelSymbols, SymbolLinker};
pub(crate) use types::KernelTypes;
