//! BTF, the types of eBPF objects and of the kernel: see the kernel's `Documentation/bpf/btf.rst`.

pub(crate) mod extension;
pub(crate) mod for_kernel;
pub(crate) mod types;
pub(crate) mod writer;

use std::ffi::CStr;

use object::{Endian, Endianness};

use crate::Error;
use types::{Kind, Type};

/// Damaged types could hold themselves.
const MOST_UNNAMED_LEVELS: u32 = 4;

/// Type information: a `.BTF` section, or what the kernel keeps of one.
#[derive(Debug)]
pub struct Btf<'a> {
    endian: Endianness,
    /// What a module's types and names continue.
    base: Option<&'a Btf<'a>>,
    /// The ID of `entries[0]`. 0 is `void`, which has no entry.
    first_id: u32,
    entries: Vec<Entry<'a>>,
    strings: &'a [u8],
}

/// A type as it is stored.
#[derive(Debug)]
struct Entry<'a> {
    name: u32,
    /// Its kind, a flag, and a count or a linkage.
    info: u32,
    size_or_type: u32,
    kind: Kind,
    /// The words that follow the three that every type has.
    rest: &'a [[u8; 4]],
}

const VOID: Entry<'static> =
    Entry { name: 0, info: 0, size_or_type: 0, kind: Kind::Void, rest: &[] };

impl<'a> Btf<'a> {
    /// Indexes the types in `bytes`, whose magic number tells their byte order.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let damaged = |problem| Error::Btf { problem };
        let endian = match bytes {
            [0x9f, 0xeb, ..] => Endianness::Little,
            [0xeb, 0x9f, ..] => Endianness::Big,
            _ => return Err(damaged("the magic number is wrong")),
        };
        let header = bytes.as_chunks().0.first_chunk().ok_or(damaged("the header is cut short"))?;
        let [_, header_size, types_start, types_size, strings_start, strings_size] =
            header.map(|word| endian.read_u32(word) as usize);
        let part = |start, size| {
            let part = bytes.get(header_size..).and_then(|body| body.get(start..)?.get(..size));
            part.ok_or(damaged("the types or their names lie past the end"))
        };

        let mut words = part(types_start, types_size)?.as_chunks().0;
        // The kernel's types take about seven words each.
        let mut entries = Vec::with_capacity(words.len() / 6);
        while let Some((common, after)) = words.split_first_chunk() {
            let [name, info, size_or_type] = common.map(|word| endian.read_u32(word));
            let number = info >> 24 & 0x1f;
            let Some(kind) = Kind::of_number(number) else {
                return Err(Error::UnknownKind { id: entries.len() + 1, kind: number });
            };
            let length = kind.words_after(info as usize & 0xffff);
            let (rest, next) =
                after.split_at_checked(length).ok_or(damaged("the last type is cut short"))?;
            entries.push(Entry { name, info, size_or_type, kind, rest });
            words = next;
        }
        let strings = part(strings_start, strings_size)?;
        Ok(Self { endian, base: None, first_id: 1, entries, strings })
    }

    /// Indexes a module's types, which refer to the kernel's in `base`.
    #[doc(hidden)]
    pub fn parse_split(bytes: &'a [u8], base: &'a Self) -> Result<Self, Error> {
        let first_id = base.first_id + base.entries.len() as u32;
        Ok(Self { base: Some(base), first_id, ..Self::parse(bytes)? })
    }

    /// The name of the function with this type ID, as a program's function info gives it.
    pub fn function_name(&self, type_id: u32) -> Option<&'a str> {
        self.name_if(type_id, Kind::Function)
    }

    /// The name of the data section with this type ID, as a map's value type gives it.
    pub fn section_name(&self, type_id: u32) -> Option<&'a str> {
        self.name_if(type_id, Kind::Section)
    }

    fn name_if(&self, type_id: u32, kind: Kind) -> Option<&'a str> {
        self.text(self.get(type_id).filter(|found| found.kind() == kind)?.entry.name)
    }

    /// Where a member of a structure is, in bytes. `members` leads through structures inside it.
    #[doc(hidden)]
    pub fn offset_of(&self, structure: &str, members: &[&str]) -> Option<u32> {
        let (mut outer, mut bits) = (self.named(Kind::Struct, structure).next()?, 0_u32);
        for &wanted in members {
            let (offset, inner) = self.member_of(outer, wanted, MOST_UNNAMED_LEVELS)?;
            (outer, bits) = (inner, bits.checked_add(offset)?);
        }
        Some(bits / 8)
    }

    /// The offset in bits and the type of a member, which as in C may be inside one that has no name.
    fn member_of(&self, outer: Type<'_>, wanted: &str, levels: u32) -> Option<(u32, Type<'_>)> {
        outer.members().find_map(|member| {
            let inner = || self.get(member.type_id)?.unqualified();
            if member.name == wanted {
                return Some((member.bit_offset, inner()?));
            }
            let levels = levels.checked_sub(1).filter(|_| member.name.is_empty())?;
            let (offset, found) = self.member_of(inner()?, wanted, levels)?;
            Some((member.bit_offset.checked_add(offset)?, found))
        })
    }

    /// The type with this ID.
    #[doc(hidden)]
    pub fn get(&self, id: u32) -> Option<Type<'_>> {
        let entry = match id.checked_sub(self.first_id) {
            Some(index) => self.entries.get(index as usize)?,
            None => self.base.map_or(Some(&VOID), |base| Some(base.get(id)?.entry))?,
        };
        Some(Type { btf: self, id, entry })
    }

    /// Its types, without those of its base.
    #[doc(hidden)]
    pub fn types(&self) -> impl Iterator<Item = Type<'_>> {
        (self.first_id..).zip(&self.entries).map(|(id, entry)| Type { btf: self, id, entry })
    }

    /// Those of its [types](Self::types) that have this kind and name.
    #[doc(hidden)]
    pub fn named<'s>(&'s self, kind: Kind, name: &str) -> impl Iterator<Item = Type<'s>> {
        self.types().filter(move |found| found.is(kind, name))
    }

    /// The name or source line at an offset in its strings.
    #[doc(hidden)]
    pub fn text(&self, offset: u32) -> Option<&'a str> {
        CStr::from_bytes_until_nul(self.strings_from(offset)?).ok()?.to_str().ok()
    }

    fn strings_from(&self, offset: u32) -> Option<&'a [u8]> {
        let inherited = self.base.map_or(&[][..], |base| base.strings);
        match (offset as usize).checked_sub(inherited.len()) {
            Some(offset) => self.strings.get(offset..),
            None => inherited.get(offset as usize..),
        }
    }
}

/// The header, then the words of the types, then their names.
fn assemble(endian: Endianness, types: &[u32], strings: &[u8]) -> Vec<u8> {
    const HEADER_SIZE: u32 = 24;
    let types_size = 4 * types.len() as u32;
    let header = [HEADER_SIZE, 0, types_size, types_size, strings.len() as u32];
    let mut bytes = endian.write_u16(0xeb9f).to_vec();
    // The version, and no flags.
    bytes.extend([1, 0]);
    bytes.extend(header.iter().chain(types).flat_map(|&word| endian.write_u32(word)));
    bytes.extend(strings);
    bytes
}
