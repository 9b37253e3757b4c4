//! A function's source lines and instructions, with the samples that fell on each.

#![allow(dead_code)]

mod disassembly;
mod model;
mod objdump;
mod sources;
mod x86;

pub use disassembly::{Disassembler, NoCode, Syntax};
#[allow(unused_imports)]
pub(crate) use model::{Annotation, Annotator, Row};
