//! The building blocks of feature sections, most of which are plain sequences of fields.

use crate::bytes::{Cursor, Encoder};

pub(super) trait Field: Sized {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self>;
    fn encode(&self, encoder: &mut Encoder<'_>);
}

impl Field for u32 {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.u32()
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.u32(*self);
    }
}

impl Field for u64 {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.u64()
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.u64(*self);
    }
}

impl Field for String {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.string()
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.string(self);
    }
}

impl<T: Field> Field for Vec<T> {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.list(T::parse)
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.list(self, |encoder, item| item.encode(encoder));
    }
}

/// Declares structures that are stored as their fields, in order.
macro_rules! plain_structs {
    ($($(#[$doc:meta])* pub struct $name:ident { $($(#[$field_doc:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $crate::feature::field::Field for $name {
            fn parse(cursor: &mut $crate::bytes::Cursor<'_>) -> Option<Self> {
                Some(Self { $($field: $crate::feature::field::Field::parse(cursor)?,)* })
            }

            fn encode(&self, encoder: &mut $crate::bytes::Encoder<'_>) {
                $($crate::feature::field::Field::encode(&self.$field, encoder);)*
            }
        }
    )*};
}
pub(super) use plain_structs;
