//! Our ends of a `ringbuf` and of a `user_ringbuf`. aya cannot write one, and takes half as long
//! again as libbpf to read one.
//!
//! Each is a page with the consumer's position, a page with the producer's, and the data twice over,
//! so that no message wraps. A message follows a header with its length, and is padded to eight bytes.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering, fence};

use memmap2::{MmapOptions, MmapRaw};

pub(crate) const HEADER_SIZE: usize = 8;
/// In a header: the program has reserved the message, and is still writing it.
const BUSY: u32 = 1 << 31;
const DISCARDED: u32 = 1 << 30;
/// Each header says where the next is, so without a hint the CPU would wait for each in turn.
const LOOK_AHEAD: usize = 2048;

/// The reading end of a `ringbuf`.
#[derive(Debug)]
pub(crate) struct RingConsumer {
    consumed: MmapRaw,
    produced: MmapRaw,
    page_size: usize,
    size: usize,
}

impl RingConsumer {
    /// `size` is the map's `max_entries`, which the kernel has checked to be a power of two.
    pub(crate) fn map(map: BorrowedFd<'_>, size: usize) -> io::Result<Self> {
        let (page_size, fd) = (perf_events::page_size(), map.as_raw_fd());
        let consumed = MmapOptions::new().len(page_size).map_raw(fd)?;
        let mut after_first_page = MmapOptions::new();
        after_first_page.offset(page_size as u64).len(page_size + 2 * size);
        Ok(Self { consumed, produced: after_first_page.map_raw_read_only(fd)?, page_size, size })
    }

    /// Lends the messages that were whole at the call, and says how many there were.
    #[inline]
    pub(crate) fn consume(&mut self, mut take: impl FnMut(&[u8])) -> usize {
        // The kernel sends a wake-up only if it finds that we have caught up. So either it sees the
        // position that the last call stored, or this call sees its message.
        fence(Ordering::SeqCst);
        // SAFETY: each mapping starts with an aligned word that both sides access whole. The
        // kernel's is read-only, and a relaxed load is allowed there. The data is one page further.
        let (consumed, end, data) = unsafe {
            (
                AtomicUsize::from_ptr(self.consumed.as_mut_ptr().cast()),
                AtomicUsize::from_ptr(self.produced.as_mut_ptr().cast()).load(Ordering::Relaxed),
                self.produced.as_mut_ptr().add(self.page_size),
            )
        };
        fence(Ordering::Acquire);
        let (mut position, mut count, size) = (consumed.load(Ordering::Relaxed), 0, self.size);
        while end.wrapping_sub(position).cast_signed() > 0 {
            // SAFETY: the offset is a multiple of eight, in the first copy of the data.
            let (start, header) = unsafe {
                let start = data.add(position & (size - HEADER_SIZE));
                (start, AtomicU32::from_ptr(start.cast()).load(Ordering::Relaxed))
            };
            fence(Ordering::Acquire);
            let length = (header & !(BUSY | DISCARDED)) as usize;
            if header & BUSY != 0 || length > size {
                break;
            }
            if end.wrapping_sub(position) > LOOK_AHEAD {
                prefetch(data.wrapping_add(position.wrapping_add(LOOK_AHEAD) & (size - 1)));
            }
            if header & DISCARDED == 0 {
                // SAFETY: it is at most `size` long, so it ends in the second copy. Its program has
                // let go of it, and the kernel does not reuse it until our position moves.
                take(unsafe { std::slice::from_raw_parts(start.add(HEADER_SIZE), length) });
                count += 1;
            }
            position = position.wrapping_add((HEADER_SIZE + length).next_multiple_of(8));
            consumed.store(position, Ordering::Release);
        }
        count
    }
}

/// Stable Rust has this for x86 alone.
#[inline]
fn prefetch(_place: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it is a hint, which accesses nothing, and every x86-64 CPU has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_place.cast());
    }
}

/// The writing end of a `user_ringbuf`.
#[derive(Debug)]
pub(crate) struct RingProducer {
    consumed: MmapRaw,
    produced: MmapRaw,
    page_size: usize,
    size: usize,
}

impl RingProducer {
    /// `size` is the map's `max_entries`.
    pub(crate) fn map(map: BorrowedFd<'_>, size: usize) -> io::Result<Self> {
        let (page_size, fd) = (perf_events::page_size(), map.as_raw_fd());
        let consumed = MmapOptions::new().len(page_size).map_raw_read_only(fd)?;
        let produced =
            MmapOptions::new().offset(page_size as u64).len(page_size + 2 * size).map_raw(fd)?;
        Ok(Self { consumed, produced, page_size, size })
    }

    /// Says whether there was room.
    pub(crate) fn write(&mut self, message: &[u8]) -> bool {
        // SAFETY: each mapping starts with an aligned word that both sides access whole. The
        // kernel's is read-only, and a relaxed load is allowed there.
        let (consumed, produced) = unsafe {
            (
                AtomicUsize::from_ptr(self.consumed.as_mut_ptr().cast()).load(Ordering::Relaxed),
                AtomicUsize::from_ptr(self.produced.as_mut_ptr().cast()),
            )
        };
        fence(Ordering::Acquire);
        let start = produced.load(Ordering::Relaxed);
        let length = (HEADER_SIZE + message.len()).next_multiple_of(8);
        if length > self.size.saturating_sub(start.wrapping_sub(consumed)) {
            return false;
        }
        let header = [message.len() as u32, 0].map(u32::to_ne_bytes);
        // SAFETY: the place starts in the first copy of the data and is at most `size` long, so it
        // ends in the second. The kernel does not read it until the position moves.
        unsafe {
            let place = self.produced.as_mut_ptr().add(self.page_size + start % self.size);
            place.copy_from_nonoverlapping(header.as_ptr().cast(), HEADER_SIZE);
            place.add(HEADER_SIZE).copy_from_nonoverlapping(message.as_ptr(), message.len());
        }
        produced.store(start.wrapping_add(length), Ordering::Release);
        true
    }
}
