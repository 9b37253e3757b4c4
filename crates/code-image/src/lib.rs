//! One body of code, an ELF file or a kernel's kallsyms: its segments, symbols and build ID.
//!
//! [`Image`] reads ELF files of any class, byte order and architecture, on any host. It
//! and [`Kallsyms`] each give a [`SymbolTable`], which finds the symbol at an
//! address and demangles its name on first use. The caller says which files to read; what was
//! mapped where, and which file can be trusted, is left to the `symbolizer` crate.
//!
//! [`Image::debug_section`] gives a DWARF reader its bytes, decompressed and relocated on first use,
//! and [`LineTable`] is one compilation unit's lines.
//!
//! ```
//! use code_image::{Kallsyms, LinkAddr, NameStyle};
//!
//! let text = b"ffffffff81000000 T start_kernel\nffffffff81000200 t rest_init\n";
//! let kallsyms = Kallsyms::parse(text, NameStyle::Demangled)?;
//! let symbol = kallsyms.kernel().symbol_at(LinkAddr(0xffff_ffff_8100_0010)).unwrap();
//! assert_eq!((symbol.name, symbol.size), (&b"start_kernel"[..], 0x200));
//! # Ok::<(), code_image::Error>(())
//! ```

mod address;
mod alias;
mod build_id;
mod companion;
mod debug_section;
mod demangle;
mod elf_symbols;
mod error;
mod escape;
mod file;
mod go;
mod image;
mod jitdump;
mod kallsyms;
mod line_table;
mod markers;
mod perf_map;
mod plt;
mod raw_symbols;
mod relocation;
mod similar;
mod sys;
mod table;
mod text;
mod unnamed;

pub use address::{FileOffset, LinkAddr, RuntimeAddr};
pub use build_id::BuildId;
pub use companion::Root;
pub use debug_section::DebugSection;
pub use demangle::{NameStyle, demangle};
pub use error::Error;
pub use escape::{Escape, drives_terminal, escape_controls};
pub use file::{open_regular_file, read_regular_file};
#[doc(hidden)]
pub use go::{GoFrame, GoFunction, GoTable};
pub use image::Image;
#[doc(hidden)]
pub use jitdump::{JitDump, JitLine, JitRecord};
pub use kallsyms::Kallsyms;
pub use line_table::{LineProgram, LineRow, LineTable};
pub use markers::Marker;
pub use perf_map::{PerfMapEntry, perf_map_entries};
pub use raw_symbols::{RawKind, RawSymbol};
pub use similar::{Likeness, similar_names};
#[doc(hidden)]
pub use sys::survive_truncation;
pub use table::{Symbol, SymbolTable};
