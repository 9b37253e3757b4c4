//! Recognises a program's own code after the program has copied it onto huge pages.
//!
//! The records show only anonymous memory where a file was. They show the same when a library is
//! unloaded and a JIT compiler is given its addresses, since no record tells of an unmapping. So
//! the file's names are kept only for files that cannot be unloaded.

use std::ops::Range;
use std::sync::Arc;

use super::{Dso, Mapping};

/// Bounds the list for a process whose C library is never recognised.
const MAX_MAPPINGS: usize = 1024;

/// The code of a program, and of the libraries that were loaded with it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResidentCode {
    /// The program's come first.
    mappings: Vec<Mapping>,
    /// Libraries that are resident if the C library follows: `dlopen` cannot be called without it.
    candidates: Vec<Mapping>,
    /// Whether the exec was seen, and the C library has yet to be.
    is_starting: bool,
}

impl ResidentCode {
    pub(super) fn after_exec() -> Self {
        Self { is_starting: true, ..Self::default() }
    }

    pub(super) fn has_program(&self) -> bool {
        !self.mappings.is_empty()
    }

    pub(super) fn program(&self) -> Option<&Arc<Dso>> {
        self.mappings.first().map(|mapping| &mapping.dso)
    }

    /// Whether this newly mapped code should be added.
    pub(super) fn takes(&self, mapping: &Mapping) -> bool {
        let has_room = self.mappings.len() + self.candidates.len() < MAX_MAPPINGS;
        // V8 maps part of its program a second time, among JIT code, and may unmap that.
        let is_in_place = self.mappings.first().is_none_or(|first| {
            first.dso.id() == mapping.dso.id()
                && first.start.wrapping_sub(first.file_offset)
                    == mapping.start.wrapping_sub(mapping.file_offset)
        });
        mapping.dso.is_file() && has_room && (self.is_starting || is_in_place)
    }

    pub(super) fn add(&mut self, mapping: Mapping) {
        let name = mapping.dso.short_name();
        if self.is_program(&mapping.dso) {
            self.mappings.push(mapping);
        } else if name.starts_with(b"libc.so") || name.starts_with(b"libc-2.") {
            self.mappings.append(&mut self.candidates);
            self.mappings.push(mapping);
            self.is_starting = false;
        } else {
            self.candidates.push(mapping);
        }
    }

    /// The parts of files that `new` holds copies of.
    pub(super) fn moved_into(&self, new: &Mapping) -> Vec<Mapping> {
        if !new.dso.is_jit {
            return Vec::new();
        }
        let covered = |original: &Mapping| {
            let (start, end) = (original.start.max(new.start), original.end.min(new.end));
            let file_offset = original.file_offset.wrapping_add(start - original.start);
            (start < end).then(|| Mapping { start, end, file_offset, ..original.clone() })
        };
        self.mappings.iter().filter_map(covered).filter(may_hold_code).collect()
    }

    /// The first file that a process maps is its program.
    fn is_program(&self, dso: &Dso) -> bool {
        self.mappings.first().is_none_or(|first| first.dso.id() == dso.id())
    }
}

/// A loader's first mapping can span a whole file's data too, where a JIT may have its buffer.
fn may_hold_code(mapping: &Mapping) -> bool {
    let Some(image) = mapping.dso.module.code().map(|code| code.image()) else { return true };
    let end = mapping.file_offset.saturating_add(mapping.end - mapping.start);
    let is_mapped = |code: Range<code_image::LinkAddr>| {
        image.file_offset(code.start).is_some_and(|first| {
            first.0 < end && mapping.file_offset < first.0.saturating_add(code.end.0 - code.start.0)
        })
    };
    image.code_ranges().into_iter().any(is_mapped)
}
