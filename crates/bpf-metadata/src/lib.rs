//! Reads what an eBPF object, or a loaded program, says about itself.
//!
//! Metadata is each string variable `bpf_metadata_KEY` in `.rodata`:
//!
//! ```c
//! const char bpf_metadata_author[] = "Ada";
//! ```
//!
//! [`from_object`] finds those in an object file, and [`from_loaded`] in the BTF and map contents
//! that the kernel hands out. [`kernel_build_id`] tells which kernel an object was built for.
//! The caller supplies the bytes, in either byte order: this crate never asks the kernel anything.
//!
//! ```
//! use bpf_metadata::{Btf, from_loaded};
//!
//! # let words: &[u32] = &[
//! #     0x0001_eb9f, 24, 0, 80, 80, 29,
//! #     0, 1 << 24, 1, 8,
//! #     0, 3 << 24, 0, 1, 1, 4,
//! #     9, 14 << 24, 2, 1,
//! #     1, 15 << 24 | 1, 4, 3, 0, 4,
//! # ];
//! # let mut described: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
//! # described.extend(b"\0.rodata\0bpf_metadata_author\0");
//! // `described` holds the BTF of the variable above.
//! let btf = Btf::parse(&described)?;
//! assert_eq!(from_loaded(&btf, b"Ada\0")?, [("author".to_owned(), "Ada".to_owned())]);
//! # Ok::<(), bpf_metadata::Error>(())
//! ```

mod btf;
mod elf;
mod error;
mod layout;
mod messages;
mod parsing;
mod value;
mod variables;

pub use btf::Btf;
pub use elf::{from_object, kernel_build_id};
pub use error::Error;
pub use variables::{VARIABLE_PREFIX, from_loaded};

/// What `bpf-loader` and the views need of BTF.
#[doc(hidden)]
pub mod types {
    pub use crate::btf::extension::{Extension, Note};
    pub use crate::btf::for_kernel::{Lacking, Placement, for_kernel};
    pub use crate::btf::types::{Kind, Linkage, Member, SectionItem, Type};
    pub use crate::layout::{Field, Layout, Shape};
    pub use crate::messages::{MOST_PADDING, MessageLayouts};
    pub use crate::value::Value;
}
