//! C's typing rules: what each operator makes of its operands.

use super::int::Operator;
use super::{Array, Int, Result, Text, Unsupported};
use crate::Field;
use crate::abi::{Abi, IntType};
use crate::field::{Place, Storage};

/// An expression and its type.
#[derive(Debug, Clone)]
pub(crate) enum Value {
    Int(Int, IntType),
    Array(Array),
    Text(Text),
}

/// The type in a cast or a declaration.
#[derive(Debug, Clone, Copy)]
pub(super) enum TypeName {
    Int(IntType),
    Bool,
    /// With the type pointed to, if that is an integer.
    Pointer(Option<IntType>),
    /// A typedef whose size only the kernel knows. A cast to it changes nothing.
    Opaque,
}

impl Value {
    pub(super) fn constant(value: u64, int_type: IntType) -> Self {
        Self::Int(Int::Constant(value), int_type)
    }

    pub(super) fn field(field: &Field) -> Self {
        if field.is_array {
            Self::Array(Array::new(field.place, field.element))
        } else {
            Self::Int(Int::Field(field.offset(), field.element), field.element)
        }
    }

    pub(super) fn typed_int(self) -> Result<(Int, IntType)> {
        match self {
            Self::Int(Int::Element(array), int_type) => Ok((array.first_element(), int_type)),
            Self::Int(int, int_type) => Ok((int, int_type)),
            _ => Err(Unsupported::Expected("a number")),
        }
    }

    pub(crate) fn int(self) -> Result<Int> {
        Ok(self.typed_int()?.0)
    }

    /// The array, or the bytes that hold an integer field: `&value`.
    pub(crate) fn array(self) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array),
            Self::Int(Int::Element(array), _) => Ok(*array),
            Self::Int(Int::Field(offset, int_type), _) => {
                let place = Place { offset, size: int_type.size.into(), storage: Storage::Inline };
                Ok(Array::new(place, int_type))
            }
            _ => Err(Unsupported::Expected("an array")),
        }
    }

    /// What `%s` prints for the value.
    pub(crate) fn text(self) -> Text {
        match self {
            Self::Int(address, _) => Text::Pointer(address),
            Self::Array(array) => Text::String(array),
            Self::Text(text) => text,
        }
    }

    /// The value as a condition. Arrays and strings are never null.
    fn truth(self) -> Result<Int> {
        match self {
            Self::Int(int, _) => Ok(int),
            Self::Array(_) | Self::Text(Text::Literal(_)) => Ok(Int::Constant(1)),
            Self::Text(_) => Err(Unsupported::Expected("a condition")),
        }
    }

    /// `*value`
    pub(crate) fn dereference(self) -> Result<Self> {
        let Self::Array(array) = self else { return Err(Unsupported::Expected("an array")) };
        let element = array.element;
        Ok(Self::Int(Int::Element(Box::new(array)), element))
    }

    pub(super) fn unary(self, punct: &str) -> Result<Self> {
        let zero = Self::constant(0, IntType::INT);
        match punct {
            "*" => self.dereference(),
            "&" => self.array().map(Self::Array),
            "!" => Self::Int(self.truth()?, IntType::unsigned(8)).binary(Operator::Equal, zero),
            "~" => self.binary(Operator::BitXor, Self::constant(u64::MAX, IntType::INT)),
            "-" => zero.binary(Operator::Subtract, self),
            _ => zero.binary(Operator::Add, self),
        }
    }

    pub(super) fn binary(self, operator: Operator, right: Self) -> Result<Self> {
        use Operator::*;
        const WIDEST: IntType = IntType::signed(8);

        if let And | Or = operator {
            let int = Int::binary(operator, self.truth()?, right.truth()?, WIDEST);
            return Ok(Self::Int(int, IntType::INT));
        }
        let (right, right_type) = right.typed_int()?;
        let (left, left_type) = match self {
            Self::Array(mut array) if matches!(operator, Add | Subtract) => {
                let stride = Int::Constant(array.element.size.into());
                let distance = Int::binary(Multiply, right, stride, WIDEST);
                array.skip = Int::binary(operator, array.skip, distance, WIDEST);
                return Ok(Self::Array(array));
            }
            left => left.typed_int()?,
        };
        let common = left_type.common(right_type);
        let (operand_type, result_type) = match operator {
            ShiftLeft | ShiftRight => (left_type.promoted(), left_type.promoted()),
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual => {
                (common, IntType::INT)
            }
            _ => (common, common),
        };
        Ok(Self::Int(Int::binary(operator, left, right, operand_type), result_type))
    }

    /// `self ? then : otherwise`
    pub(super) fn choose(self, then: Self, otherwise: Self) -> Result<Self> {
        Ok(match (self.truth()?, then, otherwise) {
            (condition, Self::Int(then, then_type), Self::Int(otherwise, otherwise_type)) => {
                let common = then_type.common(otherwise_type);
                let then = then.convert(then_type, common);
                let otherwise = otherwise.convert(otherwise_type, common);
                let int = match condition {
                    Int::Constant(0) => otherwise,
                    Int::Constant(_) => then,
                    _ => Int::Choice(Box::new([condition, then, otherwise])),
                };
                Self::Int(int, common)
            }
            (Int::Constant(0), _, chosen) | (Int::Constant(_), chosen, _) => chosen,
            // A wrong name is worse than none.
            (condition, ..) if !condition.is_known() => Self::Text(Text::Literal((*b"?").into())),
            (condition, then, otherwise) => {
                Self::Text(Text::Choice(condition, Box::new([then.text(), otherwise.text()])))
            }
        })
    }

    pub(super) fn cast(self, type_name: TypeName, abi: Abi) -> Result<Self> {
        Ok(match (self, type_name) {
            (value, TypeName::Bool) => value.unary("!")?.unary("!")?,
            (Self::Int(int, from), TypeName::Int(to)) => Self::Int(int.convert(from, to), to),
            (Self::Int(int, from), TypeName::Pointer(_)) => {
                Self::Int(int.convert(from, abi.word()), abi.word())
            }
            (Self::Array(array), TypeName::Pointer(element)) => {
                Self::Array(Array { element: element.unwrap_or(IntType::BYTE), ..array })
            }
            (value, _) => value,
        })
    }

    /// `sizeof value`
    pub(super) fn size(&self) -> Option<u64> {
        match self {
            Self::Int(Int::Unknown, _) | Self::Text(_) => None,
            Self::Int(_, int_type) => Some(int_type.size.into()),
            Self::Array(array) => Some(array.place.size as u64),
        }
    }
}

impl TypeName {
    pub(super) fn size(self, abi: Abi) -> Option<u64> {
        match self {
            Self::Int(int_type) => Some(int_type.size.into()),
            Self::Bool => Some(1),
            Self::Pointer(_) => Some(abi.long_size.into()),
            Self::Opaque => None,
        }
    }
}
