//! Names for PLT stubs, which have no symbols.
//!
//! Each stub jumps through a slot of the global offset table, and a relocation says which function
//! goes in that slot. Linkers order stubs and relocations as they please, so the instructions are
//! decoded rather than counted.

mod decode;

use object::read::elf::{FileHeader, Rel, Rela, SectionHeader, Sym};
use object::{Endianness, SymbolIndex, elf};

use crate::image::Section;
use crate::table::{Binding, Entry, Kind, NameRef, TableBuilder};
use crate::text::string_at;
use crate::{Image, LinkAddr, NameStyle, SymbolTable, demangle};

const SECTIONS: [&[u8]; 4] = [b".plt", b".plt.sec", b".plt.got", b".iplt"];

/// What a relocation puts in a slot.
#[derive(Clone, Copy)]
enum Target {
    /// The function with this name in the dynamic string table.
    Named(u32),
    /// The function that the resolver at this address chooses.
    ChosenBy(u64),
}

/// Adds the stubs to `builder`, whose entries must be sorted.
pub(crate) fn add_stubs(builder: &mut TableBuilder, image: &Image, dynamic_names: Option<u8>) {
    let sections: Vec<(&Section, Vec<decode::Stub>)> = (SECTIONS.iter())
        .filter_map(|name| image.section_named(name).filter(|section| section.is_code()))
        .map(|section| (section, decode::stubs(image, section)))
        .collect();
    let slots = targets(image, sections.iter().flat_map(|(_, stubs)| stubs).map(|stub| stub.slot));

    let mut entries = Vec::new();
    let binding = Binding::Global;
    for (section, stubs) in sections {
        let mut header_size = section.size;
        for stub in stubs {
            let index = slots.partition_point(|&(slot, _)| slot < stub.slot);
            let name = match slots[index].1 {
                Some(Target::Named(offset)) => dynamic_names.map(|table| NameRef { table, offset }),
                Some(Target::ChosenBy(resolver)) => resolver_name(builder, resolver),
                None => continue,
            };
            let name = name.unwrap_or_else(|| {
                let offset = image.file_offset(LinkAddr(stub.start)).unwrap_or_default();
                builder.copy_name(format!("offset_{:#x}", offset.0).as_bytes())
            });
            header_size = header_size.min(stub.start.wrapping_sub(section.address));
            let (start, size) = (stub.start, stub.size);
            entries.push(Entry { start, size, name, kind: Kind::Stub, binding });
        }
        // What comes before the first stub calls the dynamic linker.
        if header_size > 0 && image.section_name(section) == b".plt" {
            let (start, name) = (section.address, builder.copy_name(b".plt"));
            entries.push(Entry { start, size: header_size, name, kind: Kind::Plain, binding });
        }
    }
    builder.entries.append(&mut entries);
}

impl Image {
    /// For each of `slots` that the dynamic linker fills, the name of what it then points to.
    /// Rust, and C built with `-fno-plt`, call through such slots without a stub.
    pub fn slot_names(
        &self,
        slots: &[LinkAddr],
        symbols: &SymbolTable,
        style: NameStyle,
    ) -> Vec<(LinkAddr, Vec<u8>)> {
        let strings = (self.sections.iter().find(|section| section.kind == elf::SHT_DYNSYM))
            .and_then(|table| self.contents(self.sections.get(table.link as usize)?));
        let name = |target| match target {
            Target::Named(offset) => {
                let name = string_at(strings.as_deref()?, offset);
                let demangled = demangle(name).filter(|_| style == NameStyle::Demangled);
                Some(demangled.map_or_else(|| name.to_vec(), String::into_bytes))
            }
            Target::ChosenBy(address) => (symbols.symbol_at(LinkAddr(address)))
                .filter(|symbol| symbol.start.0 == address)
                .map(|symbol| symbol.name.to_vec()),
        };
        (targets(self, slots.iter().map(|slot| slot.0)).into_iter())
            .filter_map(|(slot, target)| Some((LinkAddr(slot), name(target?)?)))
            .collect()
    }
}

/// Each distinct slot in order, with what is put in it.
fn targets(image: &Image, slots: impl Iterator<Item = u64>) -> Vec<(u64, Option<Target>)> {
    let mut slots: Vec<_> = slots.map(|slot| (slot, None)).collect();
    slots.sort_unstable_by_key(|&(slot, _)| slot);
    slots.dedup_by_key(|&mut (slot, _)| slot);
    if !slots.is_empty() {
        // Damaged relocations cost only the slots their names.
        let _ = if image.is_64_bit() {
            find_targets::<elf::FileHeader64<Endianness>>(image, &mut slots)
        } else {
            find_targets::<elf::FileHeader32<Endianness>>(image, &mut slots)
        };
    }
    slots
}

fn resolver_name(builder: &TableBuilder, address: u64) -> Option<NameRef> {
    let first = builder.entries.partition_point(|entry| entry.start < address);
    let aliases = builder.entries[first..].iter().take_while(|entry| entry.start == address);
    builder.best_of(aliases)
}

/// Fills in the target of each of `slots`, which are sorted, from the dynamic relocations.
fn find_targets<Elf: FileHeader<Endian = Endianness>>(
    image: &Image,
    slots: &mut [(u64, Option<Target>)],
) -> object::Result<()> {
    let (data, endian) = (&*image.bytes, image.endian);
    let sections = Elf::parse(data)?.sections(endian, data)?;
    let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
    let mut relocate = |slot: u64, symbol: u32, addend: Option<u64>| {
        let Ok(index) = slots.binary_search_by_key(&slot, |&(slot, _)| slot) else { return };
        slots[index].1 = if symbol == 0 {
            addend.or_else(|| stored_addend(image, slot)).map(Target::ChosenBy)
        } else {
            let symbol = symbols.symbol(SymbolIndex(symbol as usize)).ok();
            symbol.map(|symbol| Target::Named(symbol.st_name(endian)))
        };
    };
    for (header, _) in
        sections.iter().zip(&image.sections).filter(|(_, section)| section.is_loaded())
    {
        for rela in header.rela(endian, data)?.map_or(&[][..], |(relocations, _)| relocations) {
            let addend: i64 = rela.r_addend(endian).into();
            relocate(rela.r_offset(endian).into(), rela.r_sym(endian, false), Some(addend as u64));
        }
        for rel in header.rel(endian, data)?.map_or(&[][..], |(relocations, _)| relocations) {
            relocate(rel.r_offset(endian).into(), rel.r_sym(endian), None);
        }
    }
    Ok(())
}

/// i386 and Arm keep a relocation's addend in the slot itself.
fn stored_addend(image: &Image, slot: u64) -> Option<u64> {
    let offset = image.file_offset(LinkAddr(slot))?.0.try_into().ok()?;
    let thumb_bit = u32::from(image.machine == elf::EM_ARM);
    image.u32_at(&image.bytes, offset).map(|address| u64::from(address & !thumb_bit))
}
