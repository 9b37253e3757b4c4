//! A field's contents, in the type that its declaration gives it.

use crate::Field;
use crate::expr::until_nul;
use crate::field::{Place, Storage};

/// The size of the offset and length by which a `__data_loc` field finds its bytes.
const LOCATOR_SIZE: usize = 4;

/// What a [`Field`] holds in one record. Its declaration alone settles the variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldValue<'a> {
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer or a pointer.
    Unsigned(u64),
    /// An array of `char`, up to its NUL. It may hold any other bytes.
    Text(&'a [u8]),
    /// Any other array of bytes, or a structure.
    Bytes(&'a [u8]),
    /// An array of wider integers, or a probe's array of strings.
    Array(FieldArray<'a>),
}

/// The elements of an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldArray<'a> {
    field: &'a Field,
    raw: &'a [u8],
}

impl Field {
    /// The field's value in `raw`, or `None` if it lies outside `raw`.
    pub fn value<'a>(&'a self, raw: &'a [u8]) -> Option<FieldValue<'a>> {
        if !self.is_array {
            return self.integer(raw).map(|bits| self.typed_integer(bits));
        }
        let bytes = self.bytes(raw)?;
        Some(if self.element.size > 1 || self.has_many_strings() {
            FieldValue::Array(FieldArray { field: self, raw })
        } else if self.is_declared_as_text() {
            FieldValue::Text(until_nul(bytes))
        } else {
            FieldValue::Bytes(bytes)
        })
    }

    fn typed_integer(&self, bits: u64) -> FieldValue<'static> {
        if self.is_signed() {
            FieldValue::Signed(bits.cast_signed())
        } else {
            FieldValue::Unsigned(bits)
        }
    }

    fn is_declared_as_text(&self) -> bool {
        let has_word = |wanted| self.type_name().split([' ', '[']).any(|word| word == wanted);
        has_word("char") && !has_word("unsigned") && !has_word("signed")
    }

    /// A probe's `string[N]` is N locators.
    fn has_many_strings(&self) -> bool {
        self.place.storage != Storage::Inline && self.place.size > LOCATOR_SIZE
    }
}

impl<'a> FieldArray<'a> {
    /// The elements in order, as far as they lie inside the record.
    pub fn iter(&self) -> impl Iterator<Item = FieldValue<'a>> + use<'a> {
        let array = *self;
        (0..).map_while(move |index| array.get(index))
    }

    fn get(self, index: usize) -> Option<FieldValue<'a>> {
        let Self { field, raw } = self;
        if field.has_many_strings() {
            let offset = field.place.offset.saturating_add(index * LOCATOR_SIZE);
            let string = Place { offset, size: LOCATOR_SIZE, ..field.place };
            let bytes = string.bytes(raw, field.abi).filter(|_| string.end() <= field.place.end());
            return bytes.map(|bytes| FieldValue::Text(until_nul(bytes)));
        }
        let offset = index * usize::from(field.element.size);
        let bits = field.abi.read(field.bytes(raw)?, offset, field.element)?;
        Some(field.typed_integer(bits))
    }
}

#[cfg(test)]
mod tests {
    use super::FieldValue::{Array, Bytes, Signed, Text, Unsigned};
    use super::*;
    use crate::abi::Abi;

    fn field(declaration: &str, size: usize, is_signed: bool) -> Field {
        let line = format!("{declaration}; offset:0; size:{size}; signed:{};", u8::from(is_signed));
        Field::parse(&line, Abi { big_endian: true, long_size: 8 }).unwrap()
    }

    #[test]
    fn the_declaration_gives_the_type() {
        let raw = b"\xff\xfe\0z";
        assert_eq!(field("short a", 2, true).value(raw), Some(Signed(-2)));
        assert_eq!(field("u16 a", 2, false).value(raw), Some(Unsigned(0xfffe)));
        assert_eq!(field("char a[4]", 4, true).value(raw), Some(Text(b"\xff\xfe")));
        assert_eq!(field("unsigned char a[4]", 4, false).value(raw), Some(Bytes(raw)));
        assert_eq!(field("u64 a", 8, false).value(raw), None);
        let string = field("__data_loc char[] a", 4, true);
        assert_eq!(string.value(b"\0\x03\0\x04hi\0"), Some(Text(b"hi")));
        assert_eq!(string.value(b"\0\x09\0\x04hi\0"), None);
    }

    #[test]
    fn arrays_have_integers_or_strings() {
        let check = |field: Field, raw: &[u8], expected: &[FieldValue<'_>]| {
            let Some(Array(array)) = field.value(raw) else { panic!("{field:?} is no array") };
            assert_eq!(Vec::from_iter(array.iter()), expected);
        };
        check(field("short a[2]", 4, true), b"\xff\xfe\x01\x00more", &[Signed(-2), Signed(256)]);
        let strings = field("__data_loc char[][2] a", 8, true);
        check(strings, b"\0\x02\0\x08\0\x03\0\x0aa\0bc\0", &[Text(b"a"), Text(b"bc")]);
    }
}
