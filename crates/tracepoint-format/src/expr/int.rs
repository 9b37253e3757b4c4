//! Integer expressions, and the arrays that they index.

use super::Record;
use crate::abi::IntType;
use crate::field::{Place, Storage};

/// An expression that gives an integer, extended to 64 bits as its type says.
#[derive(Debug, Clone)]
pub(crate) enum Int {
    Constant(u64),
    /// A variable or an enumerator that no recording holds, such as `vmemmap_base`. It is 0, as in perf.
    Unknown,
    Field(usize, IntType),
    /// The first element of an array.
    Element(Box<Array>),
    /// An array's size in bytes.
    Size(Place),
    Convert(Box<Int>, IntType),
    SwapBytes(Box<Int>, IntType),
    Binary(Operator, Box<[Int; 2]>, IntType),
    /// `a ? b : c`
    Choice(Box<[Int; 3]>),
}

impl Int {
    /// Most arguments are a bare field, which is read without a call.
    #[inline]
    pub(crate) fn eval(&self, record: &Record) -> u64 {
        match *self {
            Self::Field(offset, int_type) => {
                record.abi.read(record.raw, offset, int_type).unwrap_or(0)
            }
            Self::Constant(value) => value,
            _ => self.eval_tree(record),
        }
    }

    fn eval_tree(&self, record: &Record) -> u64 {
        match self {
            Self::Field(..) | Self::Constant(_) => self.eval(record),
            Self::Unknown => 0,
            Self::Element(array) => {
                record.abi.read(array.bytes(record), 0, array.element).unwrap_or(0)
            }
            Self::Size(place) => place.bytes(record.raw, record.abi).map_or(0, <[u8]>::len) as u64,
            Self::Convert(operand, int_type) => int_type.wrap(operand.eval(record)),
            Self::SwapBytes(operand, int_type) => int_type.swap_bytes(operand.eval(record)),
            Self::Binary(operator, operands, int_type) => {
                operator.apply(operands[0].eval(record), operands[1].eval(record), *int_type)
            }
            Self::Choice(parts) => {
                parts[if parts[0].eval(record) != 0 { 1 } else { 2 }].eval(record)
            }
        }
    }

    /// Whether the value is free of names that only the kernel knows.
    pub(super) fn is_known(&self) -> bool {
        match self {
            Self::Unknown => false,
            Self::Constant(_) | Self::Field(..) | Self::Size(_) => true,
            Self::Element(array) => array.skip.is_known(),
            Self::Convert(operand, _) | Self::SwapBytes(operand, _) => operand.is_known(),
            Self::Binary(_, operands, _) => operands.iter().all(Self::is_known),
            Self::Choice(parts) => parts.iter().all(Self::is_known),
        }
    }

    /// The value as a count of things: nothing if it is negative.
    pub(crate) fn count(&self, record: &Record) -> usize {
        usize::try_from(self.eval(record).cast_signed()).unwrap_or(0)
    }

    /// `left operator right`, computed in `int_type`.
    pub(super) fn binary(operator: Operator, left: Self, right: Self, int_type: IntType) -> Self {
        match (left, right) {
            (Self::Constant(left), Self::Constant(right)) => {
                Self::Constant(operator.apply(left, right, int_type))
            }
            (left, right) => Self::Binary(operator, Box::new([left, right]), int_type),
        }
    }

    pub(super) fn convert(self, from: IntType, to: IntType) -> Self {
        let keeps_bits = to.size == 8 || from == to || (from.size < to.size && !from.signed);
        match self {
            Self::Constant(value) => Self::Constant(to.wrap(value)),
            Self::Unknown => self,
            _ if keeps_bits => self,
            _ => Self::Convert(Box::new(self), to),
        }
    }
}

/// A pointer into one field of the record. Nothing outside that field can be read through it.
#[derive(Debug, Clone)]
pub(crate) struct Array {
    pub(super) place: Place,
    pub(super) element: IntType,
    /// How many bytes into the field it points.
    pub(super) skip: Int,
}

