//! Turns a call's registers, and what was copied of its memory, into values.

mod files;
mod memory;
mod sockets;

use perfdata_format::ByteOrder;

use super::abi::{Abi, Argument, NumberFormat, Type};
use super::call::{Call, Entry};
use super::details::Piece;
use super::value::Value;

const UNNAMED: [&str; 6] = ["arg0", "arg1", "arg2", "arg3", "arg4", "arg5"];
const AT_FDCWD: i64 = -100;
/// A value that no constant names is shown in decimal below this.
const SMALL: u64 = 0x1000;

#[derive(Clone, Copy)]
pub(super) struct Decoder<'a> {
    pub(super) abi: &'a Abi,
    pub(super) order: ByteOrder,
}

impl Decoder<'_> {
    /// The arguments that the call uses, by name. There are none if its entry was not seen.
    pub(super) fn arguments<'c>(&self, call: &'c Call) -> Vec<(&'c str, Value<'c>)> {
        let Some(entry) = &call.entry else { return Vec::new() };
        let signature = call.name.and_then(|name| self.abi.signature(name));
        let known = signature.and_then(|known| known.arguments_for(&entry.registers, self.abi));
        let Some(arguments) = known else {
            return UNNAMED.into_iter().zip(entry.registers.map(Value::Hexadecimal)).collect();
        };
        let used = arguments.iter().enumerate().filter(|(_, used)| used.kind != Type::Unused);
        used.map(|(position, argument)| {
            let pieces = call.pieces(position, argument);
            (argument.name, self.argument(argument, position, entry, &pieces))
        })
        .collect()
    }

    /// The result of a call that succeeded.
    pub(super) fn result(&self, call: &Call, result: i64) -> Value<'static> {
        let signature = call.name.and_then(|name| self.abi.signature(name));
        match signature.map(|signature| signature.result) {
            Some(Type::Number { format, size }) if format != NumberFormat::Descriptor => {
                self.number(format, size, result.cast_unsigned())
            }
            _ => Value::Signed(result),
        }
    }

    fn argument<'c>(
        &self,
        argument: &Argument,
        position: usize,
        entry: &Entry,
        pieces: &[Piece<'c>],
    ) -> Value<'c> {
        let (registers, register) = (&entry.registers, entry.registers[position]);
        match argument.kind {
            Type::Number { format, size } if !argument.is_in_memory() => {
                match self.number(format, size, register) {
                    Value::Descriptor { number, .. } => {
                        let found = || entry.found_waiting.as_ref()?[position].clone();
                        let file = files::name(pieces, self.order).or_else(found);
                        Value::Descriptor { number, file }
                    }
                    other => other,
                }
            }
            _ => (self.in_memory(argument, registers, pieces))
                .unwrap_or(Value::Hexadecimal(register)),
        }
    }

    /// Only the low `size` bytes of `bits` count, as a register's others may hold anything.
    fn number(&self, format: NumberFormat, size: u8, bits: u64) -> Value<'static> {
        let unused_bits = 64 - 8 * u32::from(size);
        let unsigned = bits << unused_bits >> unused_bits;
        let signed = (bits << unused_bits).cast_signed() >> unused_bits;
        match format {
            NumberFormat::Signed => Value::Signed(signed),
            NumberFormat::Unsigned => Value::Unsigned(unsigned),
            NumberFormat::Hexadecimal => Value::Hexadecimal(unsigned),
            NumberFormat::Directory if signed == AT_FDCWD => self.constants("directory", unsigned),
            NumberFormat::Descriptor | NumberFormat::Directory => {
                Value::Descriptor { number: signed as i32, file: None }
            }
            NumberFormat::Mode => {
                let (file_type, permissions) = self.abi.constants("file_type").split(unsigned);
                Value::Constants(file_type, Some(Box::new(Value::Octal(permissions))))
            }
            NumberFormat::Status => self.status(unsigned),
            NumberFormat::Constants(set) => self.constants(set, unsigned),
        }
    }

    fn constants(&self, name: &str, value: u64) -> Value<'static> {
        let set = self.abi.constants(name);
        let (constants, rest) = set.split(value);
        let unexplained = if rest < SMALL && !set.has_bits || name == "limit" {
            Value::Unsigned(rest)
        } else {
            Value::Hexadecimal(rest)
        };
        let is_shown = rest != 0 || constants.is_empty();
        Value::Constants(constants, is_shown.then(|| Box::new(unexplained)))
    }

    fn status(&self, status: u64) -> Value<'static> {
        let (signal, code) = (status & 0x7f, status >> 8 & 0xff);
        Value::Words(match signal {
            _ if status == 0xffff => "continued".to_owned(),
            0 => format!("exited with {code}"),
            0x7f => format!("stopped by {}", self.constants("signal", code)),
            _ => format!("killed by {}", self.constants("signal", signal)),
        })
    }
}
