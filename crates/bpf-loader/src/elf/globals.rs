//! Sections of global variables, each of which becomes an array of one value.

use bpf_metadata::Btf;
use bpf_metadata::types::{Field, Kind, Layout, Type};
use object::{ObjectSection, SymbolScope};

use super::{Damage, Section, Symbol};
use crate::map::{MAPPABLE, MapPlan};

/// An empty section has no map.
pub(super) fn read(
    section: &Section<'_, '_>,
    symbols: &[Symbol<'_>],
    btf: Option<&Btf<'_>>,
) -> Result<Option<MapPlan>, Damage> {
    let (name, size) = (section.name()?, section.size() as usize);
    if size == 0 {
        return Ok(None);
    }
    let data = match section.data()? {
        [] => vec![0; size],
        stored => stored.to_vec(),
    };
    let described = btf.iter().flat_map(|btf| btf.named(Kind::Section, name));
    let declared: Vec<_> = described.flat_map(Type::items).map(|item| item.declared).collect();
    let variable = |symbol: &Symbol<'_>| {
        // Objects that were linked may each have a `static` one of this name.
        let named = declared.iter().filter(|variable| variable.name() == symbol.name);
        let mut layouts = named.filter_map(|variable| Layout::of(variable.target()?));
        let layout = layouts.find(|layout| layout.size == symbol.bytes.len());
        Field {
            name: symbol.name.to_owned(),
            bit_offset: 8 * symbol.bytes.start,
            bit_width: 0,
            layout: layout.unwrap_or_else(|| Layout::bytes(symbol.bytes.len())),
        }
    };
    let variables = symbols.iter().map(variable).collect();
    let mut plan = MapPlan::of_globals(name, data, variables, name.starts_with(".rodata"));
    plan.origin.section = section.index().0;
    plan.types.1 = btf.map_or(0, |btf| section_id(btf, name));
    // The kernel refuses to map locks and pointers, which is why they are put in private sections.
    let is_public = symbols.iter().any(|symbol| symbol.scope == SymbolScope::Dynamic);
    if is_public && !plan.is_constant() {
        plan.flags |= MAPPABLE;
    }
    Ok(Some(plan))
}

/// Zero if the BTF does not describe it.
pub(super) fn section_id(btf: &Btf<'_>, name: &str) -> u32 {
    btf.named(Kind::Section, name).next().map_or(0, Type::id)
}
