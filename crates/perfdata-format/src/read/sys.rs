//! File mapping.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use memmap2::{Mmap, MmapOptions};

/// Maps part of a file for reading. `populate` asks for its pages at once, which costs much less
/// than a fault for each.
pub(super) fn map(file: &File, offset: u64, len: usize, populate: bool) -> io::Result<Mmap> {
    let mut options = MmapOptions::new();
    options.offset(offset).len(len);
    if populate {
        options.populate();
    }
    // SAFETY: The bytes must not change while they are mapped. Recorders only append, apart from
    // the header, which is parsed once from a mapping of its own; they rename an old file and never
    // truncate it. `Reader::open` states that condition for other programs.
    unsafe { options.map(file) }
}

/// Takes a mapping's pages out of this process's resident memory, until they are next read.
pub(super) fn release(mapping: &Mmap) {
    // SAFETY: The mapping is a shared, read-only one of a file whose bytes do not change (see
    // `map`), so a page that is read again has the same contents, even for a borrow that is live.
    #[cfg(unix)]
    let _ = unsafe { mapping.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
}
