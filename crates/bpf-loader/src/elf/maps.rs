//! The maps that aya-obj misreads: legacy definitions, and `static` maps of either style.

use object::read::elf::SectionHeader;
use object::{NativeEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, SymbolKind};

use super::{Copy, Damage, File, Section, Symbol, symbols_in, word};
use crate::{MapInfo, MapKind};

/// Type, key size, value size and entries, which every definition starts with.
const SHORTEST_DEFINITION: usize = 16;
const RELOCATION_SIZE: usize = 16;

/// A map that a structure in a `maps` section defines.
#[derive(Clone)]
pub(crate) struct LegacyMap {
    pub(crate) info: MapInfo,
    pub(crate) flags: u32,
    pub(crate) section: usize,
    pub(crate) symbol: usize,
}

/// Loaders disagree about the words after the fifth, and none of those changes what a program sees.
pub(super) fn legacy(
    section: &Section<'_, '_>,
    symbols: &[Symbol<'_>],
) -> Result<Vec<LegacyMap>, Damage> {
    let data = section.data()?;
    let read = |symbol: &Symbol<'_>| {
        let mut bytes = symbol.bytes.clone();
        if bytes.is_empty() {
            // Old compilers give no sizes.
            bytes.end += data.len() / symbols.len();
        }
        let definition = data.get(bytes).filter(|it| it.len() >= SHORTEST_DEFINITION);
        let definition = definition
            .ok_or_else(|| format!("the definition of the map {:?} is too short", symbol.name))?;
        let field = |index: usize| word(definition, index * 4).unwrap_or(0);
        let info = MapInfo {
            name: symbol.name.to_owned(),
            kind: MapKind(field(0)),
            key_size: field(1),
            value_size: field(2),
            max_entries: field(3),
        };
        Ok(LegacyMap { info, flags: field(4), section: section.index().0, symbol: symbol.index })
    };
    symbols.iter().map(read).collect()
}

/// Code refers to a `static` map by its section and an offset. This has it name the map's symbol.
pub(super) fn name_static_maps(
    file: &File<'_>,
    code: &Section<'_, '_>,
    copy: &mut Copy,
) -> Result<(), Damage> {
    for header in file.elf_section_table().iter() {
        if header.sh_info(NativeEndian) as usize != code.index().0 {
            continue;
        }
        let Some((relocations, _)) = header.rel(NativeEndian, file.data())? else { continue };
        for (number, relocation) in relocations.iter().enumerate() {
            let offset = relocation.r_offset.get(NativeEndian) as usize;
            // Both a wide load and a call have eight more bytes after them.
            let instruction = code.data()?.get(offset..).and_then(|rest| rest.get(..16));
            let addend = word(instruction.ok_or("a relocation lies outside its section")?, 4)?;
            let symbol =
                file.symbol_by_index(SymbolIndex(relocation.r_sym(NativeEndian) as usize))?;
            let Some(section) = symbol.section_index() else { continue };
            let section = file.section_by_index(section)?;
            if !section.name()?.trim_start_matches('.').starts_with("maps") {
                continue;
            }
            let start = if symbol.kind() == SymbolKind::Section { 0 } else { symbol.address() };
            let start = (start as usize).wrapping_add(addend as usize);
            let map = symbols_in(file, &section)?.into_iter().find(|it| it.bytes.start == start);
            let map = map.ok_or("a program refers to a map that has no symbol")?;
            let place = header.sh_offset(NativeEndian) as usize + number * RELOCATION_SIZE;
            // `r_info` follows `r_offset`, with the symbol in its high half.
            let high_half = if cfg!(target_endian = "little") { 12 } else { 8 };
            copy.write(place + high_half, &(map.index as u32).to_ne_bytes())?;
        }
    }
    Ok(())
}
