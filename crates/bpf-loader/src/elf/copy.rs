//! Edits a copy of an ELF file. What grows moves to the end, so every other offset holds.

use object::read::elf::FileHeader;
use object::{NativeEndian, Object, ObjectSection, SectionIndex};

use super::{Damage, File};

const SECTION_HEADER_SIZE: usize = 64;
/// Where `sh_offset` is in a section header. `sh_size` follows it.
const SECTION_OFFSET_FIELD: usize = 24;

pub(super) struct EditedElf {
    bytes: Vec<u8>,
    section_headers: usize,
    /// Names share their tails, so none can be changed in place.
    names: Vec<u8>,
    names_section: SectionIndex,
}

impl EditedElf {
    pub(super) fn new(file: &File<'_>) -> Result<Self, Damage> {
        let header = file.elf_header();
        let names_section = SectionIndex(header.shstrndx(NativeEndian, file.data())? as usize);
        Ok(Self {
            bytes: file.data().to_vec(),
            section_headers: header.e_shoff(NativeEndian) as usize,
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

    pub(super) fn replace(&mut self, section: SectionIndex, data: &[u8]) -> Result<(), Damage> {
        let offset = self.bytes.len().next_multiple_of(8);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(data);
        let fields = [offset as u64, data.len() as u64].map(u64::to_ne_bytes);
        self.write(self.header(section) + SECTION_OFFSET_FIELD, fields.as_flattened())
    }

    /// Adds a section of constants after the `count` that there are, which moves their table.
    pub(super) fn add(&mut self, count: usize, name: &str, data: &[u8]) -> Result<(), Damage> {
        const TABLE_FIELD: usize = 40;
        const COUNT_FIELD: usize = 60;
        let section = SectionIndex(count);
        let table = self.section_headers..self.header(section);
        self.section_headers = self.bytes.len().next_multiple_of(8);
        self.bytes.resize(self.section_headers, 0);
        self.bytes.extend_from_within(table);
        self.bytes.extend([0; SECTION_HEADER_SIZE]);
        self.write(TABLE_FIELD, &(self.section_headers as u64).to_ne_bytes())?;
        self.write(COUNT_FIELD, &u16::try_from(count + 1)?.to_ne_bytes())?;
        // `sh_type` is `SHT_PROGBITS`.
        self.write(self.header(section) + 4, &1_u32.to_ne_bytes())?;
        self.rename(section, name)?;
        self.replace(section, data)
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>, Damage> {
        let names = std::mem::take(&mut self.names);
        self.replace(self.names_section, &names)?;
        Ok(self.bytes)
    }

    fn header(&self, section: SectionIndex) -> usize {
        self.section_headers + section.0 * SECTION_HEADER_SIZE
    }
}
