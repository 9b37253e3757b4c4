//! Symbols ordered by address.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use object::elf;

use crate::file::Bytes;
use crate::text::string_at;
use crate::{LinkAddr, NameStyle, alias, demangle};

/// A function or variable in a [`SymbolTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// The best of its names.
    pub name: &'a [u8],
    /// Its first address.
    pub start: LinkAddr,
    /// Its size in bytes. One that states no size reaches to the next symbol.
    pub size: u64,
    /// Its number, below [`SymbolTable::len`].
    pub index: u32,
    /// The ELF binding (`STB_*`) of that name.
    pub binding: u8,
}

/// Finds the symbol at an address.
///
/// Few of a file's symbols are ever asked for, so a name is not read, demangled or chosen among
/// its aliases until then.
pub struct SymbolTable {
    /// Ordered by address; aliases are neighbours.
    entries: Vec<Entry>,
    strings: Vec<Bytes>,
    style: NameStyle,
    /// Each distinct address. They are apart from their spans so that a search reads few cache lines.
    starts: Vec<u64>,
    spans: Vec<Span>,
    buckets: Buckets,
    is_demoted: fn(&[u8]) -> bool,
}

/// One name for an address.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) start: u64,
    pub(crate) size: u64,
    pub(crate) name: NameRef,
    pub(crate) kind: Kind,
    pub(crate) binding: Binding,
}

/// A place in one of the table's string tables.
#[derive(Clone, Copy)]
pub(crate) struct NameRef {
    pub(crate) table: u8,
    pub(crate) offset: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A function or variable.
    Plain,
    /// A place in assembly code, with no type.
    Label,
    /// A PLT stub, which is named after its target.
    Stub,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Local,
    Weak,
    Global,
}

impl Binding {
    pub(crate) fn of_elf(binding: elf::SymbolBind) -> Self {
        match binding {
            elf::STB_GLOBAL => Self::Global,
            elf::STB_WEAK => Self::Weak,
            _ => Self::Local,
        }
    }

    fn to_elf(self) -> elf::SymbolBind {
        match self {
            Self::Local => elf::STB_LOCAL,
            Self::Weak => elf::STB_WEAK,
            Self::Global => elf::STB_GLOBAL,
        }
    }
}

struct Span {
    size: u64,
    first_entry: u32,
    /// The nearest earlier span that holds this one's start.
    enclosing: Option<u32>,
    name: OnceLock<(Box<[u8]>, Binding)>,
}

impl SymbolTable {
    /// Makes the names for which `is_demoted` holds lose to any alias, as an architecture may ask.
    pub fn demote_aliases(&mut self, is_demoted: fn(&[u8]) -> bool) {
        self.is_demoted = is_demoted;
        self.spans.iter_mut().for_each(|span| drop(span.name.take()));
    }

    /// Copies the names out of their files, which may then be overwritten.
    #[doc(hidden)]
    pub fn detach(&mut self) {
        self.strings.iter_mut().for_each(Bytes::detach);
    }

    /// The innermost symbol that holds `address`.
    #[inline]
    pub fn symbol_at(&self, address: LinkAddr) -> Option<Symbol<'_>> {
        let near = self.buckets.spans_near(address.0)?;
        let after = near.start + self.starts[near].partition_point(|&start| start <= address.0);
        let mut index = after.checked_sub(1)?;
        while address.0 - self.starts[index] >= self.spans[index].size {
            index = self.spans[index].enclosing? as usize;
        }
        Some(self.symbol(index))
    }

    /// Whether the symbol that holds `address` is only a label in assembly code, not a function.
    pub fn is_label_at(&self, address: LinkAddr) -> bool {
        self.symbol_at(address).is_some_and(|symbol| {
            let aliases =
                self.entries[self.spans[symbol.index as usize].first_entry as usize..].iter();
            aliases
                .take_while(|entry| entry.start == symbol.start.0)
                .all(|entry| entry.kind == Kind::Label)
        })
    }

    /// The address of the first symbol whose name in the file is `name`. This searches every name.
    pub fn address_of(&self, name: &[u8]) -> Option<LinkAddr> {
        let is_named = |entry: &&Entry| entry.kind != Kind::Stub && self.raw_name(entry) == name;
        self.entries.iter().find(is_named).map(|entry| LinkAddr(entry.start))
    }

    /// Every symbol, in order of address.
    pub fn iter(&self) -> impl Iterator<Item = Symbol<'_>> {
        (0..self.len()).map(|index| self.symbol(index))
    }

    /// The number of symbols. Aliases count as one.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    #[inline]
    fn symbol(&self, index: usize) -> Symbol<'_> {
        let span = &self.spans[index];
        let (name, binding) = span.name.get_or_init(|| self.choose_name(span));
        let (start, binding) = (LinkAddr(self.starts[index]), binding.to_elf().0);
        Symbol { name, start, size: span.size, index: index as u32, binding }
    }

    fn choose_name(&self, span: &Span) -> (Box<[u8]>, Binding) {
        let entries = &self.entries[span.first_entry as usize..];
        let aliases = entries
            .iter()
            .take_while(|entry| entry.start == entries[0].start)
            .map(|entry| (entry, self.displayed_name(entry)));
        alias::best(aliases, self.is_demoted)
            .map_or((Box::default(), Binding::Local), |(entry, name)| (name.into(), entry.binding))
    }

    fn displayed_name(&self, entry: &Entry) -> Cow<'_, [u8]> {
        let mut name = Cow::Borrowed(self.raw_name(entry));
        if self.style == NameStyle::Demangled
            && let Some(demangled) = demangle(&name)
        {
            name = Cow::Owned(demangled.into_bytes());
        }
        if entry.kind == Kind::Stub {
            name.to_mut().extend_from_slice(b"@plt");
        }
        name
    }

    fn raw_name(&self, entry: &Entry) -> &[u8] {
        string_at(&self.strings[usize::from(entry.name.table)], entry.name.offset)
    }
}

