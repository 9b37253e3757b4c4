//! The C expressions that follow the format string in a `print fmt`.
//!
//! They are parsed straight into typed trees with the constants folded: [`Int`] for numbers,
//! [`Array`] for bytes of the record, and [`Text`] for what `%s` prints.

mod calls;
mod int;
mod lexer;
mod parser;
mod text;
mod value;

pub(crate) use int::{Array, Int};
pub(crate) use lexer::unescape;
pub(crate) use parser::Parser;
pub(crate) use text::{Text, until_nul};
pub(crate) use value::Value;

use crate::abi::Abi;
use crate::printk::PrintkStrings;

/// What an expression is evaluated against.
pub(crate) struct Record<'a> {
    pub(crate) raw: &'a [u8],
    pub(crate) abi: Abi,
    pub(crate) strings: &'a PrintkStrings,
}

/// Why a `print fmt` cannot be evaluated outside the kernel.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("it has no field {0}")]
    Field(String),
    #[error("it calls the kernel's {0}()")]
    Function(String),
    #[error("it is too long or too deeply nested")]
    TooComplex,
}

pub(crate) type Result<T> = std::result::Result<T, Unsupported>;
