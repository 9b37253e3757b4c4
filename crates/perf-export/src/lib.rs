//! Writes a profile in the forms that browsers and other tools read.

mod flamegraph;

pub use flamegraph::{FlameGraph, FlameOptions, FrameKind};
