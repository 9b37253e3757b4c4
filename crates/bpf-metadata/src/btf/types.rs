//! One type of BTF, and the types that it leads to.

use object::Endian;

use super::{Btf, Entry};

/// The kernel's own limit on a chain of types. It also ends a cycle.
pub(crate) const MOST_STEPS: usize = 32;

// The bits of an integer's encoding.
pub(super) const SIGNED: u32 = 1 << 24;
pub(super) const BOOLEAN: u32 = 4 << 24;
/// The bit beside the kind, whose meaning depends on that.
pub(super) const FLAG: u32 = 1 << 31;

/// A `BTF_KIND_*`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are the kernel's")]
pub enum Kind {
    Void,
    Integer,
    Pointer,
    Array,
    Struct,
    Union,
    Enum,
    Forward,
    Typedef,
    Volatile,
    Const,
    Restrict,
    Function,
    Prototype,
    Variable,
    Section,
    Float,
    DeclarationTag,
    TypeTag,
    Enum64,
}

impl Kind {
    pub(super) fn of_number(number: u32) -> Option<Self> {
        use Kind::*;
        const STORED: [Kind; 19] = [
            Integer,
            Pointer,
            Array,
            Struct,
            Union,
            Enum,
            Forward,
            Typedef,
            Volatile,
            Const,
            Restrict,
            Function,
            Prototype,
            Variable,
            Section,
            Float,
            DeclarationTag,
            TypeTag,
            Enum64,
        ];
        STORED.get(number.checked_sub(1)? as usize).copied()
    }

    /// The second word of a type that has this count of members, or this linkage.
    pub(super) fn info(self, count: usize) -> u32 {
        (self as u32) << 24 | count as u32
    }

    /// How many words follow the common part of a type that has `members` members.
    pub(super) fn words_after(self, members: usize) -> usize {
        match self {
            Self::Integer | Self::Variable | Self::DeclarationTag => 1,
            Self::Array => 3,
            Self::Enum | Self::Prototype => 2 * members,
            Self::Struct | Self::Union | Self::Section | Self::Enum64 => 3 * members,
            _ => 0,
        }
    }

    /// Whether it has members.
    pub fn is_composite(self) -> bool {
        matches!(self, Self::Struct | Self::Union)
    }

    /// Whether it has enumerators, of either width.
    pub fn is_enum(self) -> bool {
        matches!(self, Self::Enum | Self::Enum64)
    }

    /// Whether it only qualifies or renames another type.
    fn is_alias(self) -> bool {
        matches!(
            self,
            Self::Typedef | Self::Volatile | Self::Const | Self::Restrict | Self::TypeTag
        )
    }
}

/// Where a variable or function is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are C's")]
pub enum Linkage {
    Static,
    Global,
    Extern,
}

/// A type. Whatever damage makes unreadable is `None`, or an empty name.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub(super) btf: &'a Btf<'a>,
    pub(super) id: u32,
    pub(super) entry: &'a Entry<'a>,
}

/// A member of a structure or union.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "their names say it")]
pub struct Member<'a> {
    pub name: &'a str,
    pub type_id: u32,
    pub bit_offset: u32,
    /// Zero unless it is a bit field.
    pub bit_width: u32,
}

/// What a data section holds at one place.
#[derive(Clone, Copy)]
pub struct SectionItem<'a> {
    /// A variable, or an `extern` function.
    pub declared: Type<'a>,
    /// In an object file it is zero unless the variable is `static`.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
}

impl<'a> Type<'a> {
    /// Its number in its BTF.
    pub fn id(self) -> u32 {
        self.id
    }

    /// Its kind.
    pub fn kind(self) -> Kind {
        self.entry.kind
    }

