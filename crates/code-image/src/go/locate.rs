//! Finds a [`GoTable`] in a file, and the runtime's `moduledata`, which has two addresses that it needs.

use gimli::{Endianity, RunTimeEndian};
use memchr::memmem;

use super::{GoTable, MAGIC_OF_1_18, MAGIC_OF_1_20};
use crate::{Image, LinkAddr};

const OWN_SECTIONS: [&[u8]; 2] = [b".gopclntab", b".data.rel.ro.gopclntab"];
/// Another linker than Go's merges the table of a position-independent program into this.
const MERGED_SECTION: &[u8] = b".data.rel.ro";
const MODULE_SECTIONS: [&[u8]; 2] = [b".go.module", b".noptrdata"];

// The words of `moduledata`.
const NAMES: u64 = 1;
const TEXT: u64 = 22;
const FUNCTION_DATA_IN_1_18: u64 = 38;
const FUNCTION_DATA_IN_1_20: u64 = 40;

pub(super) fn find(image: &Image) -> Option<GoTable> {
    let is_go = image.section_named(b".go.buildinfo").is_some();
    if !is_go || !image.is_64_bit() {
        return None;
    }
    let is_big_endian = image.endian == object::Endianness::Big;
    let order = if is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let pointers = Pointers { image, order };
    let mut sections = OWN_SECTIONS.into_iter().chain([MERGED_SECTION]);
    let section = sections.find_map(|name| image.section_named(name))?;
    let contents = image.contents(section)?;

    let (words, _) = contents.as_chunks::<8>();
    let is_magic = |word: &[u8; 8]| [MAGIC_OF_1_18, MAGIC_OF_1_20].contains(&order.read_u32(word));
    let starts = (0u64..).step_by(8).zip(words).filter(|(_, word)| is_magic(word));
    starts.map(|(start, _)| start).find_map(|start| {
        let table = GoTable::parse(contents.part(start, section.size - start)?, order)?;
        complete(table, section.address.checked_add(start)?, &pointers)
    })
}

fn complete(table: GoTable, address: u64, pointers: &Pointers<'_>) -> Option<GoTable> {
    let word = |module: u64, index: u64| pointers.at(module.checked_add(8 * index)?);
    let names = address.checked_add(table.names as u64)?;
    let module = pointers.to(address).find(|&module| word(module, NAMES) == Some(names))?;
    let image = pointers.image;
    let is_code =
        |&text: &u64| image.code_ranges().iter().any(|code| code.contains(&LinkAddr(text)));
    let index = if table.has_start_lines { FUNCTION_DATA_IN_1_20 } else { FUNCTION_DATA_IN_1_18 };
    let function_data = word(module, index).map(LinkAddr).and_then(|data| {
        image.bytes.part(image.file_offset(data)?.0, image.bytes_at(data)?.len() as u64)
    });
    Some(GoTable { text: word(module, TEXT).filter(is_code)?, function_data, ..table })
}

/// A file's pointers. In a position-independent one they may be zero until they are relocated.
struct Pointers<'a> {
    image: &'a Image,
    order: RunTimeEndian,
}

impl Pointers<'_> {
    fn at(&self, place: u64) -> Option<u64> {
        let stored = self.image.word_at(LinkAddr(place)).filter(|&word| word != 0);
        stored.or_else(|| Some(self.relocations().find(|&(at, _)| at == place)?.1))
    }

    /// The places that point to `target`.
    fn to(&self, target: u64) -> impl Iterator<Item = u64> {
        let mut pattern = [0; 8];
        self.order.write_u64(&mut pattern, target);
        let sections =
            MODULE_SECTIONS.into_iter().filter_map(|name| self.image.section_named(name));
        let stored = sections.flat_map(move |section| {
            let contents = self.image.contents(section);
            let found = memmem::find_iter(contents.as_deref().unwrap_or_default(), &pattern);
            Vec::from_iter(found.map(|offset| section.address.wrapping_add(offset as u64)))
        });
        let relocated = self.relocations().filter(move |&(_, addend)| addend == target);
        stored.chain(relocated.map(|(place, _)| place))
    }

    /// The place and the addend of each dynamic relocation.
    fn relocations(&self) -> impl Iterator<Item = (u64, u64)> {
        let tables = [".rela.dyn", ".rela"].map(|name| self.image.debug_section(name));
        let entries = tables.into_iter().flatten().flat_map(|table| table.bytes.chunks_exact(24));
        entries.map(|entry| (self.order.read_u64(entry), self.order.read_u64(&entry[16..])))
    }
}
