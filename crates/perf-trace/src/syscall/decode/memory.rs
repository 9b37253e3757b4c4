//! Decodes what an argument points to. `None` leaves it to be shown as an address.

use super::Decoder;
use crate::syscall::abi::{Argument, NumberFormat, Type};
use crate::syscall::details::{Piece, integer, until_nul};
use crate::syscall::value::Value;

const VECTOR_SIZE: usize = 16;
const SIGNALS: u64 = 64;

impl Decoder<'_> {
    pub(super) fn in_memory<'d>(
        &self,
        argument: &Argument,
        registers: &[u64; 6],
        pieces: &[Piece<'d>],
    ) -> Option<Value<'d>> {
        let first = *pieces.first()?;
        let (bytes, is_cut) = (first.bytes?, first.is_cut);
        let list = |items| Value::List { items, is_cut };
        Some(match argument.kind {
            Type::SocketOption if bytes.len() == 4 && !is_cut => {
                let int = Type::Number { format: NumberFormat::Signed, size: 4 };
                list(vec![self.stored(int, bytes)?])
            }
            Type::Path | Type::String | Type::Bytes | Type::SocketOption => {
                Value::Text { bytes, is_cut }
            }
            Type::Strings => self.strings(pieces),
            Type::Vector => self.vectors(pieces)?,
            Type::SocketAddress => self.socket_address(bytes)?,
            Type::SocketMessage => self.socket_message(pieces)?,
            Type::CpuSet => list(self.set_bits(bytes).map(Value::Unsigned).collect()),
            Type::DescriptorSet => {
                let count = registers[0] & u64::from(u32::MAX);
                let members = self.set_bits(bytes).filter(|&descriptor| descriptor < count);
                let is_cut = count > 8 * bytes.len() as u64;
                Value::List { items: members.map(Value::Unsigned).collect(), is_cut }
            }
            kind => match argument.count {
                None => self.stored(kind, bytes)?,
                Some(count) => {
                    // More may have been copied, for another type that the argument can have.
                    let elements = bytes.chunks_exact(kind.size(self.abi)).take(count.at_most());
                    list(elements.map(|bytes| self.stored(kind, bytes)).collect::<Option<_>>()?)
                }
            },
        })
    }

    /// A value that lies in the bytes themselves.
    fn stored<'d>(&self, kind: Type, bytes: &'d [u8]) -> Option<Value<'d>> {
        Some(match kind {
            Type::Number { format, size } => {
                self.number(format, size, integer(bytes, 0, size.into(), self.order)?)
            }
            Type::String => Value::Text { bytes: until_nul(bytes), is_cut: false },
            Type::SignalSet => self.signal_set(integer(bytes, 0, 8, self.order)?),
            Type::Structure(name) => {
                let members = self.abi.structure(name).members.iter().map(|member| {
                    Some((member.name, self.stored(member.kind, bytes.get(member.offset..)?)?))
                });
                Value::Structure(members.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Each string has two pieces: its pointer and itself.
    fn strings<'d>(&self, pieces: &[Piece<'d>]) -> Value<'d> {
        let (pairs, end) = pieces.as_chunks();
        let pointer = |piece: &Piece<'_>| integer(piece.bytes?, 0, 8, self.order);
        let items = pairs
            .iter()
            .map(|[address, string]| text_or_address(Some(string), pointer(address).unwrap_or(0)));
        Value::List { items: items.collect(), is_cut: end.first().and_then(pointer) != Some(0) }
    }

    /// The array, and then a piece for each of its buffers.
    pub(super) fn vectors<'d>(&self, pieces: &[Piece<'d>]) -> Option<Value<'d>> {
        let (array, buffers) = pieces.split_first()?;
        let items = array.bytes?.chunks_exact(VECTOR_SIZE).enumerate().map(|(index, vector)| {
            let word = |offset| integer(vector, offset, 8, self.order).unwrap_or(0);
            let base = text_or_address(buffers.get(index), word(0));
            Value::Structure(vec![("iov_base", base), ("iov_len", Value::Unsigned(word(8)))])
        });
        Some(Value::List { items: items.collect(), is_cut: array.is_cut })
    }

    /// A set with most signals is shown by those that it lacks, after a `~`.
    fn signal_set(&self, set: u64) -> Value<'static> {
        let is_inverted = u64::from(set.count_ones()) > SIGNALS / 2;
        let shown = if is_inverted { !set } else { set };
        let signals = (1..=SIGNALS).filter(|signal| shown >> (signal - 1) & 1 != 0);
        let names = signals.map(|signal| self.constants("signal", signal).to_string());
        let sign = if is_inverted { "~" } else { "" };
        Value::Words(format!("{sign}[{}]", Vec::from_iter(names).join(" ")))
    }

    /// The positions of the ones in an array of 64-bit words.
    fn set_bits(&self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes.chunks(8).zip((0..).step_by(64)).flat_map(|(word, first)| {
            let word = integer(word, 0, word.len(), self.order).unwrap_or(0);
            (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| first + bit)
        })
    }
}

fn text_or_address<'d>(piece: Option<&Piece<'d>>, address: u64) -> Value<'d> {
    match piece {
        Some(&Piece { bytes: Some(bytes), is_cut }) => Value::Text { bytes, is_cut },
        _ => Value::Hexadecimal(address),
    }
}
