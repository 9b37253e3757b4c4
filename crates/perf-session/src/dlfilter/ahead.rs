//! The symbols of a batch's samples, which a worker looks up so that the filters' thread need not.

use std::ops::Range;

use symbolizer::Symbol;

#[derive(Default)]
pub(crate) struct SymbolsAhead {
    /// For each item so far, its symbol if it has one, with the name as a range of `names`.
    symbols: Vec<Option<KnownSymbol<Range<usize>>>>,
    names: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(crate) struct KnownSymbol<Name> {
    pub(super) name: Name,
    pub(super) start: u64,
    pub(super) size: u64,
    pub(super) binding: u8,
}

/// A sample's symbol or the lack of one, if that was looked up ahead.
pub(crate) type Ahead<'a> = Option<Option<KnownSymbol<&'a [u8]>>>;

impl<'a> From<Symbol<'a>> for KnownSymbol<&'a [u8]> {
    fn from(symbol: Symbol<'a>) -> Self {
        Self {
            name: symbol.name,
            start: symbol.start.0,
            size: symbol.size,
            binding: symbol.binding,
        }
    }
}

impl<Name> KnownSymbol<Name> {
    fn renamed<Other>(&self, name: Other) -> KnownSymbol<Other> {
        KnownSymbol { name, start: self.start, size: self.size, binding: self.binding }
    }
}

impl SymbolsAhead {
    pub(crate) fn push(&mut self, symbol: Option<Symbol<'_>>) {
        self.symbols.push(symbol.map(|symbol| {
            let start = self.names.len();
            self.names.extend_from_slice(symbol.name);
            KnownSymbol::from(symbol).renamed(start..self.names.len())
        }));
    }

    pub(crate) fn get(&self, item: usize) -> Ahead<'_> {
        Some(
            self.symbols
                .get(item)?
                .as_ref()
                .map(|symbol| symbol.renamed(&self.names[symbol.name.clone()])),
        )
    }

    pub(crate) fn clear(&mut self) {
        self.symbols.clear();
        self.names.clear();
    }
}
