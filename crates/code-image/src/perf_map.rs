//! The `/tmp/perf-PID.map` files in which JIT compilers name their code.

use crate::RuntimeAddr;
use crate::text::{lines, split_hex};

/// A line of a perf map.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PerfMapEntry<'a> {
    /// The code's first address.
    pub start: RuntimeAddr,
    /// Its size in bytes.
    pub size: u64,
    /// Its name, which may hold spaces.
    pub name: &'a [u8],
}

/// Reads lines of `START SIZE NAME` in order, passing over any others.
pub fn perf_map_entries(text: &[u8]) -> impl Iterator<Item = PerfMapEntry<'_>> {
    lines(text).filter_map(|line| {
        let (start, rest) = split_hex(line)?;
        let (size, name) = split_hex(rest)?;
        Some(PerfMapEntry { start: RuntimeAddr(start), size, name })
    })
}
