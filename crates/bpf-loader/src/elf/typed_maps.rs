//! Maps in `.maps`, whose definitions are the types of their variables.

use bpf_metadata::Btf;
use bpf_metadata::types::{Kind, Layout, Member, Type};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

use super::{Damage, File, Section, Symbol, symbols_in};
use crate::map::{MapOrigin, MapPlan};
use crate::{MapInfo, MapKind};

/// `LIBBPF_PIN_BY_NAME`.
const PIN_BY_NAME: u32 = 1;
const POINTER_SIZE: usize = 8;

pub(super) fn read(
    file: &File<'_>,
    section: &Section<'_, '_>,
    symbols: &[Symbol<'_>],
    btf: &Btf<'_>,
) -> Result<Vec<MapPlan>, Damage> {
    let mut plans = Vec::new();
    for item in btf.named(Kind::Section, ".maps").flat_map(Type::items) {
        let name = item.declared.name();
        let damaged = || format!("the definition of the map {name:?} cannot be read");
        let symbol = symbols.iter().find(|symbol| symbol.name == name).ok_or_else(damaged)?;
        let definition = item.declared.target().and_then(Type::unqualified).ok_or_else(damaged)?;
        let mut plan = plan_of(name, definition, false).ok_or_else(damaged)?;
        plan.origin = MapOrigin { section: section.index().0, symbol: Some(symbol.index) };
        if let Some(values) = definition.members().find(|member| member.name == "values") {
            let start = symbol.bytes.start + values.bit_offset as usize / 8;
            plan.first_values = first_values(file, section, start..symbol.bytes.end)?;
        }
        plans.push(plan);
    }
    Ok(plans)
}

fn plan_of(name: &str, definition: Type<'_>, is_inner: bool) -> Option<MapPlan> {
    if definition.kind() != Kind::Struct {
        return None;
    }
    let kind = MapKind(0);
    let info = MapInfo { name: name.into(), kind, key_size: 0, value_size: 0, max_entries: 0 };
    let mut plan = MapPlan::new(info);
    for member in definition.members() {
        // `__uint(name, N)` is a pointer to an array of N, and `__type(name, T)` a pointer to T.
        let pointee = || definition.of_member(&member)?.target();
        let number = || Some(pointee()?.array()?.1);
        match member.name {
            "type" => plan.info.kind = MapKind(number()?),
            "key_size" => plan.info.key_size = number()?,
            "value_size" => plan.info.value_size = number()?,
            "max_entries" => plan.info.max_entries = number()?,
            "map_flags" => plan.flags = number()?,
            "numa_node" => plan.numa_node = number()?,
            "pinning" => plan.is_pinned = number()? == PIN_BY_NAME,
            "map_extra" => {
                plan.extra = wide_number(definition, &member).or(number().map(u64::from))?
            }
            "key" => {
                let key = pointee()?;
                (plan.info.key_size, plan.types.0, plan.key) =
                    (key.size()?, key.id(), Layout::of(key));
            }
            "value" => {
                let value = pointee()?;
                (plan.info.value_size, plan.types.1) = (value.size()?, value.id());
                plan.value = Layout::of(value);
            }
            "values" if !is_inner => {
                let element = definition.of_member(&member)?.array()?.0.unqualified()?;
                let held = element.target()?.unqualified()?;
                if held.kind() != Kind::Prototype {
                    plan.inner = Some(Box::new(plan_of(name, held, true)?));
                }
                // A descriptor, of a map or a program.
                plan.info.value_size = 4;
            }
            other => log::warn!("the map {name:?} has a field {other:?}, which has no effect"),
        }
    }
    // The kernel wants no value for these, so its type can tell what their messages are.
    if plan.info.kind.is_ring() {
        (plan.info.value_size, plan.types) = (0, (0, 0));
    }
    Some(plan)
}

/// `__ulong(name, N)` is an enumeration of the one value N.
fn wide_number(definition: Type<'_>, member: &Member<'_>) -> Option<u64> {
    Some(definition.of_member(member)?.enumerators().next()?.1)
}

/// Each map or program in `values` is a relocation, at the place of its index.
fn first_values(
    file: &File<'_>,
    section: &Section<'_, '_>,
    values: std::ops::Range<usize>,
) -> Result<Vec<(u32, String)>, Damage> {
    let mut found = Vec::new();
    for (offset, relocation) in section.relocations() {
        let offset = offset as usize;
        if let (true, RelocationTarget::Symbol(symbol)) =
            (values.contains(&offset), relocation.target())
        {
            let symbol = file.symbol_by_index(symbol)?;
            let name = match (symbol.kind(), symbol.section_index()) {
                // A `static` one is given by its section, and its offset there.
                (SymbolKind::Section, Some(home)) => {
                    let start = section.data()?.get(offset..).and_then(<[u8]>::first_chunk);
                    let start = start.map(|&bytes| u64::from_ne_bytes(bytes) as usize);
                    let symbols = symbols_in(file, &file.section_by_index(home)?)?;
                    let held = symbols.into_iter().find(|held| Some(held.bytes.start) == start);
                    held.ok_or("a map starts with a value that has no symbol")?.name
                }
                _ => symbol.name()?,
            };
            found.push((((offset - values.start) / POINTER_SIZE) as u32, name.to_owned()));
        }
    }
    Ok(found)
}
