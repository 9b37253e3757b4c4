//! The types of arguments and members, and their names in the tables.

use super::Abi;

/// What an argument or a member is. All but a number are in memory, which an argument points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::syscall) enum Type {
    /// An argument that the call ignores, and that so may hold anything.
    Unused,
    Number {
        format: NumberFormat,
        size: u8,
    },
    /// A string that is never cut.
    Path,
    String,
    /// An array of strings that a null pointer ends.
    Strings,
    Bytes,
    /// A socket option's value, which is mostly an `int`.
    SocketOption,
    SocketAddress,
    /// `struct iovec`.
    Vector,
    /// `struct msghdr`.
    SocketMessage,
    SignalSet,
    /// An `fd_set`, whose size is the call's first argument.
    DescriptorSet,
    CpuSet,
    Structure(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::syscall) enum NumberFormat {
    Signed,
    Unsigned,
    Hexadecimal,
    /// A file's type and permissions.
    Mode,
    Descriptor,
    /// A descriptor, or `AT_FDCWD`.
    Directory,
    /// What `wait` gives.
    Status,
    Constants(&'static str),
}

impl Type {
    /// A number's size may follow its type, after a slash.
    pub(super) fn parse(text: &'static str, abi: &Abi) -> Self {
        let (name, size) = text.split_once('/').map_or((text, None), |(name, size)| {
            (name, Some(size.parse().expect("a size is a number")))
        });
        let number = |format, usual| Self::Number { format, size: size.unwrap_or(usual) };
        match name {
            "unused" => Self::Unused,
            "int" => number(NumberFormat::Signed, 4),
            "uint" => number(NumberFormat::Unsigned, 4),
            "hex32" => number(NumberFormat::Hexadecimal, 4),
            "long" => number(NumberFormat::Signed, abi.word_size()),
            "size" => number(NumberFormat::Unsigned, abi.word_size()),
            "hex" => number(NumberFormat::Hexadecimal, abi.word_size()),
            "offset" => number(NumberFormat::Signed, 8),
            "mode" => number(NumberFormat::Mode, 4),
            "fd" => number(NumberFormat::Descriptor, 4),
            "dirfd" => number(NumberFormat::Directory, 4),
            "status" => number(NumberFormat::Status, 4),
            "path" => Self::Path,
            "string" => Self::String,
            "strings" => Self::Strings,
            "bytes" => Self::Bytes,
            "option" => Self::SocketOption,
            "sockaddr" => Self::SocketAddress,
            "iovec" => Self::Vector,
            "msghdr" => Self::SocketMessage,
            "sigset" => Self::SignalSet,
            "fd_set" => Self::DescriptorSet,
            "cpu_set" => Self::CpuSet,
            _ if abi.structures.contains_key(name) => Self::Structure(name),
            _ if abi.constants.contains_key(name) => number(NumberFormat::Constants(name), 4),
            _ => panic!("the tables have no type {name:?}"),
        }
    }

    /// Whether it has another layout in a 32-bit process, which the tables do not describe.
    pub(super) fn depends_on_word_size(self) -> bool {
        use Type::{CpuSet, DescriptorSet, SocketMessage, Strings, Structure, Vector};
        matches!(self, Strings | Vector | SocketMessage | DescriptorSet | CpuSet | Structure(_))
    }

    /// The bytes of one in an array.
    pub(in crate::syscall) fn size(self, abi: &Abi) -> usize {
        match self {
            Self::Number { size, .. } => size.into(),
            Self::Structure(name) => abi.structure(name).size,
            Self::SignalSet => 8,
            Self::DescriptorSet => 128,
            _ => 1,
        }
    }
}
