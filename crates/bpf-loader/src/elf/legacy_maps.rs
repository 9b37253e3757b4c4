//! Maps that a structure of numbers in a `maps` section defines.

use object::ObjectSection;

use super::{Damage, Section, Symbol, word};
use crate::map::{MapOrigin, MapPlan};
use crate::{MapInfo, MapKind};

/// Type, key size, value size and entries, which every definition starts with.
const SHORTEST_DEFINITION: usize = 16;

/// Loaders disagree about the words after the fifth, and none of those changes what a program sees.
pub(super) fn read(
    section: &Section<'_, '_>,
    symbols: &[Symbol<'_>],
) -> Result<Vec<MapPlan>, Damage> {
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
        let origin = MapOrigin { section: section.index().0, symbol: Some(symbol.index) };
        Ok(MapPlan { flags: field(4), origin, ..MapPlan::new(info) })
    };
    symbols.iter().map(read).collect()
}
