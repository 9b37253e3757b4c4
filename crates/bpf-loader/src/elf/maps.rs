//! What aya-obj misreads or overlooks in the definitions of maps.

use object::{Object, ObjectSection};

use super::{Damage, File, Section, Symbol, symbols_in, word};
use crate::{MapInfo, MapKind};

/// Type, key size, value size and entries, which every definition starts with.
const SHORTEST_DEFINITION: usize = 16;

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
        let definition =
            data.get(bytes).filter(|definition| definition.len() >= SHORTEST_DEFINITION);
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

/// The first map in `.maps` that starts with other maps or programs in it. Each is a relocation.
pub(super) fn first_filled<'a>(file: &File<'a>) -> Option<&'a str> {
    let section = file.section_by_name(".maps")?;
    let symbols = symbols_in(file, &section).ok()?;
    let holder = |offset| symbols.iter().find(|symbol| symbol.bytes.contains(&offset));
    Some(section.relocations().find_map(|(offset, _)| holder(offset as usize))?.name)
}
