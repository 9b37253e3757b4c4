//! Every name for code, as the file states it, for callers that search by name.

use std::collections::HashSet;

use object::read::elf::{FileHeader, Sym};
use object::{Endianness, SymbolIndex, elf};

use crate::elf_symbols::places;
use crate::table::Binding;
use crate::{Error, GoFunction, GoTable, Image, LinkAddr, alias};

/// One entry of a symbol table. Unlike a [`Symbol`](crate::Symbol), it is one of its aliases, and
/// its architecture's conventions have not been applied.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawSymbol {
    /// Its name, without a version.
    pub name: String,
    /// Its version with the `@` or `@@` before it, or nothing.
    pub version: String,
    /// Its address, which may be that of a descriptor or have a mode bit set.
    pub value: u64,
    /// Its size in bytes, or zero if it states none.
    pub size: u64,
    /// What it names.
    pub kind: RawKind,
    /// `st_other`, which kallsyms does not give.
    pub other: Option<u8>,
    pub(crate) binding: Binding,
}

/// What a [`RawSymbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RawKind {
    /// A function.
    Function,
    /// A function that chooses, when the program is loaded, which other is called in its name.
    IndirectFunction,
    /// A place in code that has no type.
    Label,
}

impl RawSymbol {
    #[doc(hidden)]
    pub fn is_global(&self) -> bool {
        self.binding == Binding::Global
    }

    /// Of aliases, a [`SymbolTable`](crate::SymbolTable) shows the one for which this is greatest.
    pub fn rank(&self) -> impl Ord + use<> {
        alias::rank(self.size, self.kind == RawKind::Label, self.binding, self.name.as_bytes())
    }
}

