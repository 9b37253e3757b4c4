//! One `field:` line of a format file, and the bytes that it describes.

use crate::abi::{Abi, IntType};

/// A field of a tracepoint's record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    name: String,
    type_name: String,
    pub(crate) place: Place,
    /// The type of the field, or of each element if it is an array.
    pub(crate) element: IntType,
    pub(crate) is_array: bool,
    pub(crate) abi: Abi,
}

/// Where a field's bytes lie in a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) offset: usize,
    pub(crate) size: usize,
    pub(crate) storage: Storage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// In the field itself. A field of no size runs to the end of the record.
    Inline,
    /// The field holds a length in its upper 16 bits, and an offset in the record in its lower.
    DataLoc,
    /// The same, with the offset counted from the end of the field.
    RelLoc,
}

impl Field {
    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The C type as declared, such as `pid_t`, `char[16]` or `__data_loc char[]`.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Where the field starts in the record.
    pub fn offset(&self) -> usize {
        self.place.offset
    }

    /// The field's size in bytes. For a dynamic array this is the size of its locator.
    pub fn size(&self) -> usize {
        self.place.size
    }

    /// Whether the field is a signed integer, or an array of them.
    pub fn is_signed(&self) -> bool {
        self.element.signed
    }

    /// Whether the field is one integer or pointer, and so has an [`integer`](Self::integer).
    pub fn is_integer(&self) -> bool {
        !self.is_array
    }

    /// The field's value in `raw`, sign-extended if it is signed.
    ///
    /// Returns `None` if the field is no integer or lies outside `raw`.
    #[inline(always)]
    pub fn integer(&self, raw: &[u8]) -> Option<u64> {
        if self.is_array { None } else { self.abi.read(raw, self.place.offset, self.element) }
    }

    /// The field's bytes in `raw`, or those that a `__data_loc` or `__rel_loc` field points to.
    /// A string keeps its NUL and whatever follows that in the array.
    ///
    /// Returns `None` if the bytes lie outside `raw`.
    #[inline]
    pub fn bytes<'a>(&self, raw: &'a [u8]) -> Option<&'a [u8]> {
        self.place.bytes(raw, self.abi)
    }

    /// Parses what follows `field:`, as in `char comm[16]; offset:8; size:16; signed:0;`.
    pub(crate) fn parse(line: &str, abi: Abi) -> Option<Self> {
        let (declaration, properties) = line.split_once(';')?;
        let property = |wanted: &str| {
            let mut pairs = properties.split(';').filter_map(|pair| pair.split_once(':'));
            pairs.find(|(key, _)| key.trim() == wanted)?.1.trim().parse::<u32>().ok()
        };
        let (offset, size) = (property("offset")?, property("size")?);
        // Kernels before 2.6.33 do not say.
        let signed = property("signed") == Some(1);

        let (base_type, name, bounds) = split_declaration(declaration)?;
        let (storage, element_name) = match base_type.split_once(' ') {
            Some(("__data_loc", rest)) => (Storage::DataLoc, rest),
            Some(("__rel_loc", rest)) => (Storage::RelLoc, rest),
            _ => (Storage::Inline, base_type),
        };
        let scalar = IntType::of_size(size.into(), signed)
            .filter(|_| storage == Storage::Inline && bounds.is_empty());
        let element = scalar.unwrap_or_else(|| IntType {
            size: element_size(element_name, bounds, size, abi),
            signed,
        });
        Some(Self {
            name: name.to_owned(),
            type_name: [base_type, bounds].concat(),
            place: Place { offset: offset as usize, size: size as usize, storage },
            element,
            is_array: scalar.is_none(),
            abi,
        })
    }
}

impl Place {
    #[inline]
    pub(crate) fn bytes(self, raw: &[u8], abi: Abi) -> Option<&[u8]> {
        let base = match self.storage {
            Storage::Inline if self.size == 0 => return raw.get(self.offset..),
            Storage::Inline => return raw.get(self.offset..)?.get(..self.size),
            Storage::DataLoc => 0,
            Storage::RelLoc => self.end(),
        };
        let locator = abi.read(raw, self.offset, IntType::unsigned(4))? as usize;
        raw.get(base..)?.get(locator & 0xffff..)?.get(..locator >> 16)
    }

    pub(crate) fn end(self) -> usize {
        self.offset.saturating_add(self.size)
    }
}

/// Splits `char comm[16]` into `char`, `comm` and `[16]`.
fn split_declaration(declaration: &str) -> Option<(&str, &str, &str)> {
    let declaration = declaration.trim();
    let mut head = declaration;
    while head.ends_with(']') {
        head = head[..head.rfind('[')?].trim_end();
    }
    let base_type = head.trim_end_matches(|letter: char| !matches!(letter, ' ' | '\t' | '*' | ']'));
    let name = &head[base_type.len()..];
    (!name.is_empty()).then(|| (base_type.trim_end(), name, declaration[head.len()..].trim()))
}

fn element_size(type_name: &str, bounds: &str, size: u32, abi: Abi) -> u8 {
    let from_bounds = || {
        let length = bounds.trim_matches(['[', ']']).parse().ok()?;
        IntType::of_size(size.checked_div(length)?.into(), false)
    };
    let from_name = || match type_name.trim_end_matches(['[', ']']) {
        pointer if pointer.ends_with('*') => Some(abi.word()),
        name => abi.named_type(name.split_whitespace()),
    };
    from_name().or_else(from_bounds).map_or(1, |element| element.size)
}
