//! The types that an object's local variables have or point to, from its DWARF.

use std::collections::{BTreeSet, HashMap};

use bpf_metadata::types::{Field, Layout, Shape};
use gimli::{AttributeValue, DwAt, EndianSlice, NativeEndian, UnitOffset, UnitRef};

type Slice<'a> = EndianSlice<'a, NativeEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

const MOST_DEPTH: usize = 16;
/// A structure with more members and enumerators than this is the kernel's, and no message.
const MOST_PARTS: usize = 1024;

/// `sections` are by name. eBPF keeps each relocation's addend in place, and those of one object are
/// all from the start of a section, so none needs applying.
pub(super) fn types_of_variables(sections: &HashMap<String, Vec<u8>>) -> Vec<Layout> {
    let section = |id: gimli::SectionId| {
        let bytes = sections.get(id.name()).map_or(&[][..], Vec::as_slice);
        Ok::<_, gimli::Error>(EndianSlice::new(bytes, NativeEndian))
    };
    let Ok(dwarf) = gimli::Dwarf::load(section) else { return Vec::new() };
    let (mut headers, mut layouts) = (dwarf.units(), Vec::new());
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = dwarf.unit(header) else { continue };
        let unit = unit.unit_ref(&dwarf);
        let (mut entries, mut types) = (unit.entries(), BTreeSet::new());
        while let Ok(Some(entry)) = entries.next_dfs() {
            // Those at the top are globals, which BTF has.
            if entry.tag() == gimli::DW_TAG_variable && entry.depth() > 1 {
                types.extend(type_of(entry));
            }
        }
        for offset in types {
            layouts.extend(Types { unit, parts_left: MOST_PARTS }.layout(offset, "", 0, true));
        }
    }
    layouts
}

struct Types<'a> {
    unit: UnitRef<'a, Slice<'a>>,
    parts_left: usize,
}

impl<'a> Types<'a> {
    /// `alias` is the typedef that led here. With `follows`, a pointer stands for what it points to.
    fn layout(
        &mut self,
        offset: UnitOffset,
        alias: &str,
        depth: usize,
        follows: bool,
    ) -> Option<Layout> {
        let entry = self.unit.entry(offset).ok().filter(|_| depth < MOST_DEPTH)?;
        let (name, target, depth) = (self.name(&entry), type_of(&entry), depth + 1);
        let size = || number(&entry, gimli::DW_AT_byte_size);
        let shape = match entry.tag() {
            gimli::DW_TAG_typedef => return self.layout(target?, &name, depth, follows),
            gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type => {
                return self.layout(target?, alias, depth, follows);
            }
            gimli::DW_TAG_pointer_type if follows => return self.layout(target?, "", depth, false),
            gimli::DW_TAG_pointer_type => return Some(Layout { size: 8, shape: Shape::Pointer }),
            gimli::DW_TAG_base_type => match entry.attr_value(gimli::DW_AT_encoding)? {
                AttributeValue::Encoding(gimli::DW_ATE_boolean) => Shape::Boolean,
                AttributeValue::Encoding(gimli::DW_ATE_float) => Shape::Bytes,
                AttributeValue::Encoding(encoding) => Shape::Integer {
                    is_signed: matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char),
                },
                _ => return None,
            },
            gimli::DW_TAG_enumeration_type => {
                let base = target.and_then(|base| self.layout(base, "", depth, false));
                let is_signed =
                    base.is_some_and(|base| base.shape == Shape::Integer { is_signed: true });
                let enumerator = |child: &Entry<'a>| {
                    let value = child.attr_value(gimli::DW_AT_const_value)?;
                    let signed = || value.sdata_value().map(i64::cast_unsigned);
                    Some((self.name(child), value.udata_value().or_else(signed)?))
                };
                let children = self.children(offset)?;
                let enumerators = children.iter().filter_map(enumerator).collect();
                self.parts_left = self.parts_left.checked_sub(children.len())?;
                Shape::Enum { is_signed, enumerators }
            }
            gimli::DW_TAG_array_type => {
                let mut layout = self.layout(target?, "", depth, false)?;
                for dimension in self.children(offset)?.iter().rev().take(MOST_DEPTH) {
                    let count = number(dimension, gimli::DW_AT_count).unwrap_or(0);
                    let size =
                        layout.size.checked_mul(count).filter(|&size| size <= u32::MAX as usize)?;
                    layout = Layout::array(layout, size);
                }
                return Some(layout);
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type => {
                let children = self.children(offset)?;
                self.parts_left = self.parts_left.checked_sub(children.len())?;
                let members = children.iter().filter(|child| child.tag() == gimli::DW_TAG_member);
                let fields =
                    members.map(|member| self.field(member, depth)).collect::<Option<Vec<_>>>()?;
                return Some(Layout::composite(
                    if name.is_empty() { alias } else { &name },
                    size()?,
                    fields,
                ));
            }
            _ => return None,
        };
        Some(Layout { size: size()?, shape })
    }

    fn field(&mut self, member: &Entry<'a>, depth: usize) -> Option<Field> {
        let layout = self.layout(type_of(member)?, "", depth, false)?;
        let start = 8 * number(member, gimli::DW_AT_data_member_location).unwrap_or(0);
        let bit_width = number(member, gimli::DW_AT_bit_size).unwrap_or(0);
        let bit_offset = match number(member, gimli::DW_AT_bit_offset) {
            // The older form counts from the most significant bit of the bytes that hold it.
            Some(from_top) if cfg!(target_endian = "little") => {
                let holder = number(member, gimli::DW_AT_byte_size).unwrap_or(layout.size);
                (start + 8 * holder).checked_sub(from_top + bit_width)?
            }
            Some(from_top) => start + from_top,
            None => number(member, gimli::DW_AT_data_bit_offset).unwrap_or(start),
        };
        Some(Field { name: self.name(member), bit_offset, bit_width, layout })
    }

    fn children(&self, parent: UnitOffset) -> Option<Vec<Entry<'a>>> {
        let mut tree = self.unit.entries_tree(Some(parent)).ok()?;
        let (mut children, mut found) = (tree.root().ok()?.children(), Vec::new());
        while let Some(child) = children.next().ok()? {
            found.push(child.entry().clone());
        }
        Some(found)
    }

    fn name(&self, entry: &Entry<'a>) -> String {
        let name =
            entry.attr_value(gimli::DW_AT_name).and_then(|name| self.unit.attr_string(name).ok());
        name.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
    }
}

fn type_of(entry: &Entry<'_>) -> Option<UnitOffset> {
    match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

/// No size or offset in an eBPF program needs more than 32 bits.
fn number(entry: &Entry<'_>, name: DwAt) -> Option<usize> {
    Some(u32::try_from(entry.attr_value(name)?.udata_value()?).ok()? as usize)
}
