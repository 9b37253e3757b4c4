//! What an object file says, before it is loaded.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{Architecture, Object, ObjectSection, ObjectSymbol};

use crate::variables::{RODATA, VARIABLE_PREFIX, constants, contents, entry, is_string};
use crate::{Btf, Error};

/// The length of a kernel's build ID, a SHA-1 hash.
const BUILD_ID_SIZE: usize = 20;

/// The keys and values of an eBPF object file, in the order of their addresses.
///
/// Variables that are not strings are left out. An object built without `-g` has no types, so
/// there a string is whatever holds text and then only NULs.
pub fn from_object(object: &[u8]) -> Result<Vec<(String, String)>, Error> {
    let file = parse(object)?;
    let Some(rodata) = file.section_by_name(RODATA) else { return Ok(Vec::new()) };
    let data = rodata.data().map_err(Error::elf)?;
    let btf = section(&file, ".BTF")?.map(Btf::parse).transpose()?;
    let declared = btf.iter().flat_map(constants);
    let is_string: HashMap<_, _> =
        declared.map(|item| (item.declared.name(), is_string(&item))).collect();

    // Only the symbol table has the addresses: the compiler leaves those in BTF at zero.
    let mut symbols: Vec<_> =
        file.symbols().filter(|symbol| symbol.section_index() == Some(rodata.index())).collect();
    symbols.sort_by_key(ObjectSymbol::address);
    let mut entries = Vec::new();
    for symbol in symbols {
        let name = String::from_utf8_lossy(symbol.name_bytes().map_err(Error::elf)?);
        let Some(key) = name.strip_prefix(VARIABLE_PREFIX) else { continue };
        let bytes = contents(key, data, symbol.address(), symbol.size())?;
        if is_string.get(&*name).copied().unwrap_or_else(|| holds_text(bytes)) {
            entries.push(entry(key, bytes));
        }
    }
    Ok(entries)
}

/// The build ID of the kernel that an object was built for, if it has a `buildid` section.
pub fn kernel_build_id(object: &[u8]) -> Result<Option<Vec<u8>>, Error> {
    let Some(data) = section(&parse(object)?, "buildid")? else { return Ok(None) };
    // The ID is binary and may itself end in zeros, so only its length tells where the NUL is.
    match data.split_at_checked(BUILD_ID_SIZE) {
        Some((id, [] | [0])) => Ok(Some(id.to_vec())),
        _ => Err(Error::BuildIdSize { size: data.len() }),
    }
}

fn parse(object: &[u8]) -> Result<ElfFile64<'_>, Error> {
    let file = ElfFile64::parse(object).map_err(Error::elf)?;
    // Before eBPF had a machine number, LLVM wrote `EM_NONE`.
    match file.architecture() {
        Architecture::Bpf | Architecture::Unknown => Ok(file),
        _ => Err(Error::NotBpf),
    }
}

fn section<'a>(file: &ElfFile64<'a>, name: &str) -> Result<Option<&'a [u8]>, Error> {
    file.section_by_name(name).map(|section| section.data().map_err(Error::elf)).transpose()
}

fn holds_text(bytes: &[u8]) -> bool {
    let Some(end) = bytes.iter().position(|&byte| byte == 0) else { return false };
    let (text, padding) = bytes.split_at(end);
    let is_printable = |letter: char| !letter.is_control() || letter.is_ascii_whitespace();
    // All zeros is a number, unless it is the one byte of "".
    (end > 0 || bytes.len() == 1)
        && padding.iter().all(|&byte| byte == 0)
        && str::from_utf8(text).is_ok_and(|text| text.chars().all(is_printable))
}
