//! Linux tracepoint descriptions: their fields, and the text that their `print fmt` gives.
//!
//! The kernel describes each tracepoint in a `format` file, and perf.data carries those files in
//! a blob of [`TracingData`]. A [`Format`] reads single fields from a sample's raw bytes, and a
//! [`Printer`] turns the whole sample into the text that `perf script` shows. Byte order and the
//! size of a `long` come from the blob, so any host reads any recording.
//!
//! The caller supplies the bytes and the names of kernel functions ([`KernelSymbols`]). This
//! crate reads no files, and does not decode ftrace's own ring-buffer pages.
//!
//! ```
//! use tracepoint_format::{TracingData, TracingDataBuilder};
//!
//! let format = br#"name: open
//! ID: 7
//! format:
//!     field:char path[4]; offset:0; size:4; signed:0;
//!     field:u8 mode;      offset:4; size:1; signed:0;
//!
//! print fmt: "%s %s", REC->path, __print_flags(REC->mode, "|", { 1, "READ" }, { 2, "WRITE" })
//! "#;
//! let blob = TracingDataBuilder::new(4096).add_format("demo", format).build();
//! let tracing_data = TracingData::parse(&blob)?;
//! let raw = b"/a\0\0\x03";
//!
//! let mode = tracing_data.format(7).unwrap().field("mode").unwrap();
//! assert_eq!(mode.integer(raw), Some(3));
//!
//! let mut text = Vec::new();
//! tracing_data.printer(7).unwrap().print(raw, &(), &mut text);
//! assert_eq!(text, b"/a READ|WRITE");
//! # Ok::<(), tracepoint_format::Error>(())
//! ```

mod abi;
mod builder;
mod error;
mod expr;
mod fallback;
mod field;
mod field_value;
mod format;
mod printer;
mod printf;
mod printk;
mod symbols;
mod tracing_data;
mod value_names;

pub use builder::TracingDataBuilder;
pub use error::Error;
pub use field::Field;
pub use field_value::{FieldArray, FieldValue};
pub use format::Format;
pub use printer::Printer;
pub use symbols::KernelSymbols;
pub use tracing_data::TracingData;
#[doc(hidden)]
pub use value_names::ValueNames;
