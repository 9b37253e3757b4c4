//! Gives generated code the form that every reader knows: an ELF file for each function, and a mapping
//! of it at the time that the function was loaded or moved.

mod bytes;
mod elf;
mod functions;
mod line_table;
mod mappings;
mod survey;

pub(crate) use mappings::JitMappings;
