//! Checks what code refers to, and mends its references to `static` maps.

use object::read::elf::SectionHeader;
use object::{
    NativeEndian, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolIndex, SymbolKind,
};

use super::{Damage, EditedElf, Elf, File, LARGEST_SECTION, Section, symbols_in, word};

const RELOCATION_SIZE: usize = 16;
/// `r_info` follows `r_offset`, with the symbol in its high half.
const SYMBOL_FIELD: usize = if cfg!(target_endian = "little") { 12 } else { 8 };
/// The two instructions that are relocated, each with its type of relocation.
const WIDE_LOAD: (u8, u32) = (0x18, 1);
const CALL: (u8, u32) = (0x85, 10);

impl Elf {
    pub(super) fn read_relocations(
        &mut self,
        file: &File<'_>,
        code: &Section<'_, '_>,
        copy: &mut EditedElf,
    ) -> Result<(), Damage> {
        let headers = file.elf_section_table().iter();
        for header in
            headers.filter(|header| header.sh_info(NativeEndian) as usize == code.index().0)
        {
            if header.rela(NativeEndian, file.data())?.is_some() {
                Err("it has relocations of another architecture's form")?;
            }
            let Some((relocations, _)) = header.rel(NativeEndian, file.data())? else { continue };
            for (number, relocation) in relocations.iter().enumerate() {
                let offset = relocation.r_offset.get(NativeEndian) as usize;
                let symbol = SymbolIndex(relocation.r_sym(NativeEndian) as usize);
                // Both a wide load and a call have eight more bytes after them.
                let instruction = code.data()?.get(offset..).and_then(|rest| rest.get(..16));
                let instruction = instruction.ok_or("a relocation lies outside its section")?;
                let kind = (instruction[0], relocation.r_info.get(NativeEndian) as u32);
                if let Some(map) =
                    self.reference(file, kind, symbol, word(instruction, 4)? as i32)?
                {
                    let place = header.sh_offset(NativeEndian) as usize + number * RELOCATION_SIZE;
                    copy.write(place + SYMBOL_FIELD, &(map as u32).to_ne_bytes())?;
                    self.used_maps.insert(map);
                }
            }
        }
        Ok(())
    }

    /// The map's own symbol, if it is to a map. Code has a `static` one by section and offset.
    fn reference(
        &mut self,
        file: &File<'_>,
        kind: (u8, u32),
        symbol: SymbolIndex,
        addend: i32,
    ) -> Result<Option<usize>, Damage> {
        let symbol = file.symbol_by_index(symbol)?;
        let Some(section) = symbol.section_index() else {
            self.undefined.insert(symbol.name()?.to_owned());
            return Ok(None);
        };
        let section = file.section_by_index(section)?;
        let is_code = section.kind() == SectionKind::Text;
        let suits = match symbol.kind() {
            SymbolKind::Section => true,
            other => is_code == (other == SymbolKind::Text),
        };
        let least = match kind {
            CALL if is_code => -1,
            WIDE_LOAD => 0,
            _ => i32::MAX,
        };
        if !suits || !(least..LARGEST_SECTION as i32).contains(&addend) {
            Err("a relocation does not suit its instruction or its symbol")?;
        }
        if is_code || !section.name()?.trim_start_matches('.').starts_with("maps") {
            return Ok(None);
        }
        let start = (symbol.address() as usize).saturating_add(addend as usize);
        let map =
            symbols_in(file, &section)?.into_iter().find(|symbol| symbol.bytes.start == start);
        Ok(Some(map.ok_or("a program refers to a map that has no symbol")?.index))
    }
}
