//! How a C type lays out its bytes, apart from the BTF or DWARF that told it.

use crate::btf::types::{Kind, MOST_STEPS, Type};

/// The most members that one layout describes. The rest are plain bytes.
const MOST_MEMBERS: usize = 4096;

/// The layout of a C type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// In bytes.
    pub size: usize,
    /// What those bytes mean.
    pub shape: Shape,
}

/// What a type's bytes mean.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are C's")]
pub enum Shape {
    Integer {
        is_signed: bool,
    },
    Boolean,
    Pointer,
    Enum {
        is_signed: bool,
        enumerators: Vec<(String, u64)>,
    },
    /// An array of `char`, which may hold a string.
    Characters,
    Array(Box<Layout>),
    /// A structure or union.
    Composite {
        name: String,
        fields: Vec<Field>,
    },
    /// Anything else.
    Bytes,
}

/// A member. Those of an anonymous structure or union count as their parent's, as in C.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "their names say it")]
pub struct Field {
    pub name: String,
    pub bit_offset: usize,
    /// Zero unless it is a bit field.
    pub bit_width: usize,
    pub layout: Layout,
}

impl Layout {
    /// The layout of a type that has a size.
    pub fn of(described: Type<'_>) -> Option<Self> {
        let mut members_left = MOST_MEMBERS;
        Self::within(described, MOST_STEPS, &mut members_left)
    }

    /// Bytes that nothing describes.
    pub fn bytes(size: usize) -> Self {
        Self { size, shape: Shape::Bytes }
    }

    /// A structure or union. Members that have no name are replaced by their own.
    pub fn composite(name: &str, size: usize, members: impl IntoIterator<Item = Field>) -> Self {
        let mut fields = Vec::new();
        for member in members {
            match member.layout.shape {
                _ if !member.name.is_empty() => fields.push(member),
                Shape::Composite { fields: inner, .. } => {
                    fields.extend(inner.into_iter().map(|field| Field {
                        bit_offset: member.bit_offset.saturating_add(field.bit_offset),
                        ..field
                    }));
                }
                _ => {}
            }
        }
        Self { size, shape: Shape::Composite { name: name.to_owned(), fields } }
    }

    /// An array that takes `size` bytes.
    pub fn array(element: Self, size: usize) -> Self {
        let shape = match element.shape {
            Shape::Integer { is_signed: true } if element.size == 1 => Shape::Characters,
            _ => Shape::Array(Box::new(element)),
        };
        Self { size, shape }
    }

    /// The name of a structure or union, or of the typedef for an anonymous one.
    pub fn name(&self) -> &str {
        match &self.shape {
            Shape::Composite { name, .. } => name,
            _ => "",
        }
    }

    /// The members of a structure or union.
    pub fn fields(&self) -> &[Field] {
        match &self.shape {
            Shape::Composite { fields, .. } => fields,
            _ => &[],
        }
    }

    /// Whether it is a `u8`, of which an array may be an address as well as a string.
    pub(crate) fn is_byte(&self) -> bool {
        self.size == 1 && self.shape == Shape::Integer { is_signed: false }
    }

    fn within(written: Type<'_>, depth: usize, members_left: &mut usize) -> Option<Self> {
        let described = written.unqualified()?;
        let size = described.size()? as usize;
        let Some(depth) = depth.checked_sub(1) else { return Some(Self::bytes(size)) };
        let is_signed = described.is_signed();
        let shape = match described.kind() {
            Kind::Integer if described.is_boolean() => Shape::Boolean,
            Kind::Integer => Shape::Integer { is_signed },
            Kind::Pointer => Shape::Pointer,
            Kind::Enum | Kind::Enum64 => {
                let enumerators = described.enumerators().take(*members_left);
                let enumerators: Vec<_> =
                    enumerators.map(|(name, value)| (name.to_owned(), value)).collect();
                *members_left -= enumerators.len();
                Shape::Enum { is_signed, enumerators }
            }
            Kind::Array => {
                let element = Self::within(described.array()?.0, depth, members_left)?;
                return Some(Self::array(element, size));
            }
            Kind::Struct | Kind::Union => {
                let Some(left) = members_left.checked_sub(described.members().count()) else {
                    return Some(Self::bytes(size));
                };
                *members_left = left;
                let members = described.members().filter_map(|member| {
                    Some(Field {
                        name: member.name.to_owned(),
                        bit_offset: member.bit_offset as usize,
                        bit_width: member.bit_width as usize,
                        layout: Self::within(
                            written.sibling(member.type_id)?,
                            depth,
                            members_left,
                        )?,
                    })
                });
                return Some(Self::composite(nearest_name(written), size, members));
            }
            _ => Shape::Bytes,
        };
        Some(Self { size, shape })
    }
}

/// A structure's own name, or else that of the typedef nearest to it.
fn nearest_name(written: Type<'_>) -> &str {
    let steps = std::iter::successors(Some(written), |step| step.target()).take(MOST_STEPS);
    steps.map(Type::name).filter(|name| !name.is_empty()).last().unwrap_or_default()
}
