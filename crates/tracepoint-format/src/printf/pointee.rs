//! The `%p` extensions that print what is pointed to, as the kernel's `printk-formats` defines.

use std::io::Write;
use std::net::Ipv6Addr;
use std::ops::Range;

use super::{Bitmap, write_decimal, write_hex, write_hex_bytes, write_joined};
use crate::abi::{Abi, IntType};

const AF_INET: u64 = 2;
const AF_INET6: u64 = 10;

#[derive(Debug, Clone, Copy)]
pub(super) enum Pointee {
    Ipv4(IpStyle),
    Ipv6(IpStyle),
    SocketAddress(IpStyle),
    Mac { separator: &'static [u8], reversed: bool },
    Uuid { little_endian: bool, upper_case: bool },
    Bytes { separator: &'static [u8] },
    Bitmap { as_list: bool },
    PhysicalAddress,
}

/// The letters of `%pI4`, `%pi6`, `%pISpc` and their kin.
#[derive(Debug, Clone, Copy)]
pub(super) struct IpStyle {
    /// `i`: IPv4 with leading zeros, IPv6 without colons.
    contiguous: bool,
    compressed: bool,
    little_endian: bool,
    host_order: bool,
    port: bool,
    flow: bool,
    scope: bool,
}

impl Pointee {
    pub(super) fn parse(extension: &[u8]) -> Option<Self> {
        let (&kind, options) = extension.split_first()?;
        let has = |letter| options.contains(&letter);
        let style = IpStyle {
            contiguous: kind == b'i',
            compressed: kind == b'I' && has(b'c'),
            little_endian: has(b'l'),
            host_order: has(b'h'),
            port: has(b'p'),
            flow: has(b'f'),
            scope: has(b's'),
        };
        Some(match (kind, options.first()) {
            (b'I' | b'i', Some(b'4')) => Self::Ipv4(style),
            (b'I' | b'i', Some(b'6')) => Self::Ipv6(style),
            (b'I' | b'i', Some(b'S')) => Self::SocketAddress(style),
            (b'M', Some(b'F')) => Self::Mac { separator: b"-", reversed: false },
            (b'M', _) => Self::Mac { separator: b":", reversed: has(b'R') },
            (b'm', _) => Self::Mac { separator: b"", reversed: has(b'R') },
            (b'U', _) => Self::Uuid {
                little_endian: has(b'l') || has(b'L'),
                upper_case: has(b'B') || has(b'L'),
            },
            (b'h', Some(b'C')) => Self::Bytes { separator: b":" },
            (b'h', Some(b'D')) => Self::Bytes { separator: b"-" },
            (b'h', Some(b'N')) => Self::Bytes { separator: b"" },
            (b'h', _) => Self::Bytes { separator: b" " },
            (b'b', _) => Self::Bitmap { as_list: has(b'l') },
            (b'a', _) => Self::PhysicalAddress,
            _ => return None,
        })
    }

    pub(super) fn takes_width_as_length(self) -> bool {
        matches!(self, Self::Bytes { .. } | Self::Bitmap { .. })
    }

    pub(super) fn write(self, bytes: &[u8], width: usize, abi: Abi, out: &mut Vec<u8>) {
        let start = out.len();
        if self.try_write(bytes, width, abi, out).is_none() {
            out.truncate(start);
            out.extend_from_slice(b"(einval)");
        }
    }

    /// Fails if `bytes` does not hold what the conversion expects.
    fn try_write(self, bytes: &[u8], width: usize, abi: Abi, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Ipv4(style) => style.write_ipv4(*bytes.first_chunk()?, abi, out),
            Self::Ipv6(style) => style.write_ipv6(bytes.first_chunk()?, out),
            Self::SocketAddress(style) => style.write_socket_address(bytes, abi, out)?,
            Self::Mac { separator, reversed: false } => {
                write_hex_bytes(bytes.get(..6)?, separator, out);
            }
            Self::Mac { separator, reversed: true } => {
                write_hex_bytes(bytes.get(..6)?.iter().rev(), separator, out);
            }
            Self::Uuid { little_endian, upper_case } => {
                write_uuid(*bytes.first_chunk()?, little_endian, upper_case, out);
            }
            Self::Bytes { separator } => write_hex_bytes(bytes.iter().take(width), separator, out),
            Self::Bitmap { as_list } => {
                let bitmap = Bitmap::new(bytes, abi).limited_to(width);
                if as_list { bitmap.write_list(out) } else { bitmap.write_mask(out) }
            }
            Self::PhysicalAddress => {
                let int_type = IntType::of_size(bytes.len().min(8) as u64, false)?;
                out.extend_from_slice(b"0x");
                write_hex(abi.read(bytes, 0, int_type)?, 2 * usize::from(int_type.size), out);
            }
        }
        Some(())
    }
}

impl IpStyle {
    fn write_ipv4(self, mut octets: [u8; 4], abi: Abi, out: &mut Vec<u8>) {
        if self.little_endian || (self.host_order && !abi.big_endian) {
            octets.reverse();
        }
        write_joined(octets, b".", out, |octet, out| {
            if self.contiguous {
                out.extend([octet / 100, octet / 10 % 10, octet % 10].map(|digit| b'0' + digit));
            } else {
                write_decimal(octet, out);
            }
        });
    }

    fn write_ipv6(self, octets: &[u8; 16], out: &mut Vec<u8>) {
        if self.compressed {
            // Writing to a vector cannot fail.
            let _ = write!(out, "{}", Ipv6Addr::from(*octets));
        } else {
            let separator: &[u8] = if self.contiguous { b"" } else { b":" };
            write_joined(octets.chunks(2), separator, out, |group, out| {
                write_hex_bytes(group, b"", out);
            });
        }
    }

    /// Writes a `sockaddr_in` or a `sockaddr_in6`.
    fn write_socket_address(self, bytes: &[u8], abi: Abi, out: &mut Vec<u8>) -> Option<()> {
        let network = Abi { big_endian: true, ..abi };
        let family = abi.read(bytes, 0, IntType::unsigned(2))?;
        match family {
            AF_INET => self.write_ipv4(*bytes.get(4..)?.first_chunk()?, abi, out),
            AF_INET6 => {
                let bracketed = self.port || self.flow || self.scope;
                out.extend(bracketed.then_some(b'['));
                self.write_ipv6(bytes.get(8..)?.first_chunk()?, out);
                out.extend(bracketed.then_some(b']'));
            }
            _ => return None,
        }
        if self.port {
            out.push(b':');
            write_decimal(network.read(bytes, 2, IntType::unsigned(2))?, out);
        }
        if self.flow && family == AF_INET6 {
            out.push(b'/');
            write_decimal(network.read(bytes, 4, IntType::unsigned(4))? & 0x0fff_ffff, out);
        }
        if self.scope && family == AF_INET6 {
            out.push(b'%');
            write_decimal(abi.read(bytes, 24, IntType::unsigned(4))?, out);
        }
        Some(())
    }
}

fn write_uuid(mut uuid: [u8; 16], little_endian: bool, upper_case: bool, out: &mut Vec<u8>) {
    const GROUPS: [Range<usize>; 5] = [0..4, 4..6, 6..8, 8..10, 10..16];
    if little_endian {
        GROUPS.into_iter().take(3).for_each(|group| uuid[group].reverse());
    }
    let start = out.len();
    write_joined(GROUPS, b"-", out, |group, out| write_hex_bytes(&uuid[group], b"", out));
    if upper_case {
        out[start..].make_ascii_uppercase();
    }
}
