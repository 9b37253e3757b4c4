//! The memory that is shared with the kernel: a control page, then the data pages.
//!
//! The kernel advances `data_head` after it has written records, and does not write over those
//! that lie past `data_tail`, which only we advance.

use std::mem::offset_of;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, slice};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::perf_event_mmap_page;

const HEAD: usize = offset_of!(perf_event_mmap_page, data_head);
const TAIL: usize = offset_of!(perf_event_mmap_page, data_tail);

#[derive(Debug)]
pub(crate) struct RingMemory {
    mapping: MmapRaw,
    page_size: usize,
    /// The least free space that the kernel can have found.
    pub(crate) least_room: u64,
    /// The same, between the ends of the last two calls of `consume`.
    pub(crate) recent_room: u64,
}

impl RingMemory {
    pub(crate) fn map(event: BorrowedFd<'_>, pages: usize) -> io::Result<Self> {
        let page_size = crate::page_size();
        let length = pages.is_power_of_two().then(|| (pages + 1).checked_mul(page_size)).flatten();
        let length = length.ok_or(io::ErrorKind::InvalidInput)?;
        // The mapping is writable, which is what tells the kernel to respect `data_tail`.
        let mapping = MmapOptions::new().len(length).map_raw(event.as_raw_fd())?;
        Ok(Self { mapping, page_size, least_room: u64::MAX, recent_room: u64::MAX })
    }

    pub(super) fn mapped_size(&self) -> usize {
        self.mapping.len()
    }

    pub(super) fn control_word<const OFFSET: usize>(&self) -> &AtomicU64 {
        const { assert!(OFFSET.is_multiple_of(8) && OFFSET < size_of::<perf_event_mmap_page>()) };
        // SAFETY: `OFFSET` is that of an aligned u64 in the control page, which stays mapped
        // while `self` is borrowed. We access it only atomically, and the kernel stores each of
        // its fields at once.
        unsafe { AtomicU64::from_ptr(self.mapping.as_mut_ptr().add(OFFSET).cast()) }
    }

    /// Lends the unread bytes, before and after the end of the ring, and then frees them.
    pub(crate) fn consume<T>(&mut self, read: impl FnOnce(&[u8], &[u8]) -> T) -> T {
        let size = self.mapping.len() - self.page_size;
        let head = self.control_word::<HEAD>().load(Ordering::Acquire);
        let tail = self.control_word::<TAIL>().load(Ordering::Relaxed);
        let unread = head.wrapping_sub(tail).min(size as u64) as usize;
        let start = (tail % size as u64) as usize;
        let before_end = unread.min(size - start);
        // SAFETY: both ranges lie in the data pages, as `start + before_end` and `unread` are at
        // most `size`. The acquiring load made their bytes visible, and the kernel leaves them
        // alone until the tail moves, which is after `read` has given them back.
        let (before, after) = unsafe {
            let data = self.mapping.as_ptr().add(self.page_size);
            (
                slice::from_raw_parts(data.add(start), before_end),
                slice::from_raw_parts(data, unread - before_end),
            )
        };
        let result = read(before, after);
        self.control_word::<TAIL>().store(head, Ordering::SeqCst);
        // The kernel went on writing against the old tail until that store.
        let peak = self.control_word::<HEAD>().load(Ordering::SeqCst).wrapping_sub(tail);
        self.recent_room = (size as u64).saturating_sub(peak);
        self.least_room = self.least_room.min(self.recent_room);
        result
    }
}
