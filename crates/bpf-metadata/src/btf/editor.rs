//! The changes that a loader makes to an object's BTF.

use object::Endian;

use super::{Btf, COMMON_SIZE, ENUM, ENUM64, PROTOTYPE, SECTION, STRUCT, Type, UNION, VARIABLE};
use crate::Error;

const HEADER_SIZE: usize = 24;
/// Where the header has the size of the strings.
const STRINGS_SIZE_FIELD: usize = 20;
// A variable's linkage.
const GLOBAL: u32 = 1;
const EXTERNAL: u32 = 2;

/// A copy of BTF that is being changed. New names go at the end, so every other offset holds.
#[doc(hidden)]
#[derive(Debug)]
pub struct BtfEditor<'a> {
    original: Btf<'a>,
    /// It ends with the strings.
    edited: Vec<u8>,
}

impl<'a> BtfEditor<'a> {
    /// Is stricter than [`Btf::parse`], as the next reader may trust each offset.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Error> {
        let original = Btf::parse(bytes)?;
        let Btf { types, types_end, strings_start, strings, .. } = &original;
        let edited = bytes[..strings_start + strings.len()].to_vec();
        if edited.len() <= HEADER_SIZE || !strings.ends_with(&[0]) {
            return Err(Error::Btf { problem: "the names are cut short" });
        }
        if types.last().is_some_and(|last| last.end() != *types_end) || types_end > strings_start {
            return Err(Error::Btf { problem: "the types do not match their length" });
        }
        let editor = Self { original, edited };
        editor.original.types.iter().try_for_each(|described| editor.check_names(described))?;
        Ok(editor)
    }

    fn check_names(&self, described: &Type<'_>) -> Result<(), Error> {
        self.string(described.name)?;
        let words_per_member = match described.kind {
            STRUCT | UNION | ENUM64 => 3,
            ENUM | PROTOTYPE => 2,
            _ => return Ok(()),
        };
        for &name in described.rest.iter().step_by(words_per_member) {
            self.string(self.original.endian.read_u32(name))?;
        }
        Ok(())
    }

    fn string(&self, offset: u32) -> Result<&'a [u8], Error> {
        self.original.string(offset).ok_or(Error::Btf { problem: "a name lies past the end" })
    }

    /// The offset of what `renamed`, a list of old and new names, calls the string at `offset`.
    pub fn new_name(&mut self, offset: u32, renamed: &[(&str, String)]) -> Result<u32, Error> {
        let name = self.string(offset)?;
        let Some((_, new_name)) = renamed.iter().find(|(old, _)| old.as_bytes() == name) else {
            return Ok(offset);
        };
        let new_offset = self.strings_size();
        self.edited.extend(new_name.bytes().chain([0]));
        self.set_word(STRINGS_SIZE_FIELD, self.strings_size());
        Ok(new_offset)
    }

    /// Gives data sections their new names.
    pub fn rename_sections(&mut self, renamed: &[(&str, String)]) -> Result<(), Error> {
        let sections = self.original.types.iter().filter(|described| described.kind == SECTION);
        let names: Vec<_> = sections.map(|section| (section.position, section.name)).collect();
        for (position, old_name) in names {
            let name = self.new_name(old_name, renamed)?;
            self.set_word(position, name);
        }
        Ok(())
    }

    /// Makes each `extern` variable a global one.
    pub fn define_external_variables(&mut self) {
        let is_external = |described: &&Type<'_>| {
            described.kind == VARIABLE && self.original.first_word(described) == Some(EXTERNAL)
        };
        let variables = self.original.types.iter().filter(is_external);
        let linkages: Vec<_> = variables.map(|variable| variable.position + COMMON_SIZE).collect();
        for position in linkages {
            self.set_word(position, GLOBAL);
        }
    }

    /// The changed BTF.
    pub fn finish(self) -> Vec<u8> {
        self.edited
    }

    fn strings_size(&self) -> u32 {
        (self.edited.len() - self.original.strings_start) as u32
    }

    /// For a word that has been read.
    fn set_word(&mut self, position: usize, value: u32) {
        self.edited[position..position + 4].copy_from_slice(&self.original.endian.write_u32(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A variable `v` with that linkage, in a section whose name is at that offset.
    fn btf(linkage: u32, section_name: u32, strings: &[u8]) -> Vec<u8> {
        let header = [0xeb9f_0100, 24, 0, 40, 40, strings.len() as u32];
        let variable = [1, VARIABLE << 24, 0, linkage];
        let section = [section_name, SECTION << 24 | 1, 4, 1, 0, 4];
        let words = [&header[..], &variable, &section].concat();
        words.into_iter().flat_map(u32::to_be_bytes).chain(strings.iter().copied()).collect()
    }

    #[test]
    fn edits_keep_the_byte_order_and_the_other_offsets() {
        let bytes = btf(EXTERNAL, 3, b"\0v\0old\0");
        let mut editor = BtfEditor::new(&bytes).unwrap();
        editor.rename_sections(&[("old", "new".to_owned())]).unwrap();
        editor.define_external_variables();
        assert_eq!(editor.finish(), btf(GLOBAL, 7, b"\0v\0old\0new\0"));
    }

    #[test]
    fn a_name_past_the_end_is_refused() {
        let error = BtfEditor::new(&btf(GLOBAL, 7, b"\0v\0old\0")).unwrap_err();
        assert!(matches!(error, Error::Btf { problem: "a name lies past the end" }));
    }
}