impl Image {
    /// The code symbols of its full and dynamic tables. A stripped Go program has its own table too.
    pub fn raw_symbols(&self) -> Result<Vec<RawSymbol>, Error> {
        let mut symbols = Vec::new();
        for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            if self.is_64_bit() {
                self.add_raw_symbols::<elf::FileHeader64<Endianness>>(kind, &mut symbols)
            } else {
                self.add_raw_symbols::<elf::FileHeader32<Endianness>>(kind, &mut symbols)
            }
            .map_err(Error::damaged)?;
        }
        symbols.extend(
            self.go_table().filter(|_| !self.has_symtab()).into_iter().flat_map(go_symbols),
        );
        Ok(symbols)
    }

    /// The address of each variable with this symbol. Static ones can share a name.
    pub fn variables_named(&self, name: &str) -> Result<Vec<LinkAddr>, Error> {
        if self.is_64_bit() {
            self.find_variables::<elf::FileHeader64<Endianness>>(name)
        } else {
            self.find_variables::<elf::FileHeader32<Endianness>>(name)
        }
        .map_err(Error::damaged)
    }

    /// The addresses of the function or variable that it exports under this name.
    #[doc(hidden)]
    pub fn exported(&self, name: &str) -> Option<std::ops::Range<u64>> {
        let (data, endian) = (&*self.bytes, self.endian);
        let sections =
            elf::FileHeader64::<Endianness>::parse(data).ok()?.sections(endian, data).ok()?;
        let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM).ok()?;
        let mut defined = symbols.iter().filter(|symbol| !symbol.is_undefined(endian));
        let symbol =
            defined.find(|symbol| symbols.symbol_name(endian, symbol) == Ok(name.as_bytes()))?;
        let start = symbol.st_value(endian);
        Some(start..start.checked_add(symbol.st_size(endian))?)
    }

    /// The `e_machine` and `e_flags` of its header.
    pub fn machine(&self) -> (u16, u32) {
        let flags = self.u32_at(&self.bytes, if self.is_64_bit() { 48 } else { 36 });
        (self.machine.0, flags.unwrap_or(0))
    }

    /// The address-sized value that the file holds at `address`.
    pub fn word_at(&self, address: LinkAddr) -> Option<u64> {
        let offset = self.file_offset(address)?.0.try_into().ok()?;
        if self.is_64_bit() {
            self.u64_at(&self.bytes, offset)
        } else {
            self.u32_at(&self.bytes, offset).map(u64::from)
        }
    }

    /// The addresses of the section with this name.
    pub fn section_range(&self, name: &str) -> Option<std::ops::Range<u64>> {
        self.section_named(name.as_bytes())
            .map(|section| section.address..section.address.saturating_add(section.size))
    }

    fn find_variables<Elf: FileHeader<Endian = Endianness>>(
        &self,
        name: &str,
    ) -> object::Result<Vec<LinkAddr>> {
        let (data, endian) = (&*self.bytes, self.endian);
        let sections = Elf::parse(data)?.sections(endian, data)?;
        let mut addresses = Vec::new();
        for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            let symbols = sections.symbols(endian, data, kind)?;
            for symbol in symbols.iter() {
                let is_variable = matches!(symbol.st_type(), elf::STT_OBJECT | elf::STT_NOTYPE)
                    && !symbol.is_undefined(endian);
                let versioned = symbols.symbol_name(endian, symbol).unwrap_or_default();
                let plain = versioned.split(|&byte| byte == b'@').next();
                if is_variable && plain == Some(name.as_bytes()) {
                    addresses.push(LinkAddr(symbol.st_value(endian).into()));
                }
            }
        }
        addresses.sort_unstable();
        addresses.dedup();
        Ok(addresses)
    }

    fn add_raw_symbols<Elf: FileHeader<Endian = Endianness>>(
        &self,
        kind: elf::SectionType,
        out: &mut Vec<RawSymbol>,
    ) -> object::Result<()> {
        let (data, endian, places) = (&*self.bytes, self.endian, places(self));
        let sections = Elf::parse(data)?.sections(endian, data)?;
        let symbols = sections.symbols(endian, data, kind)?;
        let versions =
            if kind == elf::SHT_DYNSYM { sections.versions(endian, data)? } else { None };
        let version_of = |index| {
            let versions = versions.as_ref()?;
            let index = versions.version_index(endian, index);
            let name = versions.version(index.index()).ok()??.name();
            Some(format!(
                "{}{}",
                if index.is_hidden() { "@" } else { "@@" },
                String::from_utf8_lossy(name)
            ))
        };
        out.extend(symbols.iter().enumerate().filter_map(|(index, symbol)| {
            let section = symbols.symbol_section(endian, symbol, SymbolIndex(index)).ok()??.0;
            let kind = match symbol.st_type() {
                elf::STT_FUNC => RawKind::Function,
                elf::STT_GNU_IFUNC => RawKind::IndirectFunction,
                elf::STT_NOTYPE if self.sections.get(section)?.is_code() => RawKind::Label,
                _ => return None,
            };
            let name = String::from_utf8_lossy(
                symbols.symbol_name(endian, symbol).ok().filter(|name| !name.is_empty())?,
            );
            // The full table has the version in the name, and the dynamic one apart from it.
            let (name, version) = name.split_at(name.find('@').unwrap_or(name.len()));
            Some(RawSymbol {
                name: name.to_owned(),
                version: version_of(SymbolIndex(index)).unwrap_or_else(|| version.to_owned()),
                value: places
                    .get(section)?
                    .as_ref()?
                    .bias
                    .wrapping_add(symbol.st_value(endian).into()),
                size: symbol.st_size(endian).into(),
                kind,
                other: Some(symbol.st_other().0),
                binding: Binding::of_elf(symbol.st_bind()),
            })
        }));
        Ok(())
    }
}

/// The table gives a function's name to its adapter for the other calling convention too. That is
/// left out, or a call through it would count twice.
fn go_symbols(table: &GoTable) -> impl Iterator<Item = RawSymbol> {
    let written = table.functions().filter(|function| !function.is_generated());
    let written: HashSet<_> = written.map(|function| function.name()).collect();
    let is_adapter = move |function: &GoFunction<'_>| {
        function.is_generated() && written.contains(function.name())
    };
    table.functions().filter(move |function| !is_adapter(function)).map(|function| RawSymbol {
        name: String::from_utf8_lossy(function.name()).into_owned(),
        version: String::new(),
        value: function.start.0,
        size: function.size(),
        kind: RawKind::Function,
        other: Some(0),
        binding: Binding::Global,
    })
}
