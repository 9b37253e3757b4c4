//! File mapping.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::Mmap;

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: The mapping is read-only, and is only read as plain bytes with checked bounds. Like
    // the dynamic loader, we rely on binaries being replaced rather than rewritten while mapped;
    // no process can enforce that, and truncation would raise SIGBUS.
    unsafe { Mmap::map(file) }
}
