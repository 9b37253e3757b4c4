//! One `%` conversion: its flags, width, precision and length.
//!
//! Where the kernel's printf and the C library's differ (`%#x` of 0), perf shows the library's.

use super::digits::{write_decimal, write_hex, write_octal};
use crate::abi::Abi;
use crate::expr::{Result, Unsupported};

/// Widths may come from the record, so they are cut to this.
const MAX_WIDTH: usize = 1 << 16;

pub(super) struct Spec<'a> {
    pub(super) layout: Layout,
    pub(super) star_width: bool,
    pub(super) star_precision: bool,
    /// The size in bytes of an integer argument.
    pub(super) size: u8,
    pub(super) letter: u8,
    /// The letters and digits after `%p`.
    pub(super) extension: &'a [u8],
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Layout {
    pub(super) width: usize,
    pub(super) precision: Option<usize>,
    left_aligned: bool,
    zero_padded: bool,
    alternate: bool,
    /// What stands before a signed number that is not negative.
    plus_sign: Option<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Radix {
    Decimal,
    Hex,
    UpperHex,
    Octal,
}

impl<'a> Spec<'a> {
    /// Parses what follows a `%`, and returns the rest of the string too.
    pub(super) fn parse(mut rest: &'a [u8], abi: Abi) -> Result<(Self, &'a [u8])> {
        let flags = take_while(&mut rest, |byte| b"-0#+ ".contains(byte));
        let width = count(&mut rest);
        let precision = eat(&mut rest, b'.').then(|| count(&mut rest));
        let size = match take_while(&mut rest, |byte| b"hlLqjzZt".contains(byte)) {
            b"" => 4,
            b"hh" => 1,
            b"h" => 2,
            b"l" | b"z" | b"Z" | b"t" => abi.long_size,
            _ => 8,
        };
        let letter = *rest.split_off_first().ok_or(Unsupported::Expected("a conversion"))?;
        let extension =
            take_while(&mut rest, |byte| letter == b'p' && byte.is_ascii_alphanumeric());
        let layout = Layout {
            width: width.unwrap_or(0),
            precision: precision.flatten(),
            left_aligned: flags.contains(&b'-'),
            zero_padded: flags.contains(&b'0'),
            alternate: flags.contains(&b'#'),
            plus_sign: [b'+', b' '].into_iter().find(|sign| flags.contains(sign)),
        };
        let (star_width, star_precision) = (width.is_none(), precision == Some(None));
        Ok((Self { layout, star_width, star_precision, size, letter, extension }, rest))
    }
}

impl Layout {
    /// Takes the values of `*` arguments, which are `int`s.
    pub(super) fn set_stars(&mut self, width: Option<u64>, precision: Option<u64>) {
        if let Some(width) = width.map(|width| width as i32) {
            self.left_aligned |= width < 0;
            self.width = (width.unsigned_abs() as usize).min(MAX_WIDTH);
        }
        if let Some(precision) = precision {
            self.precision = usize::try_from(precision as i32).ok().map(|n| n.min(MAX_WIDTH));
        }
    }

    /// Writes the sign, prefix, zeros and digits, but no spaces.
    #[inline]
    pub(super) fn write_integer(&self, value: u64, signed: bool, radix: Radix, out: &mut Vec<u8>) {
        let start = out.len();
        let mut magnitude = value;
        if signed && value.cast_signed() < 0 {
            out.push(b'-');
            magnitude = value.wrapping_neg();
        } else if signed {
            out.extend(self.plus_sign);
        } else if self.alternate && value != 0 && matches!(radix, Radix::Hex | Radix::UpperHex) {
            out.extend_from_slice(b"0x");
        }

        let digits_start = out.len();
        let least_digits = match self.precision {
            Some(0) if value == 0 && !(self.alternate && radix == Radix::Octal) => return,
            Some(precision) => precision,
            None if self.zero_padded && !self.left_aligned => {
                self.width.saturating_sub(digits_start - start)
            }
            None => 1,
        };
        match radix {
            Radix::Decimal => write_decimal(magnitude, out),
            Radix::Hex => write_hex(value, least_digits.clamp(1, 16), out),
            Radix::UpperHex => {
                write_hex(value, 1, out);
                out[start..].make_ascii_uppercase();
            }
            Radix::Octal => {
                out.extend((self.alternate && value != 0).then_some(b'0'));
                write_octal(value, out);
            }
        }
        if out.len() - digits_start < least_digits {
            fill_before(digits_start, least_digits, b'0', out);
        }
    }

    /// Pads what was written since `start` with spaces.
    #[inline]
    pub(super) fn pad(&self, start: usize, out: &mut Vec<u8>) {
        if out.len() >= start + self.width {
            return;
        }
        if self.left_aligned {
            out.resize(start + self.width, b' ');
        } else {
            fill_before(start, self.width, b' ', out);
        }
    }
}

/// Lengthens what was written since `start` to `width`, by putting `fill` in front of it.
fn fill_before(start: usize, width: usize, fill: u8, out: &mut Vec<u8>) {
    let missing = start + width - out.len();
    out.resize(start + width, fill);
    out[start..].rotate_right(missing);
}

/// A width or a precision, or `None` for `*`.
fn count(rest: &mut &[u8]) -> Option<usize> {
    if eat(rest, b'*') {
        return None;
    }
    let digits = take_while(rest, u8::is_ascii_digit).iter().map(|digit| usize::from(digit - b'0'));
    Some(digits.fold(0, |count, digit| (count * 10 + digit).min(MAX_WIDTH)))
}

fn eat(rest: &mut &[u8], byte: u8) -> bool {
    rest.strip_prefix(&[byte]).map(|after| *rest = after).is_some()
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| wanted(byte)).count());
    *rest = after;
    taken
}
