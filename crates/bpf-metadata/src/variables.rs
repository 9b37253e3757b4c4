//! Metadata variables as keys and values.

use crate::types::{Kind, SectionItem};
use crate::{Btf, Error};

/// What the name of every metadata variable begins with. The rest of the name is its key.
pub const VARIABLE_PREFIX: &str = "bpf_metadata_";

pub(crate) const RODATA: &str = ".rodata";

/// The keys and values of a loaded program, from its `.rodata` map's BTF and contents.
///
/// They are in the order of their addresses. Variables that are not strings are left out.
pub fn from_loaded(btf: &Btf<'_>, rodata: &[u8]) -> Result<Vec<(String, String)>, Error> {
    let mut entries = Vec::new();
    for item in constants(btf).filter(is_string) {
        if let Some(key) = item.declared.name().strip_prefix(VARIABLE_PREFIX) {
            let bytes = contents(key, rodata, item.offset.into(), item.size.into())?;
            entries.push(entry(key, bytes));
        }
    }
    Ok(entries)
}

pub(crate) fn constants<'a>(btf: &'a Btf<'a>) -> impl Iterator<Item = SectionItem<'a>> {
    btf.named(Kind::Section, RODATA).take(1).flat_map(|section| section.items())
}

pub(crate) fn is_string(item: &SectionItem<'_>) -> bool {
    item.declared.target().is_some_and(|of_type| of_type.is_string())
}

pub(crate) fn contents<'a>(
    key: &str,
    rodata: &'a [u8],
    offset: u64,
    size: u64,
) -> Result<&'a [u8], Error> {
    object::ReadRef::read_bytes_at(rodata, offset, size)
        .map_err(|()| Error::VariableOutOfBounds { key: key.to_owned() })
}

/// A string ends at its first NUL, or fills its array.
pub(crate) fn entry(key: &str, bytes: &[u8]) -> (String, String) {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    (key.to_owned(), String::from_utf8_lossy(text).into_owned())
}
