//! Which function held which addresses, and from when.

use std::iter::successors;
use std::path::Path;
use std::sync::Arc;

use code_image::{DebugSection, RuntimeAddr};
use foldhash::HashMap;

use super::map::PerfMap;
use crate::{SourceFrame, Symbol};

const STB_GLOBAL: u8 = 1;
/// Added to the offset of a line of the perf map, to tell it from the numbers of the jitdump.
const OF_MAP: u32 = 1 << 31;

/// From `since` on, and until later tenancies cover them, these addresses hold `function`.
struct Tenancy {
    start: u64,
    end: u64,
    since: u64,
    /// None where code has moved away.
    function: Option<u32>,
}

/// What a jitdump may add to a function's name.
#[derive(Default)]
pub(super) struct Details {
    /// In order of offset.
    pub(super) lines: Box<[Line]>,
    pub(super) unwind_table: Box<[u8]>,
    /// Its instructions, if they are kept, and the address that they were made for.
    pub(super) code: (Box<[u8]>, u64),
}

pub(super) struct Line {
    pub(super) offset: u64,
    pub(super) file: Arc<Path>,
    pub(super) number: u32,
}

#[derive(Default)]
pub(super) struct HistoryBuilder {
    names: Vec<Box<[u8]>>,
    details: HashMap<u32, Details>,
    pub(super) is_big_endian: bool,
    pub(super) keeps_code: bool,
    pub(super) map: Option<PerfMap>,
    tenancies: Vec<Tenancy>,
}

/// A segment tree, so that a lookup is quick however the tenancies overlap.
pub(crate) struct History {
    names: Vec<Box<[u8]>>,
    details: HashMap<u32, Details>,
    is_big_endian: bool,
    /// It names the addresses that no tenancy covers.
    map: Option<PerfMap>,
    /// Oldest first.
    tenancies: Vec<Tenancy>,
    /// Every start and end, sorted. The addresses from `bounds[i]` are node `bounds.len() + i`, and
    /// the parent of node `n` is `n / 2`.
    bounds: Vec<u64>,
    /// Node `n` is wholly covered by the tenancies `covers[firsts[n]..firsts[n + 1]]`, oldest first.
    covers: Vec<u32>,
    firsts: Vec<usize>,
}

impl HistoryBuilder {
    pub(super) fn add_function(&mut self, name: &[u8]) -> u32 {
        self.names.push(name.into());
        (self.names.len() - 1) as u32
    }

    pub(super) fn describe(&mut self, function: u32, details: Details) {
        if !details.lines.is_empty()
            || !details.unwind_table.is_empty()
            || !details.code.0.is_empty()
        {
            self.details.insert(function, details);
        }
    }

    /// Of two calls with one time, the later counts.
    pub(super) fn place(&mut self, function: Option<u32>, start: u64, size: u64, since: u64) {
        self.tenancies.push(Tenancy { start, end: start.saturating_add(size), since, function });
    }

