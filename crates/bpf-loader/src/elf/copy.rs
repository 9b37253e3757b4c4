//! Edits a copy of an ELF file. The sections' new names go at the end, so every other offset holds.

use object::read::elf::FileHeader;
use object::{NativeEndian, Object, ObjectSection, SectionIndex};

use super::{Damage, File};

/// Of the file's header and of a section's alike.
const HEADER_SIZE: usize = 64;
/// Where `sh_offset` is in a section header. `sh_size` follows it.
const SECTION_OFFSET_FIELD: usize = 24;

pub(super) struct EditedElf {
    bytes: Vec<u8>,
    section_headers: usize,
    /// Names share their tails, also with symbols, so none can be changed in place.
    names: Vec<u8>,
    names_section: SectionIndex,
}

impl EditedElf {
    pub(super) fn new(file: &File<'_>) -> Result<Self, Damage> {
        let header = file.elf_header();
        let names_section = SectionIndex(header.shstrndx(NativeEndian, file.data())? as usize);
        let section_headers = header.e_shoff(NativeEndian);

        // Otherwise an edit to one part could undo the checks on another.
        let table = (section_headers, (file.elf_section_table().len() * HEADER_SIZE) as u64);
        let mut parts: Vec<_> = file.sections().filter_map(|part| part.file_range()).collect();
        parts.extend([(0, HEADER_SIZE as u64), table]);
        parts.retain(|&(_, size)| size > 0);
        parts.sort_unstable();
        if parts.windows(2).any(|pair| pair[1].0 - pair[0].0 < pair[0].1) {
            Err("its sections overlap")?;
        }
        Ok(Self {
            bytes: file.data().to_vec(),
            section_headers: section_headers as usize,
            names: file.section_by_index(names_section)?.data()?.to_vec(),
            names_section,
        })
    }

    pub(super) fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), Damage> {
        let place = self.bytes.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()));
        place.ok_or("an offset lies outside the file")?.copy_from_slice(bytes);
        Ok(())
    }

    pub(super) fn rename(&mut self, section: SectionIndex, name: &str) -> Result<(), Damage> {
        let offset = u32::try_from(self.names.len())?;
        self.names.extend(name.bytes().chain([0]));
        self.write(self.header(section), &offset.to_ne_bytes())
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>, Damage> {
        let fields = [self.bytes.len() as u64, self.names.len() as u64].map(u64::to_ne_bytes);
        self.write(self.header(self.names_section) + SECTION_OFFSET_FIELD, fields.as_flattened())?;
        // The null section is never listed, and could still have a name.
        self.write(self.section_headers, &[0; HEADER_SIZE])?;
        self.bytes.append(&mut self.names);
        Ok(self.bytes)
    }

    fn header(&self, section: SectionIndex) -> usize {
        self.section_headers + section.0 * HEADER_SIZE
    }
}
