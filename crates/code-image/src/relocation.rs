//! Fills in the addresses and offsets that an object file's debug sections leave to the linker.

use object::read::elf::{Crel, FileHeader, SectionHeader, Sym};
use object::{Endianness, SymbolIndex, elf};

use crate::{Image, elf_symbols};

/// The address given to loaded sections that have no place, such as data and `.init.text`.
const UNPLACED: u64 = 0x4000_0000;

/// Applies the relocations of section number `target` to `bytes`, its contents.
pub(crate) fn apply(image: &Image, target: usize, bytes: &mut [u8]) -> Result<(), String> {
    if image.is_64_bit() {
        apply_class::<elf::FileHeader64<Endianness>>(image, target, bytes)
    } else {
        apply_class::<elf::FileHeader32<Endianness>>(image, target, bytes)
    }
    .map_err(|error| error.to_string())
}

fn apply_class<Elf: FileHeader<Endian = Endianness>>(
    image: &Image,
    target: usize,
    bytes: &mut [u8],
) -> object::Result<()> {
    let (data, endian) = (&*image.bytes, image.endian);
    let sections = Elf::parse(data)?.sections(endian, data)?;
    let symbols = sections.symbols(endian, data, elf::SHT_SYMTAB)?;
    let bases: Vec<u64> = (elf_symbols::section_ranges(image).into_iter().zip(&image.sections))
        .map(|(range, section)| match range {
            Some(range) => range.start,
            None if section.is_loaded() => UNPLACED,
            None => 0,
        })
        .collect();

    for section in sections.iter().filter(|section| section.sh_info(endian) as usize == target) {
        let implicit = section.rel(endian, data)?.map_or(&[][..], |(entries, _)| entries);
        let explicit = section.rela(endian, data)?.map_or(&[][..], |(entries, _)| entries);
        let entries = (implicit.iter().map(|entry| (Crel::from_rel(entry, endian), true)))
            .chain(explicit.iter().map(|entry| (Crel::from_rela(entry, endian, false), false)));
        for (entry, addend_is_in_place) in entries {
            let Some((width, action)) = meaning(image.machine, entry.r_type) else { continue };
            let index = SymbolIndex(entry.r_sym as usize);
            let Ok(symbol) = symbols.symbol(index) else { continue };
            let base = symbols.symbol_section(endian, symbol, index)?;
            let value =
                (base.and_then(|section| bases.get(section.0).copied()).unwrap_or(UNPLACED))
                    .wrapping_add(symbol.st_value(endian).into())
                    .wrapping_add_signed(entry.r_addend);
            let field =
                bytes.get_mut(entry.r_offset as usize..).and_then(|rest| rest.get_mut(..width));
            let Some(field) = field else { continue };
            update(field, endian, |old| {
                let value = if addend_is_in_place { value.wrapping_add(old) } else { value };
                match action {
                    RelocationAction::Set => value,
                    RelocationAction::SetRelative => value.wrapping_sub(entry.r_offset),
                    RelocationAction::Add => old.wrapping_add(value),
                    RelocationAction::Subtract => old.wrapping_sub(value),
                    RelocationAction::SetSixBits => old & 0xc0 | value & 0x3f,
                    RelocationAction::SubtractSixBits => {
                        old & 0xc0 | old.wrapping_sub(value) & 0x3f
                    }
                }
            });
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum RelocationAction {
    Set,
    SetRelative,
    Add,
    Subtract,
    SetSixBits,
    SubtractSixBits,
}

/// The width in bytes of the field that a relocation changes, and how it does.
fn meaning(machine: elf::Machine, kind: elf::RelocationType) -> Option<(usize, RelocationAction)> {
    Some(match (machine, kind) {
        (elf::EM_X86_64, elf::R_X86_64_64)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS64)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR64)
        | (elf::EM_S390, elf::R_390_64)
        | (elf::EM_RISCV, elf::R_RISCV_64) => (8, RelocationAction::Set),
        (elf::EM_X86_64, elf::R_X86_64_32)
        | (elf::EM_386, elf::R_386_32)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS32)
        | (elf::EM_ARM, elf::R_ARM_ABS32)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR32)
        | (elf::EM_S390, elf::R_390_32)
        | (elf::EM_RISCV, elf::R_RISCV_32 | elf::R_RISCV_SET32) => (4, RelocationAction::Set),
        (elf::EM_X86_64, elf::R_X86_64_PC32)
        | (elf::EM_386, elf::R_386_PC32)
        | (elf::EM_AARCH64, elf::R_AARCH64_PREL32)
        | (elf::EM_PPC64, elf::R_PPC64_REL32)
        | (elf::EM_S390, elf::R_390_PC32)
        | (elf::EM_RISCV, elf::R_RISCV_32_PCREL) => (4, RelocationAction::SetRelative),
        // RISC-V's linker may shorten code, so even lengths are left to it.
        (elf::EM_RISCV, elf::R_RISCV_SET6) => (1, RelocationAction::SetSixBits),
        (elf::EM_RISCV, elf::R_RISCV_SET8) => (1, RelocationAction::Set),
        (elf::EM_RISCV, elf::R_RISCV_SET16) => (2, RelocationAction::Set),
        (elf::EM_RISCV, elf::R_RISCV_ADD8) => (1, RelocationAction::Add),
        (elf::EM_RISCV, elf::R_RISCV_ADD16) => (2, RelocationAction::Add),
        (elf::EM_RISCV, elf::R_RISCV_ADD32) => (4, RelocationAction::Add),
        (elf::EM_RISCV, elf::R_RISCV_ADD64) => (8, RelocationAction::Add),
        (elf::EM_RISCV, elf::R_RISCV_SUB6) => (1, RelocationAction::SubtractSixBits),
        (elf::EM_RISCV, elf::R_RISCV_SUB8) => (1, RelocationAction::Subtract),
        (elf::EM_RISCV, elf::R_RISCV_SUB16) => (2, RelocationAction::Subtract),
        (elf::EM_RISCV, elf::R_RISCV_SUB32) => (4, RelocationAction::Subtract),
        (elf::EM_RISCV, elf::R_RISCV_SUB64) => (8, RelocationAction::Subtract),
        _ => return None,
    })
}

fn update(field: &mut [u8], endian: Endianness, change: impl FnOnce(u64) -> u64) {
    let swap = |field: &mut [u8]| {
        if endian == Endianness::Big {
            field.reverse();
        }
    };
    swap(field);
    let mut old = [0; 8];
    old[..field.len()].copy_from_slice(field);
    field.copy_from_slice(&change(u64::from_le_bytes(old)).to_le_bytes()[..field.len()]);
    swap(field);
}
