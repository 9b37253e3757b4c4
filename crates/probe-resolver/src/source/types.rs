//! What a variable's type says of its size, sign, name and members.

use super::die::{Die, MAX_HOPS};

/// A type, seen through its typedefs and qualifiers.
#[derive(Clone)]
pub(super) struct Type<'a> {
    die: Die<'a>,
    /// How many of an array's dimensions have been indexed already.
    indexed: usize,
}

pub(super) struct Member<'a> {
    pub(super) kind: Type<'a>,
    /// From the start of the structure, in the order of memory.
    pub(super) bit_offset: u64,
    /// Set for a bit field.
    pub(super) bit_width: Option<u64>,
}

impl<'a> Type<'a> {
    /// The type of a variable or member, or the one that a type is built on. `None` is `void`.
    pub(super) fn of(die: &Die<'a>) -> Option<Self> {
        let aliases = [
            gimli::DW_TAG_typedef,
            gimli::DW_TAG_const_type,
            gimli::DW_TAG_volatile_type,
            gimli::DW_TAG_restrict_type,
            gimli::DW_TAG_atomic_type,
        ];
        let mut chain = std::iter::successors(die.type_of(), Die::type_of).take(MAX_HOPS);
        Some(Self { die: chain.find(|die| !aliases.contains(&die.tag()))?, indexed: 0 })
    }

    pub(super) fn is_pointer(&self) -> bool {
        [
            gimli::DW_TAG_pointer_type,
            gimli::DW_TAG_reference_type,
            gimli::DW_TAG_rvalue_reference_type,
        ]
        .contains(&self.die.tag())
    }

    pub(super) fn is_big_endian(&self) -> bool {
        self.die.unit.dwarf.is_big_endian()
    }

    pub(super) fn is_array(&self) -> bool {
        self.die.tag() == gimli::DW_TAG_array_type
    }

    pub(super) fn has_members(&self) -> bool {
        [gimli::DW_TAG_structure_type, gimli::DW_TAG_class_type, gimli::DW_TAG_union_type]
            .contains(&self.die.tag())
    }

    pub(super) fn is_signed(&self) -> bool {
        use gimli::{AttributeValue::Encoding, DW_ATE_signed, DW_ATE_signed_char};
        let encoding = self.die.value(gimli::DW_AT_encoding);
        [Some(Encoding(DW_ATE_signed)), Some(Encoding(DW_ATE_signed_char))].contains(&encoding)
    }

    /// What a pointer points to, or an array holds.
    pub(super) fn element(&self) -> Option<Self> {
        if self.is_array() && self.indexed + 1 < self.dimensions().len() {
            return Some(Self { indexed: self.indexed + 1, ..self.clone() });
        }
        Self::of(&self.die)
    }

    /// In bytes.
    pub(super) fn size(&self) -> Option<u64> {
        let (mut kind, mut count) = (self.clone(), 1u64);
        for _ in 0..MAX_HOPS {
            if kind.is_pointer() {
                return count.checked_mul(kind.die.unit.raw.header.address_size().into());
            } else if !kind.is_array() {
                return count.checked_mul(kind.die.number(gimli::DW_AT_byte_size)?);
            }
            count = count.checked_mul((*kind.dimensions().get(kind.indexed)?)?)?;
            kind = kind.element()?;
        }
        None
    }

    fn dimensions(&self) -> Vec<Option<u64>> {
        let length = |range: &Die<'a>| {
            let from_bound = || range.number(gimli::DW_AT_upper_bound)?.checked_add(1);
            range.number(gimli::DW_AT_count).or_else(from_bound)
        };
        self.die.children().iter().map(length).collect()
    }

    /// Its members by name, with those of its anonymous members and base classes.
    pub(super) fn members(&self) -> Vec<(&'a str, Member<'a>)> {
        const MAX_NESTED: usize = 1024;
        let (mut members, mut nested) = (Vec::new(), vec![(self.clone(), 0u64)]);
        for index in 0..MAX_NESTED {
            let Some((owner, start)) = nested.get(index).cloned() else { break };
            for die in owner.die.children() {
                let is_base = die.tag() == gimli::DW_TAG_inheritance;
                if !is_base && die.tag() != gimli::DW_TAG_member {
                    continue;
                }
                let Some(mut member) = Member::read(&die) else { continue };
                member.bit_offset = member.bit_offset.wrapping_add(start);
                match die.name().filter(|_| !is_base) {
                    Some(name) => members.push((name, member)),
                    None => nested.push((member.kind, member.bit_offset)),
                }
            }
        }
        members
    }

    pub(super) fn name(&self) -> String {
        name(Some(self.die.clone()))
    }
}

impl<'a> Member<'a> {
    /// `None` if it has no fixed place, as a static member or a virtual base has not.
    fn read(die: &Die<'a>) -> Option<Self> {
        if die.entry.has_attr(gimli::DW_AT_declaration) {
            return None;
        }
        let kind = Type::of(die)?;
        let bit_width = die.number(gimli::DW_AT_bit_size);
        let mut bit_offset = match die.value(gimli::DW_AT_data_member_location) {
            Some(offset) => offset.udata_value()?.checked_mul(8)?,
            None => die.number(gimli::DW_AT_data_bit_offset).unwrap_or(0),
        };
        // The older form counts from the most significant bit of a container.
        if let Some(from_top) = die.entry.attr(gimli::DW_AT_bit_offset) {
            let from_top =
                from_top.udata_value().or_else(|| Some(from_top.sdata_value()? as u64))?;
            let container = die.number(gimli::DW_AT_byte_size).or_else(|| kind.size())?;
            bit_offset = bit_offset.wrapping_add(if die.unit.dwarf.is_big_endian() {
                from_top
            } else {
                container.wrapping_mul(8).wrapping_sub(from_top).wrapping_sub(bit_width?)
            });
        }
        Some(Self { kind, bit_offset, bit_width })
    }
}

/// A type's name as perf spells it: without qualifiers, and `int[]` for any array of `int`.
pub(super) fn name(kind: Option<Die<'_>>) -> String {
    let mut suffix = String::new();
    for die in std::iter::successors(kind, Die::type_of).take(MAX_HOPS) {
        let keyword = match die.tag() {
            gimli::DW_TAG_structure_type => "struct ",
            gimli::DW_TAG_union_type => "union ",
            gimli::DW_TAG_enumeration_type => "enum ",
            gimli::DW_TAG_subroutine_type => return format!("(function_type){suffix}"),
            _ if die.name().is_some() => "",
            tag => {
                let mark = match tag {
                    gimli::DW_TAG_pointer_type => "*",
                    gimli::DW_TAG_array_type => "[]",
                    gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => "&",
                    _ => "",
                };
                suffix.insert_str(0, mark);
                continue;
            }
        };
        return format!("{keyword}{}{suffix}", die.name().unwrap_or_default());
    }
    format!("void{suffix}")
}