    /// Empty if it has none.
    pub fn name(self) -> &'a str {
        self.text(self.entry.name)
    }

    /// Is quicker than reading its name, which counts in a search of all the kernel's types.
    pub fn name_starts_with(self, prefix: &str) -> bool {
        let name = self.btf.strings_from(self.entry.name).unwrap_or_default();
        // Most differ in the first letter, which spares a call of `memcmp`.
        (prefix.is_empty() || name.first() == prefix.as_bytes().first())
            && name.starts_with(prefix.as_bytes())
    }

    /// Whether it has this kind and name.
    pub fn is(self, kind: Kind, name: &str) -> bool {
        self.kind() == kind && self.name_starts_with(name) && self.name() == name
    }

    /// Another type of the same BTF.
    pub fn sibling(self, id: u32) -> Option<Self> {
        self.btf.get(id)
    }

    /// What a pointer, alias or variable is of, a function's prototype, or a prototype's result.
    pub fn target(self) -> Option<Self> {
        use Kind::{DeclarationTag, Function, Pointer, Prototype, Variable};
        let has_target = self.kind().is_alias()
            || matches!(self.kind(), Pointer | Function | Prototype | Variable | DeclarationTag);
        self.sibling(self.entry.size_or_type).filter(|_| has_target)
    }

    /// Itself, without typedefs and qualifiers.
    pub fn unqualified(self) -> Option<Self> {
        let chain = std::iter::successors(Some(self), |alias| alias.target());
        chain.take(MOST_STEPS).find(|step| !step.kind().is_alias())
    }

    /// The unqualified type of a member.
    pub fn of_member(self, member: &Member<'_>) -> Option<Self> {
        self.sibling(member.type_id)?.unqualified()
    }

    /// The bytes that a value takes in a 64-bit program.
    pub fn size(self) -> Option<u32> {
        let (mut current, mut count) = (self, 1_u32);
        for _ in 0..MOST_STEPS {
            current = current.unqualified()?;
            match current.kind() {
                Kind::Pointer => return count.checked_mul(8),
                Kind::Variable => current = current.target()?,
                Kind::Array => {
                    let (element, length) = current.array()?;
                    (current, count) = (element, count.checked_mul(length)?);
                }
                Kind::Void | Kind::Forward | Kind::Function | Kind::Prototype => return None,
                Kind::DeclarationTag => return None,
                _ => return count.checked_mul(current.entry.size_or_type),
            }
        }
        None
    }

    /// An array's element and length.
    pub fn array(self) -> Option<(Self, u32)> {
        let [element, _index, length] = self.records(Kind::Array).next()?;
        Some((self.sibling(element)?, length))
    }

    /// The members of a structure or union.
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        let records = self.records(Kind::Struct).chain(self.records(Kind::Union));
        records.map(move |[name, type_id, place]| {
            let (bit_width, bit_offset) =
                if self.has_flag() { (place >> 24, place & 0xff_ffff) } else { (0, place) };
            Member { name: self.text(name), type_id, bit_offset, bit_width }
        })
    }

    /// The names and values of an enumeration. Those of a signed one are sign-extended.
    pub fn enumerators(self) -> impl Iterator<Item = (&'a str, u64)> {
        let narrow = self.records(Kind::Enum).map(move |[name, value]| {
            let extended = i64::from(value.cast_signed()).cast_unsigned();
            (name, if self.is_signed() { extended } else { value.into() })
        });
        let wide = (self.records(Kind::Enum64))
            .map(|[name, low, high]| (name, u64::from(high) << 32 | u64::from(low)));
        narrow.chain(wide).map(move |(name, value)| (self.text(name), value))
    }

    /// The types of a prototype's parameters.
    pub fn parameters(self) -> impl Iterator<Item = Option<Self>> {
        self.records(Kind::Prototype).map(move |[_name, id]| self.sibling(id))
    }

    /// What a data section holds.
    pub fn items(self) -> impl Iterator<Item = SectionItem<'a>> {
        self.records(Kind::Section).filter_map(move |[id, offset, size]| {
            Some(SectionItem { declared: self.sibling(id)?, offset, size })
        })
    }

    /// Where a variable or function is defined.
    pub fn linkage(self) -> Option<Linkage> {
        let number = match self.kind() {
            Kind::Function => self.entry.info & 0xffff,
            _ => self.records::<1>(Kind::Variable).next()?[0],
        };
        [Linkage::Static, Linkage::Global, Linkage::Extern].get(number as usize).copied()
    }

    /// Whether it is a signed integer or enumeration.
    pub fn is_signed(self) -> bool {
        if self.kind().is_enum() { self.has_flag() } else { self.encoding() & SIGNED != 0 }
    }

    /// Whether it is a `_Bool`.
    pub fn is_boolean(self) -> bool {
        self.encoding() & BOOLEAN != 0
    }

    /// Whether it is an integer that starts past its first bit, as early BTF stated bit fields.
    pub fn is_shifted_integer(self) -> bool {
        self.encoding() >> 16 & 0xff != 0
    }

    /// Whether it declares a union, and not a structure, without defining it.
    pub fn is_forward_union(self) -> bool {
        self.kind() == Kind::Forward && self.has_flag()
    }

    /// Whether it is an array of one-byte integers: clang does not mark `char` as such.
    pub fn is_string(self) -> bool {
        let element = self.unqualified().and_then(|array| array.array()?.0.unqualified());
        element.is_some_and(|element| {
            element.kind() == Kind::Integer && element.size() == Some(1) && !element.is_boolean()
        })
    }

    fn encoding(self) -> u32 {
        self.records(Kind::Integer).next().map_or(0, |[encoding]| encoding)
    }

    fn has_flag(self) -> bool {
        self.entry.info & FLAG != 0
    }

    fn text(self, offset: u32) -> &'a str {
        self.btf.text(offset).unwrap_or_default()
    }

    /// The words after its common part, `N` at a time, or none if it is of another kind.
    fn records<const N: usize>(self, kind: Kind) -> impl Iterator<Item = [u32; N]> {
        let records = if self.kind() == kind { self.entry.rest.as_chunks().0 } else { &[] };
        records.iter().map(move |record| record.map(|word| self.btf.endian.read_u32(word)))
    }
}