impl Array {
    pub(super) fn new(place: Place, element: IntType) -> Self {
        Self { place, element, skip: Int::Constant(0) }
    }

    /// An element at a fixed place, as in `REC->args[2]`, is read like any field.
    pub(super) fn first_element(self) -> Int {
        let Place { offset, size, storage } = self.place;
        match self.skip {
            Int::Constant(skip)
                if storage == Storage::Inline
                    && skip.saturating_add(self.element.size.into()) <= size as u64 =>
            {
                Int::Field(offset.saturating_add(skip as usize), self.element)
            }
            _ => Int::Element(Box::new(self)),
        }
    }

    #[inline]
    pub(crate) fn bytes<'a>(&self, record: &Record<'a>) -> &'a [u8] {
        let skip = usize::try_from(self.skip.eval(record)).unwrap_or(usize::MAX);
        let field = self.place.bytes(record.raw, record.abi);
        field.and_then(|field| field.get(skip..)).unwrap_or_default()
    }

    /// At most `length` of the bytes.
    pub(crate) fn prefix<'a>(&self, length: usize, record: &Record<'a>) -> &'a [u8] {
        let bytes = self.bytes(record);
        bytes.get(..length).unwrap_or(bytes)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl Operator {
    /// The operator and its precedence. A higher one binds more tightly.
    pub(super) fn parse(punct: &str) -> Option<(Self, u8)> {
        Some(match punct {
            "*" => (Self::Multiply, 10),
            "/" => (Self::Divide, 10),
            "%" => (Self::Remainder, 10),
            "+" => (Self::Add, 9),
            "-" => (Self::Subtract, 9),
            "<<" => (Self::ShiftLeft, 8),
            ">>" => (Self::ShiftRight, 8),
            "<" => (Self::Less, 7),
            "<=" => (Self::LessOrEqual, 7),
            ">" => (Self::Greater, 7),
            ">=" => (Self::GreaterOrEqual, 7),
            "==" => (Self::Equal, 6),
            "!=" => (Self::NotEqual, 6),
            "&" => (Self::BitAnd, 5),
            "^" => (Self::BitXor, 4),
            "|" => (Self::BitOr, 3),
            "&&" => (Self::And, 2),
            "||" => (Self::Or, 1),
            _ => return None,
        })
    }

    /// What C leaves undefined, division by zero and shifts past 63 bits, gives 0.
    fn apply(self, left: u64, right: u64, int_type: IntType) -> u64 {
        let shift = u32::try_from(right).unwrap_or(u32::MAX);
        let (left, right) = (int_type.wrap(left), int_type.wrap(right));
        let (signed_left, signed_right) = (left.cast_signed(), right.cast_signed());
        let signed = int_type.signed;
        let order = || if signed { signed_left.cmp(&signed_right) } else { left.cmp(&right) };
        int_type.wrap(match self {
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide | Self::Remainder if right == 0 => 0,
            Self::Divide if signed => signed_left.wrapping_div(signed_right).cast_unsigned(),
            Self::Divide => left / right,
            Self::Remainder if signed => signed_left.wrapping_rem(signed_right).cast_unsigned(),
            Self::Remainder => left % right,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::ShiftLeft => left.unbounded_shl(shift),
            Self::ShiftRight if signed => {
                signed_left.checked_shr(shift).unwrap_or(0).cast_unsigned()
            }
            Self::ShiftRight => left.unbounded_shr(shift),
            Self::Less => order().is_lt().into(),
            Self::LessOrEqual => order().is_le().into(),
            Self::Greater => order().is_gt().into(),
            Self::GreaterOrEqual => order().is_ge().into(),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::BitAnd => left & right,
            Self::BitXor => left ^ right,
            Self::BitOr => left | right,
            Self::And => (left != 0 && right != 0).into(),
            Self::Or => (left != 0 || right != 0).into(),
        })
    }
}
