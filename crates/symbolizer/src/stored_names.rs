//! The names of code that was named once and stored without its addresses, as in a data set.

use std::collections::BTreeMap;

use code_image::{LinkAddr, RuntimeAddr};

use crate::{Placement, SourceFrame, Symbol};

/// A named place has two addresses, so that a return address and the call before it mean the same.
const PLACE_SIZE: u64 = 2;

/// The stored places of one library. One with no name keeps its offset, and the others get new ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StoredNames {
    symbols: BTreeMap<String, u32>,
    named: Vec<NamedPlace>,
    unnamed: BTreeMap<u64, Vec<SourceFrame>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct NamedPlace {
    symbol: u32,
    /// Innermost first. The last has the symbol's name.
    sources: Vec<SourceFrame>,
}

impl StoredNames {
    /// The named places start here, above the offsets of any file.
    pub const FIRST_NAMED: u64 = 1 << 40;

    /// Adds a place, and gives its offset. `sources` are innermost first, and all but the last are
    /// inlined. `offset` is used if that has no name.
    pub fn add(&mut self, sources: Vec<SourceFrame>, offset: u64) -> u64 {
        let Some(name) = sources.last().and_then(|function| function.name.clone()) else {
            self.unnamed.entry(offset).or_insert(sources);
            return offset;
        };
        let next_symbol = self.symbols.len() as u32;
        let symbol = *self.symbols.entry(name).or_insert(next_symbol);
        let offset = Self::FIRST_NAMED + PLACE_SIZE * self.named.len() as u64;
        self.named.push(NamedPlace { symbol, sources });
        offset
    }

    pub(crate) fn symbol_at(&self, placement: Placement, at: LinkAddr) -> Option<Symbol<'_>> {
        let place = self.named_place(at)?;
        Some(Symbol {
            name: place.sources.last()?.name.as_deref()?.as_bytes(),
            start: RuntimeAddr(placement.start.0.wrapping_add(at.0 - at.0 % PLACE_SIZE)),
            size: PLACE_SIZE,
            index: place.symbol,
            binding: 0,
            is_unnamed: false,
        })
    }

    pub(crate) fn sources_at(&self, at: LinkAddr) -> Vec<SourceFrame> {
        let named = self.named_place(at).map(|place| &place.sources);
        named.or_else(|| self.unnamed.get(&at.0)).cloned().unwrap_or_default()
    }

    fn named_place(&self, at: LinkAddr) -> Option<&NamedPlace> {
        let position = at.0.checked_sub(Self::FIRST_NAMED)? / PLACE_SIZE;
        self.named.get(usize::try_from(position).ok()?)
    }
}
