//! The `/tmp/perf-PID.map` files in which JIT compilers name their code.

use crate::table::{Binding, Entry, Kind, TableBuilder};
use crate::text::{lines, split_hex};
use crate::{NameStyle, SymbolTable};

/// Reads lines of `START SIZE NAME`, passing over any others. The addresses are those of the
/// running process. Of several lines for one address, the last counts.
pub fn parse_perf_map(text: &[u8]) -> SymbolTable {
    let mut builder = TableBuilder::default();
    for line in lines(text) {
        let Some((start, rest)) = split_hex(line) else { continue };
        let Some((size, name)) = split_hex(rest) else { continue };
        let name = builder.copy_name(name);
        let (kind, binding) = (Kind::Plain, Binding::Global);
        builder.entries.push(Entry { start, size: size.max(1), name, kind, binding });
    }
    builder.entries.reverse();
    builder.sort();
    builder.entries.dedup_by_key(|entry| entry.start);
    builder.finish(NameStyle::Mangled)
}
