//! The format string of a `print fmt`, bound to its arguments.

mod bitmap;
mod digits;
mod literal;
mod pointee;
mod spec;

pub(crate) use bitmap::Bitmap;
pub(crate) use digits::{
    write_decimal, write_hex, write_hex_bytes, write_joined, write_prefixed_hex,
};

use crate::abi::IntType;
use crate::expr::{Array, Int, Parser, Record, Result, Text, Unsupported, Value};
use crate::{Format, KernelSymbols};
use literal::Literal;
use pointee::Pointee;
use spec::{Layout, Radix, Spec};

/// A compiled `print fmt`.
#[derive(Debug, Clone)]
pub(crate) struct Template {
    pieces: Box<[Piece]>,
    tail: Literal,
    least_record_size: usize,
}

/// A conversion and the text before it.
#[derive(Debug, Clone)]
struct Piece {
    literal: Literal,
    layout: Layout,
    /// The arguments for a `*` width and a `*` precision.
    stars: Option<Box<[Option<Int>; 2]>>,
    conversion: Conversion,
}

#[derive(Debug, Clone)]
enum Conversion {
    Integer(Int, IntType, Radix),
    Character(Int),
    Text(Text),
    Address(Int),
    Function { address: Int, with_offset: bool },
    Pointee(Array, Pointee),
}

impl Template {
    pub(crate) fn compile(format: &Format) -> Result<Self> {
        let mut parser = Parser::new(format)?;
        let string = parser.string()?;
        let (mut pieces, mut literal) = (Vec::new(), Vec::new());
        let mut rest = &string[..];
        loop {
            rest = match rest {
                [b'%', b'%', after @ ..] => {
                    literal.push(b'%');
                    after
                }
                [b'%', after @ ..] => {
                    let (spec, after) = Spec::parse(after, format.abi)?;
                    let literal = Literal::new(std::mem::take(&mut literal));
                    pieces.push(Piece::compile(literal, &spec, &mut parser)?);
                    after
                }
                [byte, after @ ..] => {
                    literal.push(*byte);
                    after
                }
                [] => break,
            };
        }
        let least_record_size = parser.finish()?;
        Ok(Self { pieces: pieces.into(), tail: Literal::new(literal), least_record_size })
    }

    /// The arguments of its `%s` conversions.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &Text> {
        self.pieces.iter().filter_map(|piece| match &piece.conversion {
            Conversion::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Whether `raw` holds every field that is printed.
    pub(crate) fn fits(&self, raw: &[u8]) -> bool {
        raw.len() >= self.least_record_size
    }

    pub(crate) fn write(&self, record: &Record, symbols: &dyn KernelSymbols, out: &mut Vec<u8>) {
        for piece in &self.pieces {
            piece.write(record, symbols, out);
        }
        self.tail.write(out);
    }
}

impl Piece {
    fn compile(literal: Literal, spec: &Spec, parser: &mut Parser) -> Result<Self> {
        let mut star = |present: bool| present.then(|| parser.argument()?.int()).transpose();
        let stars = [star(spec.star_width)?, star(spec.star_precision)?];
        Ok(Self {
            literal,
            layout: spec.layout,
            stars: stars.iter().any(Option::is_some).then(|| Box::new(stars)),
            conversion: Conversion::compile(spec, parser.argument()?)?,
        })
    }

    #[inline]
    fn write(&self, record: &Record, symbols: &dyn KernelSymbols, out: &mut Vec<u8>) {
        self.literal.write(out);
        let mut layout = self.layout;
        if let Some(stars) = &self.stars {
            let [width, precision] = stars.each_ref().map(|star| Some(star.as_ref()?.eval(record)));
            layout.set_stars(width, precision);
        }
        let start = out.len();
        match &self.conversion {
            Conversion::Integer(value, int_type, radix) => {
                let value = int_type.wrap(value.eval(record));
                layout.write_integer(value, int_type.signed, *radix, out);
            }
            // Formats end a string early with a NUL, which no reader of text wants to see.
            Conversion::Character(value) => {
                out.extend(Some(value.eval(record) as u8).filter(|&character| character != 0));
            }
            Conversion::Text(text) => {
                text.write(record, out);
                if let Some(precision) = layout.precision {
                    out.truncate(start.saturating_add(precision));
                }
            }
            Conversion::Address(address) => match record.abi.word().wrap(address.eval(record)) {
                0 => out.extend_from_slice(b"(nil)"),
                address => write_prefixed_hex(address, out),
            },
            Conversion::Function { address, with_offset } => {
                let address = record.abi.word().wrap(address.eval(record));
                write_function(address, *with_offset, symbols, out);
            }
            Conversion::Pointee(array, pointee) => {
                pointee.write(array.bytes(record), layout.width, record.abi, out);
                if pointee.takes_width_as_length() {
                    return;
                }
            }
        }
        layout.pad(start, out);
    }
}

impl Conversion {
    fn compile(spec: &Spec, argument: Value) -> Result<Self> {
        let (signed, radix) = match spec.letter {
            b'd' | b'i' => (true, Radix::Decimal),
            b'u' => (false, Radix::Decimal),
            b'x' => (false, Radix::Hex),
            b'X' => (false, Radix::UpperHex),
            b'o' => (false, Radix::Octal),
            b'c' => return argument.int().map(Self::Character),
            b's' => return Ok(Self::Text(argument.text())),
            b'p' => return Self::pointer(spec.extension, argument),
            _ => return Err(Unsupported::Expected("a printf conversion")),
        };
        Ok(Self::Integer(argument.int()?, IntType { size: spec.size, signed }, radix))
    }

    /// `%p` and the kernel's extensions of it.
    fn pointer(extension: &[u8], argument: Value) -> Result<Self> {
        if let Some(pointee) = Pointee::parse(extension) {
            return Ok(Self::Pointee(argument.array()?, pointee));
        }
        let address = argument.int()?;
        Ok(match extension.first() {
            Some(b's' | b'f') => Self::Function { address, with_offset: false },
            Some(b'S' | b'F' | b'B') => Self::Function { address, with_offset: true },
            _ => Self::Address(address),
        })
    }
}

fn write_function(address: u64, with_offset: bool, symbols: &dyn KernelSymbols, out: &mut Vec<u8>) {
    match symbols.write_name(address, out) {
        Some(offset) if with_offset => {
            out.push(b'+');
            write_prefixed_hex(offset, out);
        }
        Some(_) => {}
        None => write_prefixed_hex(address, out),
    }
}
