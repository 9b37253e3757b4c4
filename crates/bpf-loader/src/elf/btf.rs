//! Checks the layout of `.BTF` and `.BTF.ext`, and carries the new names of sections into them.

use object::{Object, ObjectSection};

use super::{Copy, Damage, File, word};

// Both headers start with a magic number, a version and their length.
const HEADER_LENGTH: usize = 4;
const TYPES_OFFSET: usize = 8;
const TYPES_LENGTH: usize = 12;
const STRINGS_OFFSET: usize = 16;
const STRINGS_LENGTH: usize = 20;
/// Where the header of `.BTF.ext` places the functions, lines and CO-RE relocations, and the least
/// size of a record of each.
const TABLES: [(usize, usize); 3] = [(8, 8), (16, 16), (24, 16)];

/// What every type starts with: its name, its kind and count, and a size or another type.
const TYPE_SIZE: usize = 12;
// Kinds of type.
const VARIABLE: usize = 14;
const SECTION: usize = 15;
// A variable's linkage.
const GLOBAL: usize = 1;
const EXTERNAL: usize = 2;

pub(super) fn adapt(
    file: &File<'_>,
    renamed: &[(&str, String)],
    copy: &mut Copy,
) -> Result<(), Damage> {
    let Some(section) = file.section_by_name(".BTF") else { return Ok(()) };
    let mut btf = Btf::new(section.data()?)?;
    let new_name = |btf: &mut Btf, old| -> Result<_, Damage> {
        let name = btf.string(old)?;
        let found = renamed.iter().find(|it| it.0.as_bytes() == name);
        Ok(found.map_or(old, |(_, new_name)| btf.add_string(new_name)))
    };
    for (place, kind) in btf.types()? {
        if kind == SECTION {
            let old = field(&btf.bytes, place)?;
            let name = new_name(&mut btf, old)?;
            set_field(&mut btf.bytes, place, name);
        } else if kind == VARIABLE && field(&btf.bytes, place + TYPE_SIZE)? == EXTERNAL {
            // An object is only loaded once we have defined all of these.
            set_field(&mut btf.bytes, place + TYPE_SIZE, GLOBAL);
        }
    }
    if let Some(section) = file.section_by_name(".BTF.ext") {
        let mut extension = section.data()?.to_vec();
        for place in section_names(&extension)? {
            let name = new_name(&mut btf, field(&extension, place)?)?;
            set_field(&mut extension, place, name);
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

    /// Where each type starts, and its kind.
    fn types(&self) -> Result<Vec<(usize, usize)>, Damage> {
        let field = |offset| field(&self.bytes, offset);
        let mut place = field(HEADER_LENGTH)? + field(TYPES_OFFSET)?;
        let (end, mut types) = (place + field(TYPES_LENGTH)?, Vec::new());
        while place < end {
            self.string(field(place)?)?;
            let (kind, count) = (field(place + 4)? >> 24 & 0x1f, field(place + 4)? & 0xffff);
            types.push((place, kind));
            // The bytes that follow, and those for each member, and whether members have names.
            let (fixed, each, are_named) = match kind {
                1 | VARIABLE | 17 => (4, 0, false),
                3 => (12, 0, false),
                4 | 5 | 19 => (0, 12, true),
                6 | 13 => (0, 8, true),
                SECTION => (0, 12, false),
                _ => (0, 0, false),
            };
            place += TYPE_SIZE + fixed;
            for member in (0..count).filter(|_| are_named) {
                self.string(field(place + member * each)?)?;
            }
            place += count * each;
        }
        if place != end || end > self.strings {
            Err("the types in its BTF do not match their length")?;
        }
        Ok(types)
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
        if start == end && end <= extension.len() {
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
