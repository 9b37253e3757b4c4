//! The second mapping of a tracing event, which its hardware fills with bytes that are not records.
//!
//! `aux_head` and `aux_tail` follow the rules of `data_head` and `data_tail`: the head is loaded
//! before the bytes are read, and the tail is stored after. A read-only mapping has no tail, and
//! the hardware writes over its oldest bytes.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{Ordering, fence};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::perf_event_mmap_page;

use super::RingMemory;

const HEAD: usize = offset_of!(perf_event_mmap_page, aux_head);
const TAIL: usize = offset_of!(perf_event_mmap_page, aux_tail);
const OFFSET: usize = offset_of!(perf_event_mmap_page, aux_offset);
const SIZE: usize = offset_of!(perf_event_mmap_page, aux_size);

#[derive(Debug)]
pub(crate) struct AuxMemory {
    mapping: MmapRaw,
}

impl AuxMemory {
    /// `ring` is the same event's, and has the control page for both.
    pub(crate) fn map(
        event: BorrowedFd<'_>,
        ring: &RingMemory,
        pages: usize,
        overwrites: bool,
    ) -> io::Result<Self> {
        let length = pages.is_power_of_two().then(|| pages.checked_mul(crate::page_size()));
        let length = length.flatten().ok_or(io::ErrorKind::InvalidInput)?;
        let offset = ring.mapped_size() as u64;
        ring.control_word::<OFFSET>().store(offset, Ordering::Relaxed);
        ring.control_word::<SIZE>().store(length as u64, Ordering::Relaxed);
        let mut options = MmapOptions::new();
        options.offset(offset).len(length);
        let mapping = if overwrites {
            options.map_raw_read_only(event.as_raw_fd())?
        } else {
            options.map_raw(event.as_raw_fd())?
        };
        Ok(Self { mapping })
    }

    /// Copies the unread bytes, frees their space, and gives their place in the whole trace.
    pub(crate) fn take_unread(&self, ring: &RingMemory) -> (u64, Vec<u8>) {
        let head = ring.control_word::<HEAD>().load(Ordering::Acquire);
        let tail = ring.control_word::<TAIL>().load(Ordering::Relaxed);
        let unread = head.wrapping_sub(tail).min(self.mapping.len() as u64);
        let start = head.wrapping_sub(unread);
        let bytes = self.copy(start, unread as usize);
        // The kernel's header asks for a full barrier between the reads and this store.
        fence(Ordering::SeqCst);
        ring.control_word::<TAIL>().store(head, Ordering::Relaxed);
        (start, bytes)
    }

    /// Copies the whole area so that the newest byte comes last, and gives the head.
    pub(crate) fn copy_all(&self, ring: &RingMemory) -> (u64, Vec<u8>) {
        let head = ring.control_word::<HEAD>().load(Ordering::Acquire);
        (head, self.copy(head, self.mapping.len()))
    }

    /// Goes on at the area's start when it reaches the end.
    fn copy(&self, position: u64, length: usize) -> Vec<u8> {
        const WORD: usize = size_of::<u64>();
        let words = self.mapping.len() / WORD;
        let start = (position % self.mapping.len() as u64) as usize;
        let (first_word, skipped) = (start / WORD, start % WORD);
        let mut bytes = vec![0; (skipped + length).next_multiple_of(WORD)];
        for (index, copy) in (first_word..).zip(bytes.as_chunks_mut::<WORD>().0) {
            // SAFETY: the mapping is page-aligned and readable, and holds `words` words, a power
            // of two, so the masked index is inside it. The hardware may be writing, so the read
            // is volatile and no reference is made. Any bits are a valid u64.
            let word = unsafe {
                self.mapping.as_ptr().cast::<u64>().add(index & (words - 1)).read_volatile()
            };
            *copy = word.to_ne_bytes();
        }
        bytes.truncate(skipped + length);
        bytes.drain(..skipped);
        bytes
    }
}
