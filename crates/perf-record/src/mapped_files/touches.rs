//! Tells which files samples touch.
//!
//! All processes share one table, so forks need no following and records no sorting. The price is
//! a needless copy where two processes have different files at one address.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use perfdata_format::Sample;

use super::file::MappedFile;

const PAGE_BITS: u32 = 12;
/// The table has a list for each run of so many pages.
const REGION_PAGES: u64 = 512;
/// No file has code beyond this.
const LONGEST_MAPPING: u64 = 16 << 30;
/// A file that is mapped this often counts as touched, which bounds the table.
const MOST_MAPPINGS: u32 = 4096;
const RECENT_PAGES: usize = 1024;

type Mapping = (Range<u64>, Arc<MappedFile>);

pub(super) struct Touches {
    untouched: HashMap<u64, Vec<Mapping>>,
    touched: Vec<Arc<MappedFile>>,
    /// The pages of this round and the last: a sample can come a round before its mapping.
    pages: [Vec<u64>; 2],
    /// Keeps most repeats out of `pages`.
    recent: Box<[u64; RECENT_PAGES]>,
}

impl Default for Touches {
    fn default() -> Self {
        let (untouched, touched, pages) = Default::default();
        Self { untouched, touched, pages, recent: Box::new([0; RECENT_PAGES]) }
    }
}

impl Touches {
    pub(super) fn add(&mut self, address: u64, length: u64, file: &Arc<MappedFile>) {
        if file.is_touched.load(Ordering::Relaxed) {
            return;
        }
        if file.untouched_mappings.fetch_add(1, Ordering::Relaxed) >= MOST_MAPPINGS {
            return self.touched.push(Arc::clone(file));
        }
        let end = address.saturating_add(length.min(LONGEST_MAPPING));
        let pages = address >> PAGE_BITS..end.div_ceil(1 << PAGE_BITS);
        for region in pages.start / REGION_PAGES..pages.end.div_ceil(REGION_PAGES) {
            self.untouched.entry(region).or_default().push((pages.clone(), Arc::clone(file)));
        }
    }

    pub(super) fn note(&mut self, sample: &Sample<'_>) {
        // One chain of iterators over these is large enough to be copied for each sample.
        for address in [sample.ip, sample.addr].into_iter().flatten() {
            self.note_address(address);
        }
        if let Some(chain) = &sample.callchain {
            chain.iter().for_each(|address| self.note_address(address));
        }
        if let Some(branches) = &sample.branch_stack {
            for branch in branches.iter() {
                self.note_address(branch.from);
                self.note_address(branch.to);
            }
        }
        // Short of unwinding, any word of a stack may be a return address. On arm64 it is signed.
        let mask = if cfg!(target_arch = "aarch64") { (1 << 48) - 1 } else { u64::MAX };
        for &word in sample.stack_user.unwrap_or_default().as_chunks().0 {
            self.note_address(u64::from_ne_bytes(word) & mask);
        }
    }

    #[inline]
    fn note_address(&mut self, address: u64) {
        const USER_PAGES: Range<u64> = 1..1 << (52 - PAGE_BITS);
        let page = address >> PAGE_BITS;
        if USER_PAGES.contains(&page)
            && mem::replace(&mut self.recent[page as usize % RECENT_PAGES], page) != page
        {
            self.pages[0].push(page);
        }
    }

    /// Gives the files that were touched for the first time.
    pub(super) fn end_round(&mut self, mut touch: impl FnMut(Arc<MappedFile>)) {
        for page in self.pages.iter().flatten() {
            if let Some(mappings) = self.untouched.get_mut(&(page / REGION_PAGES)) {
                let hit = mappings.extract_if(.., |(pages, _)| pages.contains(page));
                self.touched.extend(hit.map(|(_, file)| file));
            }
        }
        for file in self.touched.drain(..) {
            if !file.is_touched.swap(true, Ordering::Relaxed) {
                touch(file);
            }
        }
        self.pages.swap(0, 1);
        self.pages[0].clear();
        self.recent.fill(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_may_come_a_round_before_its_mapping() {
        let [hit, beside] =
            ["hit", "beside"].map(|name| Arc::new(MappedFile::new(name.into(), None)));
        let (mut touches, mut names) = (Touches::default(), Vec::new());
        let mut sample = Sample::default();
        sample.ip = Some(0x40_0fff);
        touches.note(&sample);
        touches.end_round(|file| names.push(file.name.clone()));
        touches.add(0x1f_f000, 0x20_2000, &hit);
        touches.add(0x40_1000, 0x1000, &beside);
        for _ in 0..2 {
            touches.note(&Sample::default());
            touches.end_round(|file| names.push(file.name.clone()));
        }
        assert_eq!(names, [std::path::Path::new("hit")]);
    }
}
