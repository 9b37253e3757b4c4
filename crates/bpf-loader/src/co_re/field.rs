//! Finds the field that a program names in one of the kernel's types.

use std::fmt;

use bpf_metadata::types::{Kind, Member, Type};

use super::compare::fields_are_compatible;
use super::{Answer, Width};

/// The deepest nesting of anonymous structures and unions that is searched.
const MOST_DEPTH: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldQuestion {
    Offset,
    Size,
    Exists,
    IsSigned,
    /// With the next, what turns the bytes that hold a bit field into its value.
    LeftShift,
    RightShift,
}

/// An expression such as `pointer[0].outer.array[3]`.
pub(super) struct Access<'a> {
    first_index: u32,
    steps: Vec<Step<'a>>,
    /// The type that the object expects at the end.
    last: Type<'a>,
}

enum Step<'a> {
    /// Anonymous members are no steps, as the kernel may nest its own differently.
    Member(&'a str, Type<'a>),
    Element(u32),
}

/// A place in the kernel's type.
struct Found<'k> {
    of_type: Type<'k>,
    bit_offset: u64,
    /// Zero unless it is a bit field.
    bit_width: u32,
}

impl<'a> Access<'a> {
    /// `indexes` is like `0:2:3`: an element of the pointer, then members or elements.
    pub(super) fn read(root: Type<'a>, indexes: &str) -> Option<Self> {
        let mut indexes = indexes.split(':').map(|index| index.parse::<u32>().ok());
        let first_index = indexes.next()??;
        let (mut steps, mut last) = (Vec::new(), root.unqualified()?);
        for index in indexes {
            if let Some((element, _length)) = last.array() {
                last = element.unqualified()?;
                steps.push(Step::Element(index?));
            } else {
                let member = last.members().nth(index? as usize)?;
                last = last.of_member(&member)?;
                steps.extend((!member.name.is_empty()).then_some(Step::Member(member.name, last)));
            }
        }
        Some(Self { first_index, steps, last })
    }

    pub(super) fn answer(&self, question: FieldQuestion, root: Type<'_>) -> Option<Answer> {
        let found = self.find_in(root)?;
        if question == FieldQuestion::Exists {
            return Some(1.into());
        }
        let (offset, size) = found.bytes()?;
        let bits = if found.bit_width == 0 { 8 * size } else { found.bit_width.into() };
        let skipped = found.bit_offset - 8 * offset;
        Some(match question {
            FieldQuestion::Offset if found.bit_width == 0 => {
                Answer { value: offset, width: width_change(self.last, found.of_type) }
            }
            FieldQuestion::Offset => offset.into(),
            FieldQuestion::Size => size.into(),
            FieldQuestion::IsSigned => u64::from(found.of_type.is_signed()).into(),
            FieldQuestion::LeftShift if cfg!(target_endian = "little") => {
                64_u64.checked_sub(skipped + bits)?.into()
            }
            FieldQuestion::LeftShift => (8 * 8_u64.checked_sub(size)? + skipped).into(),
            FieldQuestion::RightShift | FieldQuestion::Exists => 64_u64.checked_sub(bits)?.into(),
        })
    }

    fn find_in<'k>(&self, root: Type<'k>) -> Option<Found<'k>> {
        let mut found = Found { of_type: root.unqualified()?, bit_offset: 0, bit_width: 0 };
        found.skip_elements(self.first_index)?;
        for step in &self.steps {
            match *step {
                Step::Member(name, ours) => {
                    let member = member_named(found.of_type, name, MOST_DEPTH)?;
                    found.of_type = found.of_type.of_member(&member)?;
                    found.bit_offset = found.bit_offset.checked_add(member.bit_offset.into())?;
                    found.bit_width = member.bit_width;
                    if !fields_are_compatible(ours, found.of_type) {
                        return None;
                    }
                }
                Step::Element(index) => {
                    // An array with no length goes on past its structure.
                    let array = found.of_type.array();
                    let (element, _) =
                        array.filter(|&(_, length)| length == 0 || index < length)?;
                    found.of_type = element.unqualified()?;
                    found.skip_elements(index)?;
                }
            }
        }
        Some(found)
    }
}

impl Found<'_> {
    fn skip_elements(&mut self, count: u32) -> Option<()> {
        if count > 0 {
            let bits = (8 * u64::from(self.of_type.size()?)).checked_mul(count.into())?;
            self.bit_offset = self.bit_offset.checked_add(bits)?;
        }
        Some(())
    }

    /// The offset and size of the bytes to load: for a bit field, the least aligned ones around it.
    fn bytes(&self) -> Option<(u64, u64)> {
        let (first_byte, own_size) = (self.bit_offset / 8, u64::from(self.of_type.size()?));
        if self.bit_width == 0 {
            return Some((first_byte, own_size));
        }
        let end = self.bit_offset.checked_add(self.bit_width.into())?;
        let sizes = [1, 2, 4, 8].into_iter().filter(|&size| size >= own_size);
        let mut loads = sizes.map(|size| (first_byte / size * size, size));
        loads.find(|(offset, size)| end.div_ceil(8) <= offset + size)
    }
}

/// Its offset is from the start of `outer`, through any anonymous members.
fn member_named<'k>(outer: Type<'k>, name: &str, depth: usize) -> Option<Member<'k>> {
    outer.members().find_map(|member| {
        if !member.name.is_empty() {
            return (member.name == name).then_some(member);
        }
        let inner = member_named(outer.of_member(&member)?, name, depth.checked_sub(1)?)?;
        Some(Member { bit_offset: member.bit_offset.checked_add(inner.bit_offset)?, ..inner })
    })
}

fn width_change(ours: Type<'_>, theirs: Type<'_>) -> Width {
    let (Some(ours), Some(theirs)) = (innermost(ours), innermost(theirs)) else {
        return Width::Unsuitable;
    };
    let is_unsigned = |field: Type<'_>| field.kind() == Kind::Integer && !field.is_signed();
    match (ours.size(), theirs.size()) {
        (our_size, their_size) if our_size == their_size => Width::Same,
        (Some(our_size), Some(kernels)) if is_unsigned(ours) && is_unsigned(theirs) => {
            Width::Changed { ours: our_size, kernels }
        }
        _ => Width::Unsuitable,
    }
}

/// A load at the offset of an array is of its first element.
fn innermost(field: Type<'_>) -> Option<Type<'_>> {
    let elements = std::iter::successors(Some(field), |outer| outer.array()?.0.unqualified());
    elements.take(MOST_DEPTH).find(|element| element.kind() != Kind::Array)
}

impl fmt::Display for Access<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Member(name, _) if position == 0 => write!(f, "{name}"),
            Step::Member(name, _) => write!(f, ".{name}"),
            Step::Element(index) => write!(f, "[{index}]"),
        })
    }
}
