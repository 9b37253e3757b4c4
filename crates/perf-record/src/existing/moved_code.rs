//! Finds the code that a running program has copied onto huge pages.
//!
//! Its mappings show only anonymous memory there. But the file's data is still mapped beside it,
//! which proves that the file is loaded and tells where its code belongs.

use std::collections::HashMap;
use std::ops::Range;

use code_image::LinkAddr;
use perfdata_format::{JitRole, Mmap};

use super::mappings::PROT_WRITE;
use crate::mapped_files::mapped_image;

/// One section of a loaded file's code.
struct CodeSection {
    addresses: Range<u64>,
    file_offset: u64,
}

/// The mappings of a process, each anonymous one followed by the parts of files that it holds.
pub(super) fn with_moved_code<'a>(mmaps: &[Mmap<'a>]) -> Vec<Mmap<'a>> {
    let is_file_data = |mmap: &&Mmap<'_>| {
        mmap.prot & PROT_WRITE != 0
            && mmap.filename.starts_with(b"/")
            && JitRole::of_name(mmap.filename).is_none()
    };
    let file_data: Vec<_> = mmaps.iter().filter(is_file_data).collect();
    let mut sections_by_data = HashMap::new();
    let mut all = Vec::new();
    for mmap in mmaps {
        all.push(*mmap);
        if !may_be_copy(mmap) {
            continue;
        }
        // Code comes before its data, except what BOLT has added.
        let next = file_data.partition_point(|data| data.addr < mmap.addr);
        for &data in file_data.iter().skip(next.saturating_sub(1)).take(2) {
            let sections = sections_by_data.entry(data.addr).or_insert_with(|| code_beside(data));
            let parts = sections.iter().flatten().filter_map(|section| section.within(mmap, data));
            all.extend(parts.filter(|_| mmap.identity != data.identity));
        }
    }
    all
}

/// A copy on hugetlbfs is in a file that was deleted at once.
fn may_be_copy(mmap: &Mmap<'_>) -> bool {
    let is_anonymous = JitRole::of_name(mmap.filename).is_some_and(|role| role != JitRole::Dump);
    !mmap.is_data && (is_anonymous || mmap.filename.ends_with(b" (deleted)"))
}

/// Where a file's code belongs, if `data` maps its `.data` section.
fn code_beside(data: &Mmap<'_>) -> Option<Vec<CodeSection>> {
    let image = mapped_image(data)?;
    let last_byte = image.section_range(".data")?.end.checked_sub(1)?;
    let distance = image.file_offset(LinkAddr(last_byte))?.0.checked_sub(data.pgoff)?;
    if distance >= data.len {
        return None;
    }
    let bias = (data.addr + distance).wrapping_sub(last_byte);
    let section = |code: Range<LinkAddr>| {
        let addresses = code.start.0.wrapping_add(bias)..code.end.0.wrapping_add(bias);
        Some(CodeSection { addresses, file_offset: image.file_offset(code.start)?.0 })
    };
    Some(image.code_ranges().into_iter().filter_map(section).collect())
}

impl CodeSection {
    /// The part of it that is in `copy`, as a mapping of the file that `data` maps.
    fn within<'a>(&self, copy: &Mmap<'a>, data: &Mmap<'a>) -> Option<Mmap<'a>> {
        let start = self.addresses.start.max(copy.addr);
        let end = self.addresses.end.min(copy.addr + copy.len);
        let mut part = *data;
        part.addr = start;
        part.len = end.checked_sub(start).filter(|&length| length > 0)?;
        part.pgoff = self.file_offset.checked_add(start - self.addresses.start)?;
        (part.prot, part.is_data) = (copy.prot, false);
        Some(part)
    }
}
