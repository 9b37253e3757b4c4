//! Tells which of an object's structures its messages are. No map has to say, so this goes by size.

use std::collections::BTreeSet;

use bpf_metadata::Btf;
use bpf_metadata::types::{Kind, Layout, MessageLayouts, Shape, Type};

use super::dwarf;
use super::sizes::{Emission, emissions};
use crate::{Object, with_aya};

impl Object {
    /// What the messages of a ring buffer or perf event array are.
    ///
    /// A map that declares a structure as its value has that. Otherwise each size that programs emit
    /// is looked for among the structures that the object's variables have or point to.
    #[doc(hidden)]
    pub fn message_layouts(&self, map: &str) -> MessageLayouts {
        let elf = &self.elf;
        let Some(index) = elf.maps.iter().position(|plan| plan.name() == map) else {
            return MessageLayouts::default();
        };
        let plan = &elf.maps[index];
        let mut layouts = MessageLayouts::default();
        if let Some(declared) = plan.value.as_ref().filter(|value| is_structure(value)) {
            layouts.otherwise = Some(declared.clone());
            return layouts;
        }

        let descriptors: Vec<_> = (0..).take(elf.maps.len()).collect();
        let programs = with_aya::link(elf, &elf.bytes, &descriptors).unwrap_or_default();
        let emitted = programs.values().flat_map(|code| emissions(&code.instructions));
        let (own, others): (Vec<_>, Vec<_>) =
            emitted.partition(|call| call.map.is_none_or(|used| used == descriptors[index]));
        let is_emitted =
            |calls: &[Emission], size| calls.iter().any(|call| call.size == Some(size));

        let locals = dwarf::types_of_variables(&elf.dwarf);
        let candidates = self.candidates(&locals);
        // Of two maps with messages of one size, one may carry a structure and the other an array.
        let may_be_anothers = |size| {
            let has_array = locals.iter().any(|local| local.size == size && is_array(local));
            is_emitted(&others, size) && (has_array || !is_emitted(&own, size))
        };
        if own.iter().any(|call| call.size.is_none()) {
            let events = candidates.iter().filter(|layout| is_named_as_event(layout));
            layouts.otherwise = only(events).filter(|event| !may_be_anothers(event.size)).cloned();
        }
        let sizes: BTreeSet<_> = own.iter().filter_map(|call| call.size).collect();
        for size in sizes {
            let varying = layouts.otherwise.as_ref().filter(|varying| can_be(varying, size));
            let found = self.sole_of_size(&candidates, size).filter(|_| !may_be_anothers(size));
            let found = found.filter(|&found| varying.is_none_or(|varying| varying == found));
            // Unknown bytes keep their place, or they would be read as another message is.
            layouts.by_size.push(found.cloned().unwrap_or(Layout::bytes(size)));
        }
        layouts
    }

    /// Where several have the size, those that are accounted for as maps' values give way.
    fn sole_of_size<'a>(&self, candidates: &'a [Layout], size: usize) -> Option<&'a Layout> {
        let is_stored = |layout: &Layout| {
            let mut values = self.elf.maps.iter().filter_map(|plan| plan.value.as_ref());
            !is_named_as_event(layout) && values.any(|value| value.name() == layout.name())
        };
        let of_size = candidates.iter().filter(|layout| layout.size == size);
        only(of_size.clone()).or_else(|| only(of_size.filter(|layout| !is_stored(layout))))
    }

    /// BTF leaves out the types of local variables, which DWARF has unless it was stripped.
    fn candidates(&self, locals: &[Layout]) -> Vec<Layout> {
        let (elf, btf) = (&self.elf, self.elf.btf());
        let values = elf.maps.iter().filter(|plan| !plan.holds_globals());
        let mut all: Vec<_> = values.filter_map(|plan| plan.value.clone()).collect();
        all.extend(btf.iter().flat_map(of_globals));
        all.extend(locals.iter().cloned());

        let relocated = elf.type_relocations.iter();
        let kernels: Vec<_> = relocated
            .filter_map(|relocation| Some(btf.as_ref()?.get(relocation.type_id)?.name()))
            .collect();
        let keys: Vec<_> =
            elf.maps.iter().filter_map(|plan| plan.key.as_ref()).map(Layout::name).collect();
        let mut candidates: Vec<Layout> = Vec::new();
        for layout in all.into_iter().filter(is_structure) {
            let name = layout.name();
            let is_known =
                candidates.iter().any(|known| known.name() == name && known.size == layout.size);
            let is_other =
                kernels.contains(&name) || keys.contains(&name) && !is_named_as_event(&layout);
            if !is_known && !is_other {
                candidates.push(layout);
            }
        }
        candidates
    }
}

/// `const struct event *unused;` is the usual way to get a type into BTF.
fn of_globals<'a>(btf: &'a Btf<'a>) -> impl Iterator<Item = Layout> {
    let sections = btf.types().filter(|found| found.kind() == Kind::Section);
    let own = sections.filter(|section| !matches!(section.name(), ".maps" | ".ksyms"));
    own.flat_map(Type::items).filter_map(|item| {
        let declared = item.declared.target()?;
        let is_pointer = declared.unqualified()?.kind() == Kind::Pointer;
        Layout::of(if is_pointer { declared.unqualified()?.target()? } else { declared })
    })
}

fn is_structure(layout: &Layout) -> bool {
    matches!(layout.shape, Shape::Composite { .. }) && layout.size > 0
}

fn is_array(layout: &Layout) -> bool {
    matches!(layout.shape, Shape::Characters | Shape::Array(_))
}

/// Whether a message whose length varies can have this one, by ending within its last field.
fn can_be(varying: &Layout, size: usize) -> bool {
    varying.fields().last().is_some_and(|last| {
        size >= last.bit_offset / 8 && (size <= varying.size || last.layout.size == 0)
    })
}

fn is_named_as_event(layout: &Layout) -> bool {
    let name = layout.name().to_ascii_lowercase();
    !name.starts_with("trace_event") && !name.contains("perf_event") && name.contains("event")
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
