//! Checks the layout of `.BTF.ext`, and carries the new names of sections into it and `.BTF`.

use bpf_metadata::BtfEditor;
use object::{Object, ObjectSection};

use super::{Damage, EditedElf, File, word};

const MAGIC: u16 = 0xeb9f;
/// The header of `.BTF.ext` starts with a magic number, a version and its length.
const HEADER_LENGTH: usize = 4;
/// Where the header of `.BTF.ext` places the functions, lines and CO-RE relocations, and the least
/// size of a record of each.
const TABLES: [(usize, usize); 3] = [(8, 8), (16, 16), (24, 16)];

pub(super) fn adapt(
    file: &File<'_>,
    renamed: &[(&str, String)],
    copy: &mut EditedElf,
) -> Result<(), Damage> {
    let Some(section) = file.section_by_name(".BTF") else { return Ok(()) };
    // The editor takes either byte order, and aya-obj only this machine's.
    if !section.data()?.starts_with(&MAGIC.to_ne_bytes()) {
        Err("its BTF has the wrong magic number")?;
    }
    let mut btf = BtfEditor::new(section.data()?)?;
    btf.rename_sections(renamed)?;
    // An object is only loaded once we have defined all of these.
    btf.define_external_variables();
    if let Some(section) = file.section_by_name(".BTF.ext") {
        let mut extension = section.data()?.to_vec();
        for place in section_names(&extension)? {
            let name = btf.new_name(word(&extension, place)?, renamed)?;
            extension[place..place + 4].copy_from_slice(&name.to_ne_bytes());
        }
        copy.replace(section.index(), &extension)?;
    }
    copy.replace(section.index(), &btf.finish())
}

/// The places in `.BTF.ext` that name a section. Each is followed by a count, and that many records.
fn section_names(extension: &[u8]) -> Result<Vec<usize>, Damage> {
    let header_length = field(extension, HEADER_LENGTH)?;
    let mut places = Vec::new();
    for (entry, least_size) in TABLES.into_iter().filter(|&(entry, _)| entry < header_length) {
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
