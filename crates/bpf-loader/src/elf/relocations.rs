//! Checks what code refers to, notes its uses of `extern` symbols, and mends those of `static` maps.

use object::read::elf::SectionHeader;
use object::{NativeEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, SymbolKind};

use super::{Damage, EditedElf, Elf, File, LARGEST_SECTION, is_code, symbols_in};
use crate::instruction::{CALL, Decoded, INSTRUCTION_SIZE, KERNEL_CALL, WIDE_LOAD};

const RELOCATION_SIZE: usize = 16;
/// `r_info` follows `r_offset`, with the symbol in its high half.
const SYMBOL_FIELD: usize = if cfg!(target_endian = "little") { 12 } else { 8 };
const R_BPF_64_64: u32 = 1;
const R_BPF_64_32: u32 = 10;

const UNSUITABLE: &str = "a relocation does not suit its instruction or its symbol";

impl Elf {
    pub(super) fn read_relocations(
        &mut self,
        file: &File<'_>,
        copy: &mut EditedElf,
    ) -> Result<(), Damage> {
        for header in file.elf_section_table().iter() {
            let section = header.sh_info(NativeEndian) as usize;
            if !self.functions.iter().any(|function| function.section_index == section) {
                continue;
            }
            if header.rela(NativeEndian, file.data())?.is_some()
                || header.crel(NativeEndian, file.data())?.is_some()
            {
                Err("it has relocations of another architecture's form")?;
            }
            let Some((relocations, _)) = header.rel(NativeEndian, file.data())? else { continue };
            for (number, relocation) in relocations.iter().enumerate() {
                let offset = relocation.r_offset.get(NativeEndian) as usize;
                let kind = relocation.r_info.get(NativeEndian) as u32;
                let Some((position, instruction)) = self.relocated(file, section, offset, kind)?
                else {
                    continue;
                };
                let symbol = SymbolIndex(relocation.r_sym(NativeEndian) as usize);
                let found = file.symbol_by_index(symbol)?;
                if found.section_index().is_none() {
                    if found.kind() == SymbolKind::Text {
                        Err(UNSUITABLE)?;
                    }
                    self.note_extern_use(found.name()?, found.is_weak(), position);
                    if instruction.code == CALL {
                        // Or the linker would look for it among the object's own.
                        copy.write(
                            position,
                            &Decoded { from: KERNEL_CALL, ..instruction }.encode(),
                        )?;
                    }
                } else if let Some(map) = self.map_referred_to(file, symbol, instruction)? {
                    let place = header.sh_offset(NativeEndian) as usize + number * RELOCATION_SIZE;
                    copy.write(place + SYMBOL_FIELD, &(map as u32).to_ne_bytes())?;
                }
            }
        }
        Ok(())
    }

    /// The instruction that a relocation is for, and where it is in the file. Linking leaves the
    /// code of replaced weak functions behind, outside any function.
    fn relocated(
        &mut self,
        file: &File<'_>,
        section: usize,
        offset: usize,
        kind: u32,
    ) -> Result<Option<(usize, Decoded)>, Damage> {
        let functions = self.functions.iter_mut().filter(|known| known.section_index == section);
        let mut holders = functions.filter_map(|known| Some((known.code_from(offset)?, known)));
        let Some((code, function)) = holders.next() else { return Ok(None) };
        let bytes = file.data().get(code.clone()).and_then(<[u8]>::first_chunk);
        let instruction = Decoded::from(bytes.ok_or("a function is cut short")?);
        let suits = match kind {
            R_BPF_64_64 => instruction.code == WIDE_LOAD && code.len() >= 2 * INSTRUCTION_SIZE,
            R_BPF_64_32 => instruction.is_local_call(),
            _ => false,
        };
        if !suits || !function.relocated.insert(code.start) {
            Err(UNSUITABLE)?;
        }
        Ok(Some((code.start, instruction)))
    }

    /// The map's own symbol, if it is to a map. Code has a `static` one by section and offset.
    fn map_referred_to(
        &self,
        file: &File<'_>,
        symbol: SymbolIndex,
        instruction: Decoded,
    ) -> Result<Option<usize>, Damage> {
        let symbol = file.symbol_by_index(symbol)?;
        let section = file.section_by_index(symbol.section_index().ok_or(UNSUITABLE)?)?;
        let is_code = is_code(&section);
        let suits = match symbol.kind() {
            SymbolKind::Section => true,
            other => is_code == (other == SymbolKind::Text),
        };
        let least = match instruction.code {
            CALL if is_code => -1,
            WIDE_LOAD => 0,
            _ => i32::MAX,
        };
        if !suits || !(least..LARGEST_SECTION as i32).contains(&instruction.value) {
            Err(UNSUITABLE)?;
        }
        let mut there = self.maps.iter().filter(|map| map.origin.section == section.index().0);
        if is_code || there.clone().any(|map| map.holds_globals()) {
            return Ok(None);
        }
        let start = symbol.address() as usize + instruction.value as usize;
        let symbols = symbols_in(file, &section)?;
        let found = symbols.iter().find(|symbol| {
            symbol.bytes.start == start
                && there.clone().any(|map| map.origin.symbol == Some(symbol.index))
        });
        match found {
            Some(symbol) => Ok(Some(symbol.index)),
            None if there.next().is_some() => Err("a program uses a map that has no definition")?,
            None => Err(format!("a program uses data in the section {:?}", section.name()?))?,
        }
    }
}
