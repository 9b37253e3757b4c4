//! As much of BTF as names variables and functions: see the kernel's `Documentation/bpf/btf.rst`.

mod editor;

use object::{Endian, Endianness};

use crate::Error;
pub use editor::BtfEditor;

const INT: u32 = 1;
const POINTER: u32 = 2;
const ARRAY: u32 = 3;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const ENUM: u32 = 6;
const FORWARD: u32 = 7;
const TYPEDEF: u32 = 8;
const VOLATILE: u32 = 9;
const CONST: u32 = 10;
const RESTRICT: u32 = 11;
const FUNCTION: u32 = 12;
const PROTOTYPE: u32 = 13;
const VARIABLE: u32 = 14;
const SECTION: u32 = 15;
const FLOAT: u32 = 16;
const DECLARATION_TAG: u32 = 17;
const TYPE_TAG: u32 = 18;
const ENUM64: u32 = 19;

/// The bytes that every type starts with: its name, its kind and count, and a size or another type.
const COMMON_SIZE: usize = 12;
/// The bit of an integer's encoding that makes it a `_Bool`.
const BOOLEAN: u32 = 4 << 24;
/// The kernel's own limit on a chain of qualifiers. It also ends a cycle.
const MOST_QUALIFIERS: usize = 32;

/// Type information: a `.BTF` section, or what the kernel keeps of one.
#[derive(Debug)]
pub struct Btf<'a> {
    endian: Endianness,
    /// Type N is at index N - 1, since 0 is `void`.
    types: Vec<Type<'a>>,
    /// Where the header says that the types end.
    types_end: usize,
    strings_start: usize,
    strings: &'a [u8],
}

#[derive(Debug)]
struct Type<'a> {
    /// Where it starts, counting from the start of the header.
    position: usize,
    name: u32,
    kind: u32,
    size_or_type: u32,
    /// The words that follow the three that every type has.
    rest: &'a [[u8; 4]],
}

/// A variable of a data section.
pub(crate) struct Variable<'a> {
    pub(crate) name: &'a str,
    /// Zero in an object file, until a loader fills it in.
    pub(crate) offset: u32,
    pub(crate) size: u32,
    pub(crate) is_string: bool,
}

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
        let (mut types, mut position) = (Vec::new(), header_size + types_start);
        while let Some((common, after)) = words.split_first_chunk() {
            let [name, info, size_or_type] = common.map(|word| endian.read_u32(word));
            let kind = info >> 24 & 0x1f;
            let length = words_after(kind, info as usize & 0xffff)
                .ok_or(Error::UnknownKind { id: types.len() + 1, kind })?;
            let (rest, next) =
                after.split_at_checked(length).ok_or(damaged("the last type is cut short"))?;
            let parsed = Type { position, name, kind, size_or_type, rest };
            (position, words) = (parsed.end(), next);
            types.push(parsed);
        }
        let strings = part(strings_start, strings_size)?;
        let types_end = header_size + types_start + types_size;
        Ok(Self { endian, types, types_end, strings_start: header_size + strings_start, strings })
    }

    /// The name of the function with this type ID, as a program's function info gives it.
    pub fn function_name(&self, type_id: u32) -> Option<&'a str> {
        self.name(self.of_kind(type_id, FUNCTION)?)
    }

    /// The name of the data section with this type ID, as a map's value type gives it.
    pub fn section_name(&self, type_id: u32) -> Option<&'a str> {
        self.name(self.of_kind(type_id, SECTION)?)
    }

    /// Where a member of a structure is, in bytes. `members` leads through structures inside it.
    #[doc(hidden)]
    pub fn offset_of(&self, structure: &str, members: &[&str]) -> Option<u32> {
        let is_wanted =
            |found: &&Type<'_>| found.kind == STRUCT && self.name(found) == Some(structure);
        let (mut outer, mut bits) = (self.types.iter().find(is_wanted)?, 0_u32);
        for wanted in members {
            let all = outer.rest.as_chunks().0.iter().filter(|_| outer.kind == STRUCT);
            let mut all = all.map(|member: &[_; 3]| member.map(|word| self.endian.read_u32(word)));
            let [_, id, place] =
                all.find(|&[name, ..]| self.string(name) == Some(wanted.as_bytes()))?;
            // Above the offset is the width of a bit field.
            bits = bits.checked_add(place & 0xff_ffff)?;
            outer = self.unqualified(id)?;
        }
        Some(bits / 8)
    }

    /// The variables of the data section with this name.
    pub(crate) fn variables(&self, section: &str) -> impl Iterator<Item = Variable<'a>> {
        let found = self
            .types
            .iter()
            .find(|described| described.kind == SECTION && self.name(described) == Some(section));
        let entries = found.map_or(&[][..], |section| section.rest.as_chunks().0);
        entries.iter().filter_map(|entry| {
            let [id, offset, size] = entry.map(|word| self.endian.read_u32(word));
            let variable = self.of_kind(id, VARIABLE)?;
            let is_string = self.is_string(variable.size_or_type).unwrap_or(false);
            Some(Variable { name: self.name(variable)?, offset, size, is_string })
        })
    }

    /// Whether the type is an array of one-byte integers: clang does not mark `char` as such.
    fn is_string(&self, id: u32) -> Option<bool> {
        let array = self.unqualified(id).filter(|array| array.kind == ARRAY)?;
        let element = self.unqualified(self.first_word(array)?)?;
        let is_byte = element.kind == INT && element.size_or_type == 1;
        Some(is_byte && self.first_word(element)? & BOOLEAN == 0)
    }

    fn unqualified(&self, id: u32) -> Option<&Type<'a>> {
        std::iter::successors(self.get(id), |qualifier| self.get(qualifier.size_or_type))
            .take(MOST_QUALIFIERS)
            .find(|described| {
                !matches!(described.kind, TYPEDEF | VOLATILE | CONST | RESTRICT | TYPE_TAG)
            })
    }

    fn get(&self, id: u32) -> Option<&Type<'a>> {
        self.types.get(id.checked_sub(1)? as usize)
    }

    fn of_kind(&self, id: u32, kind: u32) -> Option<&Type<'a>> {
        self.get(id).filter(|found| found.kind == kind)
    }

    fn first_word(&self, of: &Type<'_>) -> Option<u32> {
        Some(self.endian.read_u32(*of.rest.first()?))
    }

    fn name(&self, of: &Type<'_>) -> Option<&'a str> {
        str::from_utf8(self.string(of.name)?).ok()
    }

    fn string(&self, offset: u32) -> Option<&'a [u8]> {
        let tail = self.strings.get(offset as usize..)?;
        Some(std::ffi::CStr::from_bytes_until_nul(tail).ok()?.to_bytes())
    }
}

impl Type<'_> {
    fn end(&self) -> usize {
        self.position + COMMON_SIZE + 4 * self.rest.len()
    }
}

/// How many words follow the common part of a type that has `members` members.
fn words_after(kind: u32, members: usize) -> Option<usize> {
    Some(match kind {
        POINTER | FORWARD | TYPEDEF | VOLATILE | CONST | RESTRICT | FUNCTION | FLOAT | TYPE_TAG => {
            0
        }
        INT | VARIABLE | DECLARATION_TAG => 1,
        ARRAY => 3,
        ENUM | PROTOTYPE => 2 * members,
        STRUCT | UNION | SECTION | ENUM64 => 3 * members,
        _ => return None,
    })
}
