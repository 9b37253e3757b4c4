//! The pattern for the format's numeric codes: open newtypes, so that unknown values survive.

macro_rules! open_codes {
    ($(#[$doc:meta])* $type:ident($int:ty), $prefix:literal { $($name:ident = $value:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub $int);

        impl $type {
            $(
                #[doc = concat!("`", $prefix, stringify!($name), "`.")]
                pub const $name: Self = Self($value);
            )*

            /// The name of this code's constant, if it has one.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => write!(f, "{}({})", stringify!($type), self.0),
                }
            }
        }
    };
}

/// A set of flags whose constants are documented by their names in the kernel's header.
macro_rules! kernel_flags {
    ($(#[$doc:meta])* $type:ident, $prefix:literal { $($name:ident = $bit:literal,)* }) => {
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $type: u64 {
                $(
                    #[doc = concat!("`", $prefix, stringify!($name), "`.")]
                    const $name = 1 << $bit;
                )*
            }
        }
    };
}

pub(crate) use {kernel_flags, open_codes};
