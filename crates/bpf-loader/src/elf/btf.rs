//! Checks the layout of `.BTF` and `.BTF.ext`, and carries the new names of sections into them.

use object::{Object, ObjectSection};

use super::{Copy, Damage, File, word};

// Both headers start with a magic number, a version and their length.
const HEADER_LENGTH: usize = 4;
const STRINGS_OFFSET: usize = 16;
const STRINGS_LENGTH: usize = 20;
/// Where the header of `.BTF.ext` places the functions, lines and CO-RE relocations, and the least
/// size of a record of each.
const TABLES: [(usize, usize); 3] = [(8, 8), (16, 16), (24, 16)];

pub(super) fn adapt(
    file: &File<'_>,
    renamed: &[(&str, String)],
    copy: &mut Copy,
) -> Result<(), Damage> {
    let Some(section) = file.section_by_name(".BTF") else { return Ok(()) };
    let mut btf = Btf::new(section.data()?)?;
    if let Some(section) = file.section_by_name(".BTF.ext") {
        let mut extension = section.data()?.to_vec();
        for place in section_names(&extension)? {
            let name = btf.string(field(&extension, place)?)?;
            if let Some((_, new_name)) = renamed.iter().find(|it| it.0.as_bytes() == name) {
                set_field(&mut extension, place, btf.add_string(new_name));
            }
        }
        copy.replace(section.index(), &extension)?;
    }
    copy.replace(section.index(), &btf.bytes)
}

struct Btf {
    bytes: Vec<u8>,
    /// Where the strings start. They run to the end.
    strings: usize,
}

impl Btf {
    fn new(data: &[u8]) -> Result<Self, Damage> {
        let strings = field(data, HEADER_LENGTH)? + field(data, STRINGS_OFFSET)?;
        let bytes = data.get(..strings + field(data, STRINGS_LENGTH)?);
        let bytes = bytes.filter(|it| it.len() > STRINGS_LENGTH + 4 && it.ends_with(&[0]));
        Ok(Self { bytes: bytes.ok_or("its BTF is cut short")?.to_vec(), strings })
    }

    fn string(&self, offset: usize) -> Result<&[u8], Damage> {
        let rest = self.bytes.get(self.strings + offset..).filter(|rest| !rest.is_empty());
        let string = rest.and_then(|rest| rest.split(|&byte| byte == 0).next());
        Ok(string.ok_or("a name lies outside its BTF")?)
    }

    fn add_string(&mut self, text: &str) -> usize {
        let offset = self.bytes.len() - self.strings;
        self.bytes.extend(text.bytes().chain([0]));
        set_field(&mut self.bytes, STRINGS_LENGTH, offset + text.len() + 1);
        offset
    }
}

/// The places in `.BTF.ext` that name a section. Each is followed by a count, and that many records.
fn section_names(extension: &[u8]) -> Result<Vec<usize>, Damage> {
    let header_length = field(extension, HEADER_LENGTH)?;
    let mut places = Vec::new();
    for (entry, least_size) in TABLES.into_iter().filter(|it| it.0 < header_length) {
        let start = header_length + field(extension, entry)?;
        let end = start + field(extension, entry + 4)?;
        if start == end {
            continue;
        }
        let (record_size, mut place) = (field(extension, start)?, start + 4);
        while place < end {
            places.push(place);
            let records = field(extension, place + 4)?.saturating_mul(record_size);
            place = records.saturating_add(place + 8);
        }
        if place != end || end > extension.len() || record_size < least_size {
            Err("a table in .BTF.ext does not match its length")?;
        }
    }
    Ok(places)
}

fn field(bytes: &[u8], offset: usize) -> Result<usize, Damage> {
    Ok(word(bytes, offset)? as usize)
}

/// For a field that has been read.
fn set_field(bytes: &mut [u8], offset: usize, value: usize) {
    bytes[offset..offset + 4].copy_from_slice(&(value as u32).to_ne_bytes());
}
