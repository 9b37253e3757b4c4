//! Picks the functions and variables out of an ELF file's symbol tables.

use object::read::elf::{FileHeader, Sym};
use object::{Endianness, SymbolIndex, elf};

use crate::image::Section;
use crate::table::{Binding, Entry, Kind, NameRef, TableBuilder};
use crate::{Error, GoTable, Image, plt};

/// Gathers `symtab_file`'s full table or else Go's own, and `image`'s dynamic table and PLT stubs.
pub(crate) fn collect(image: &Image, symtab_file: &Image) -> Result<TableBuilder, Error> {
    let mut builder = TableBuilder::default();
    add_table(&mut builder, image, symtab_file, elf::SHT_SYMTAB)?;
    if !symtab_file.has_symtab() {
        add_go_functions(&mut builder, image);
    }
    let dynamic_names = add_table(&mut builder, image, image, elf::SHT_DYNSYM)?;
    builder.sort();
    plt::add_stubs(&mut builder, image, dynamic_names);
    Ok(builder)
}

fn add_go_functions(builder: &mut TableBuilder, image: &Image) {
    for function in image.go_table().into_iter().flat_map(GoTable::functions) {
        let (start, size) = (function.start.0, function.size());
        let name = builder.copy_name(function.name());
        builder.entries.push(Entry {
            start,
            size,
            name,
            kind: Kind::Plain,
            binding: Binding::Global,
        });
    }
}

/// Returns the number that `builder` gave to the table's strings, if `file` has such a table.
fn add_table(
    builder: &mut TableBuilder,
    image: &Image,
    file: &Image,
    kind: elf::SectionType,
) -> Result<Option<u8>, Error> {
    let Some(section) = file.sections.iter().find(|section| section.kind == kind) else {
        return Ok(None);
    };
    let strings = (file.sections.get(section.link as usize))
        .and_then(|strings| file.contents(strings))
        .ok_or_else(|| Error::Damaged("the symbols' names are outside the file".to_owned()))?;
    let table = builder.share_names(strings.clone());
    let source = Source { image, file, kind, strings: &strings, table, places: places(file) };
    if file.is_64_bit() {
        source.read::<elf::FileHeader64<Endianness>>(&mut builder.entries)
    } else {
        source.read::<elf::FileHeader32<Endianness>>(&mut builder.entries)
    }
    .map_err(Error::damaged)?;

    let mut ends: Vec<_> = source.places.iter().flatten().map(|place| place.end).collect();
    ends.sort_unstable();
    builder.extend_unsized(|start| ends.get(ends.partition_point(|&end| end <= start)).copied());
    Ok(Some(table))
}

/// Where a section is in memory, and what its symbols mean.
pub(crate) struct Place {
    /// What to add to a symbol's value to get its address.
    pub(crate) bias: u64,
    end: u64,
    labels_count: bool,
    holds_descriptors: bool,
}

/// For each section of `file`, the addresses that it takes up, if its symbols have any.
pub(crate) fn section_ranges(file: &Image) -> Vec<Option<std::ops::Range<u64>>> {
    let range = |(place, section): (Option<Place>, &Section)| {
        place.map(|place| place.end.saturating_sub(section.size)..place.end)
    };
    places(file).into_iter().zip(&file.sections).map(range).collect()
}

/// For each section of `file`, its place; `None` if its symbols have no address.
pub(crate) fn places(file: &Image) -> Vec<Option<Place>> {
    let mut code_size = 0u64;
    let place = |section: &Section| {
        let name = file.section_name(section);
        let (bias, start) = if file.is_relocatable() {
            // The kernel packs a module's code sections in order, and frees the `.init` ones.
            if !section.is_code() || name.starts_with(b".init") {
                return None;
            }
            let start = code_size.checked_next_multiple_of(section.align.max(1))?;
            code_size = start.checked_add(section.size)?;
            (start, start)
        } else if section.is_loaded() && !section.is_thread_local() {
            (0, section.address)
        } else {
            return None;
        };
        Some(Place {
            bias,
            end: start.saturating_add(section.size),
            labels_count: name.windows(4).any(|word| word == b"text" || word == b"data"),
            holds_descriptors: file.machine == elf::EM_PPC64 && name == b".opd",
        })
    };
    file.sections.iter().map(place).collect()
}

/// One symbol table of `file`, which is `image` or its debug file.
struct Source<'a> {
    image: &'a Image,
    file: &'a Image,
    kind: elf::SectionType,
    strings: &'a [u8],
    table: u8,
    places: Vec<Option<Place>>,
}

impl Source<'_> {
    fn read<Elf: FileHeader<Endian = Endianness>>(
        &self,
        entries: &mut Vec<Entry>,
    ) -> object::Result<()> {
        let (data, endian) = (&*self.file.bytes, self.file.endian);
        let symbols = Elf::parse(data)?.sections(endian, data)?.symbols(endian, data, self.kind)?;
        let descriptors = self.image.section_named(b".opd");
        entries.reserve(symbols.len());
        entries.extend(symbols.iter().enumerate().filter_map(|(index, symbol)| {
            let section = symbols.symbol_section(endian, symbol, SymbolIndex(index)).ok()??;
            let place = self.places.get(section.0)?.as_ref()?;
            let mut entry = self.entry(symbol, place)?;
            if place.holds_descriptors {
                entry.start = self.code_address(descriptors?, entry.start)?;
                // Old compilers give the descriptor's size, and the code a dotted symbol.
                entry.size = if entry.size == DESCRIPTOR_SIZE { 0 } else { entry.size };
            }
            Some(entry)
        }));
        Ok(())
    }

    fn entry(&self, symbol: &impl Sym<Endian = Endianness>, place: &Place) -> Option<Entry> {
        let endian = self.file.endian;
        let offset = symbol.st_name(endian);
        if offset == 0 || offset as usize >= self.strings.len() {
            return None;
        }
        let mut start = place.bias.wrapping_add(symbol.st_value(endian).into());
        let kind = match symbol.st_type() {
            elf::STT_FUNC | elf::STT_OBJECT | elf::STT_GNU_IFUNC => Kind::Plain,
            elf::STT_NOTYPE
                if place.labels_count
                    && start < place.end
                    && !matches!(symbol.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL)
                    && !is_assembler_marker(&self.strings[offset as usize..]) =>
            {
                Kind::Label
            }
            _ => return None,
        };
        if self.file.machine == elf::EM_ARM
            && matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
        {
            // The lowest bit marks Thumb code.
            start &= !1;
        }
        let binding = Binding::of_elf(symbol.st_bind());
        let name = NameRef { table: self.table, offset };
        Some(Entry { start, size: symbol.st_size(endian).into(), name, kind, binding })
    }

    /// On ppc64 ELFv1 a function's symbol is a descriptor, whose first word points to the code.
    fn code_address(&self, descriptors: &Section, descriptor: u64) -> Option<u64> {
        let offset = descriptor.checked_sub(descriptors.address)?;
        let word = self.image.contents(descriptors)?.part(offset, 8)?;
        self.image.u64_at(&word, 0)
    }
}

const DESCRIPTOR_SIZE: u64 = 24;

/// Mapping symbols (`$x`, `$d`), which tell code from data on Arm and RISC-V, and local labels.
fn is_assembler_marker(name: &[u8]) -> bool {
    matches!(name, [b'$', b'a' | b'd' | b't' | b'x', ..] | [b'.', b'L', ..])
}
