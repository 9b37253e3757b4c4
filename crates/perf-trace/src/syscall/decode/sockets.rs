//! Socket addresses and messages.

use std::net::{Ipv4Addr, Ipv6Addr};

use perfdata_format::ByteOrder;

use super::Decoder;
use crate::syscall::details::{Piece, integer, until_nul};
use crate::syscall::value::Value;

const AF_LOCAL: u64 = 1;
const AF_INET: u64 = 2;
const AF_INET6: u64 = 10;
const AF_NETLINK: u64 = 16;

impl Decoder<'_> {
    pub(super) fn socket_address<'d>(&self, bytes: &'d [u8]) -> Option<Value<'d>> {
        if bytes.is_empty() {
            return Some(Value::Structure(Vec::new()));
        }
        let family = integer(bytes, 0, 2, self.order)?;
        let word = |offset| integer(bytes, offset, 4, self.order);
        let port = || Some(("port", Value::Unsigned(integer(bytes, 2, 2, ByteOrder::Big)?)));
        let mut members = vec![("family", self.constants("family", family))];
        match (family, &bytes[2..]) {
            (AF_LOCAL, []) => {}
            (AF_LOCAL, [0, name @ ..]) => {
                members.push(("abstract", Value::Text { bytes: name, is_cut: false }))
            }
            (AF_LOCAL, path) => {
                members.push(("path", Value::Text { bytes: until_nul(path), is_cut: false }))
            }
            (AF_INET, _) => {
                let address = Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?);
                members.extend([port()?, ("addr", Value::Words(address.to_string()))]);
            }
            (AF_INET6, _) => {
                let address = Ipv6Addr::from(*bytes.get(8..)?.first_chunk::<16>()?);
                members.extend([port()?, ("addr", Value::Words(address.to_string()))]);
            }
            (AF_NETLINK, _) => members.extend([
                ("pid", Value::Unsigned(word(4)?)),
                ("groups", Value::Hexadecimal(word(8)?)),
            ]),
            (_, data) => members.push(("data", Value::Text { bytes: data, is_cut: false })),
        }
        Some(Value::Structure(members))
    }

    /// The `msghdr`, its address, and then the pieces of its vectors.
    pub(super) fn socket_message<'d>(&self, pieces: &[Piece<'d>]) -> Option<Value<'d>> {
        let [header, address, vectors @ ..] = pieces else { return None };
        let header = header.bytes?;
        let member = |offset, size| integer(header, offset, size, self.order);
        let address = address.bytes.filter(|bytes| !bytes.is_empty());
        let address = address.and_then(|bytes| self.socket_address(bytes));
        Some(Value::Structure(vec![
            ("msg_name", address.unwrap_or(Value::Hexadecimal(member(0, 8)?))),
            ("msg_iov", self.vectors(vectors).unwrap_or(Value::Hexadecimal(member(16, 8)?))),
            ("msg_controllen", Value::Unsigned(member(40, 8)?)),
        ]))
    }
}