    pub(super) fn finish(self) -> History {
        let Self { names, details, is_big_endian, map, mut tenancies, .. } = self;
        tenancies.sort_by_key(|tenancy| tenancy.since);
        let mut bounds: Vec<u64> =
            tenancies.iter().flat_map(|tenancy| [tenancy.start, tenancy.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();

        let leaf = |address| bounds.len() + bounds.partition_point(|&bound| bound < address);
        let mut pairs = Vec::new();
        for (number, tenancy) in (0u32..).zip(&tenancies) {
            let (mut low, mut high) = (leaf(tenancy.start), leaf(tenancy.end));
            while low < high {
                pairs.extend((low % 2 == 1).then_some((low, number)));
                pairs.extend((high % 2 == 1).then_some((high - 1, number)));
                (low, high) = (low.div_ceil(2), high / 2);
            }
        }
        pairs.sort_unstable();
        let first = |node| pairs.partition_point(|pair| pair.0 < node);
        let firsts = (0..=2 * bounds.len()).map(first).collect();
        let covers = pairs.iter().map(|pair| pair.1).collect();
        History { names, details, is_big_endian, map, tenancies, bounds, covers, firsts }
    }
}

impl History {
    pub(super) fn is_empty(&self) -> bool {
        self.names.is_empty() && self.map.as_ref().is_none_or(PerfMap::is_empty)
    }

    /// A number for what held `address` at `time`, unless nothing did.
    pub(crate) fn generation(&self, address: RuntimeAddr, time: u64) -> Option<u32> {
        match self.tenancy(address, time) {
            Some(index) => self.tenancies[index as usize].function.map(|_| index),
            None => Some(OF_MAP | self.map.as_ref()?.line_at(address)?.0.offset),
        }
    }

    /// The number of the last tenancy of `address` that had begun by `time`.
    fn tenancy(&self, address: RuntimeAddr, time: u64) -> Option<u32> {
        let interval = self.bounds.partition_point(|&bound| bound <= address.0).checked_sub(1)?;
        let leaf = self.bounds.len() + interval;
        let latest_in = |node: usize| {
            let covers = &self.covers[self.firsts[node]..self.firsts[node + 1]];
            let begun =
                covers.partition_point(|&index| self.tenancies[index as usize].since <= time);
            covers[..begun].last().copied()
        };
        let path = successors(Some(leaf), |&node| (node > 1).then_some(node / 2));
        path.filter_map(latest_in).max()
    }

    pub(crate) fn symbol_at(&self, address: RuntimeAddr, time: u64) -> Option<Symbol<'_>> {
        let (name, start, end, index) = if let Some(index) = self.tenancy(address, time) {
            let Tenancy { start, end, function, .. } = self.tenancies[index as usize];
            (&*self.names[function? as usize], start, end, function?)
        } else {
            let map = self.map.as_ref()?;
            let (line, position) = map.line_at(address)?;
            (map.name((line, position))?, line.start, line.end, OF_MAP | line.offset)
        };
        Some(Symbol {
            name,
            start: RuntimeAddr(start),
            size: end - start,
            index,
            binding: STB_GLOBAL,
            is_unnamed: false,
        })
    }

    pub(crate) fn source_at(&self, address: RuntimeAddr, time: u64) -> Option<SourceFrame> {
        let (Details { lines, .. }, offset) = self.details_at(address, time)?;
        // Code before the first line is the function's prologue.
        let line =
            lines.get(lines.partition_point(|line| line.offset <= offset).saturating_sub(1))?;
        let name = String::from_utf8_lossy(self.symbol_at(address, time)?.name).into_owned();
        let file = Some(line.file.to_path_buf());
        Some(SourceFrame { name: Some(name), file, line: Some(line.number), start_line: None })
    }

    /// The `.eh_frame` of the function at `address`, and the offset of that in the function.
    pub(crate) fn unwind_table_at(
        &self,
        address: RuntimeAddr,
        time: u64,
    ) -> Option<(DebugSection<'_>, u64)> {
        let (details, offset) = self.details_at(address, time)?;
        let mut table = DebugSection::default();
        (table.bytes, table.is_big_endian) = (&details.unwind_table, self.is_big_endian);
        (!table.bytes.is_empty()).then_some((table, offset))
    }

    /// The instructions from `address` to the end of its function. Those of a function that has moved
    /// were changed on the way, and are not known.
    pub(crate) fn code_at(&self, address: RuntimeAddr, time: u64) -> Option<&[u8]> {
        let (Details { code: (code, start), .. }, offset) = self.details_at(address, time)?;
        code.get(offset.try_into().ok()?..).filter(|_| address.0 - offset == *start)
    }

    fn details_at(&self, address: RuntimeAddr, time: u64) -> Option<(&Details, u64)> {
        if self.details.is_empty() {
            return None;
        }
        let symbol = self.symbol_at(address, time)?;
        Some((self.details.get(&symbol.index)?, address.0 - symbol.start.0))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_address_has_the_last_function_placed_by_then(
            placed in prop::collection::vec((0..60u64, 0..30u64, 0..8u64), 0..40),
        ) {
            let mut builder = HistoryBuilder::default();
            for &(start, size, since) in &placed {
                let function = builder.add_function(b"f");
                builder.place(Some(function), start, size, since);
            }
            let history = builder.finish();
            for (address, time) in (0..95).flat_map(|address| (0..8).map(move |time| (address, time))) {
                let expected = (0u32..).zip(&placed)
                    .filter(|&(_, &(start, size, since))| (start..start + size).contains(&address) && since <= time)
                    .max_by_key(|&(_, &(_, _, since))| since);
                let found = history.symbol_at(RuntimeAddr(address), time);
                prop_assert_eq!(found.map(|symbol| symbol.index), expected.map(|(index, _)| index));
            }
        }
    }
}
