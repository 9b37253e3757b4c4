//! Rust types that stand for C's.

use std::ops::Range;

use bpf_metadata::types::Layout;

use crate::{Error, Result};

/// A type that has the bytes of a C type: a number, a `bool`, an array, or a structure from
/// [`plain!`](crate::plain). Any bytes make a value, and padding is written as zeros.
pub trait Plain: Sized {
    /// How many bytes it takes.
    const SIZE: usize;

    /// The name and place of each field, to check against BTF.
    #[doc(hidden)]
    const FIELDS: &'static [(&'static str, Range<usize>)] = &[];

    /// Reads one from the start of `bytes`, if they are enough.
    fn read_from(bytes: &[u8]) -> Option<Self>;

    /// Writes it to `bytes`, which are [`SIZE`](Self::SIZE) zeros.
    fn write_to(&self, bytes: &mut [u8]);
}

/// Declares a structure that is laid out as in C, and is [`Plain`].
///
/// ```
/// use bpf_loader::{Plain, plain};
///
/// plain! {
///     #[derive(Debug, PartialEq)]
///     struct Event {
///         is_write: bool,
///         pid: u32,
///     }
/// }
/// let bytes = [[1, 0, 0, 0], 7_u32.to_ne_bytes()].concat();
/// assert_eq!(Event::read_from(&bytes), Some(Event { is_write: true, pid: 7 }));
/// ```
#[macro_export]
macro_rules! plain {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),* $(,)?
        }
    )*) => {$(
        #[repr(C)]
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $type),*
        }

        impl $crate::Plain for $name {
            const SIZE: usize = ::core::mem::size_of::<Self>();
            const FIELDS: &'static [(&'static str, ::core::ops::Range<usize>)] = &[$({
                let start = ::core::mem::offset_of!(Self, $field);
                (stringify!($field), start..start + <$type as $crate::Plain>::SIZE)
            }),*];

            fn read_from(bytes: &[u8]) -> ::core::option::Option<Self> {
                let bytes = bytes.get(..Self::SIZE)?;
                ::core::option::Option::Some(Self {$(
                    $field: $crate::Plain::read_from(&bytes[::core::mem::offset_of!(Self, $field)..])?
                ),*})
            }

            fn write_to(&self, bytes: &mut [u8]) {$(
                let place = &mut bytes[::core::mem::offset_of!(Self, $field)..];
                $crate::Plain::write_to(&self.$field, &mut place[..<$type as $crate::Plain>::SIZE]);
            )*}
        }
    )*};
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Plain for $number {
            const SIZE: usize = size_of::<Self>();

            #[inline]
            fn read_from(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self::from_ne_bytes)
            }

            #[inline]
            fn write_to(&self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);

impl Plain for bool {
    const SIZE: usize = 1;

    fn read_from(bytes: &[u8]) -> Option<Self> {
        bytes.first().map(|&byte| byte != 0)
    }

    fn write_to(&self, bytes: &mut [u8]) {
        u8::from(*self).write_to(bytes);
    }
}

/// The key of a queue or a stack.
impl Plain for () {
    const SIZE: usize = 0;

    fn read_from(_: &[u8]) -> Option<Self> {
        Some(())
    }

    fn write_to(&self, _: &mut [u8]) {}
}

impl<T: Plain, const N: usize> Plain for [T; N] {
    const SIZE: usize = T::SIZE * N;

    fn read_from(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..Self::SIZE)?;
        let element = |index| T::read_from(&bytes[index * T::SIZE..]);
        Some(std::array::from_fn(|index| element(index).expect("each element has its bytes")))
    }

    fn write_to(&self, bytes: &mut [u8]) {
        for (index, element) in self.iter().enumerate() {
            element.write_to(&mut bytes[index * T::SIZE..][..T::SIZE]);
        }
    }
}

/// The text in an array of `char`, up to its NUL. Bytes that are not UTF-8 become `�`.
pub fn c_text(characters: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(characters.split(|&byte| byte == 0).next().unwrap_or_default())
}

pub(crate) fn bytes_of<T: Plain>(value: &T) -> Vec<u8> {
    let mut bytes = vec![0; T::SIZE];
    value.write_to(&mut bytes);
    bytes
}

/// Refuses a type of another size, or one that has a field of the same name at another place.
pub(crate) fn check<T: Plain>(what: impl Fn() -> String, layout: &Layout) -> Result<()> {
    if layout.size != T::SIZE {
        return Err(Error::WrongSize { what: what(), expected: layout.size, given: T::SIZE });
    }
    for (name, given) in T::FIELDS {
        let name = name.trim_start_matches("r#");
        let mut whole_fields = layout.fields().iter().filter(|field| field.bit_width == 0);
        let Some(field) = whole_fields.find(|field| field.name == name) else { continue };
        let expected = field.bit_offset / 8..field.bit_offset / 8 + field.layout.size;
        if expected != *given {
            let (what, field, given) = (what(), name.to_owned(), given.clone());
            return Err(Error::WrongField { what, field, expected, given });
        }
    }
    Ok(())
}