impl fmt::Debug for SymbolTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SymbolTable").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// Cuts the addresses into equal parts, so that a search has only a few spans to look at.
struct Buckets {
    base: u64,
    shift: u32,
    /// For each part and one more, how many spans start before it.
    spans_before: Vec<u32>,
}

impl Buckets {
    fn new(starts: &[u64]) -> Self {
        let base = starts.first().copied().unwrap_or(0);
        let extent = starts.last().map_or(0, |start| start - base);
        let shift = (extent / starts.len().max(1) as u64).max(1).ilog2();
        let mut spans_before = Vec::new();
        for (index, start) in starts.iter().enumerate() {
            spans_before.resize(((start - base) >> shift) as usize + 1, index as u32);
        }
        spans_before.push(starts.len() as u32);
        Self { base, shift, spans_before }
    }

    /// All spans before this range start below `address`, and all after it above.
    #[inline]
    fn spans_near(&self, address: u64) -> Option<Range<usize>> {
        let last = self.spans_before.len().checked_sub(2)?;
        let bucket = (address.checked_sub(self.base)? >> self.shift).min(last as u64) as usize;
        Some(self.spans_before[bucket] as usize..self.spans_before[bucket + 1] as usize)
    }
}

/// Collects the entries of a [`SymbolTable`].
#[derive(Default)]
pub(crate) struct TableBuilder {
    pub(crate) entries: Vec<Entry>,
    /// String table 0.
    copied_names: Vec<u8>,
    /// String tables 1 and up.
    shared_names: Vec<Bytes>,
}

impl TableBuilder {
    /// Keeps a file's string table, and returns its number.
    pub(crate) fn share_names(&mut self, strings: Bytes) -> u8 {
        self.shared_names.push(strings);
        self.shared_names.len() as u8
    }

    pub(crate) fn copy_name(&mut self, name: &[u8]) -> NameRef {
        let offset = self.copied_names.len().try_into().unwrap_or(u32::MAX);
        self.copied_names.extend_from_slice(name);
        self.copied_names.push(0);
        NameRef { table: 0, offset }
    }

    /// The name that ranks highest among `aliases`, which are entries of this builder.
    pub(crate) fn best_of<'a>(&self, aliases: impl Iterator<Item = &'a Entry>) -> Option<NameRef> {
        let name = |name: NameRef| match usize::from(name.table).checked_sub(1) {
            Some(table) => string_at(&self.shared_names[table], name.offset),
            None => string_at(&self.copied_names, name.offset),
        };
        alias::best(aliases.map(|entry| (entry, name(entry.name))), |_| false)
            .map(|(entry, _)| entry.name)
    }

    /// Orders the entries by address, and aliases as they were added.
    pub(crate) fn sort(&mut self) {
        if !self.entries.is_sorted_by_key(|entry| entry.start) {
            self.entries.sort_by_key(|entry| entry.start);
        }
    }

    /// Gives a symbol that states no size that of an alias, or else extends it to the next symbol,
    /// but not past `limit(start)`, which is above `start`.
    ///
    /// Of aliases only the last is extended, which makes it the one shown, as in perf.
    pub(crate) fn extend_unsized(&mut self, limit: impl Fn(u64) -> Option<u64>) {
        const PAGE: u64 = 4096;
        self.sort();
        let mut next_start = None;
        for aliases in self.entries.chunk_by_mut(|a, b| a.start == b.start).rev() {
            let stated = aliases.iter().map(|entry| entry.size).max().filter(|&size| size > 0);
            let Some(last) = aliases.last_mut() else { continue };
            if last.size == 0 {
                let end = next_start.into_iter().chain(limit(last.start)).min();
                // With nothing to go by, perf allows the rest of the page and one more.
                let guess = last.start.wrapping_neg() % PAGE + PAGE;
                last.size = stated.or(end.map(|end| end - last.start)).unwrap_or(guess);
            }
            next_start = Some(last.start);
        }
    }

    pub(crate) fn finish(mut self, style: NameStyle) -> SymbolTable {
        self.sort();
        let mut spans: Vec<Span> = Vec::with_capacity(self.entries.len());
        let mut starts: Vec<u64> = Vec::with_capacity(self.entries.len());
        let mut first_entry = 0;
        for aliases in self.entries.chunk_by(|a, b| a.start == b.start) {
            let start = aliases[0].start;
            let size = aliases.iter().map(|entry| entry.size).max().unwrap_or(0);
            let mut enclosing = (spans.len() as u32).checked_sub(1);
            while let Some(index) = enclosing.map(|index| index as usize)
                && start - starts[index] >= spans[index].size
            {
                enclosing = spans[index].enclosing;
            }
            starts.push(start);
            spans.push(Span { size, first_entry, enclosing, name: OnceLock::new() });
            first_entry += aliases.len() as u32;
        }
        self.shared_names.insert(0, Bytes::new(self.copied_names));
        SymbolTable {
            entries: self.entries,
            strings: self.shared_names,
            style,
            buckets: Buckets::new(&starts),
            starts,
            is_demoted: |_| false,
            spans,
        }
    }
}
