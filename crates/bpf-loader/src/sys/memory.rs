//! Maps that are shared with the kernel as memory, where aya has none: variables, and the writing
//! end of a `user_ringbuf`.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering};

use memmap2::{MmapOptions, MmapRaw};

/// The value of an array of one, which programs may be using.
#[derive(Debug)]
pub(crate) struct SharedValue(MmapRaw);

impl SharedValue {
    pub(crate) fn map(map: BorrowedFd<'_>, size: usize) -> io::Result<Self> {
        MmapOptions::new().len(size).map_raw(map.as_raw_fd()).map(Self)
    }

    /// A program sees all or none of a number.
    pub(crate) fn write(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        if offset.checked_add(bytes.len()).is_none_or(|end| end > self.0.len()) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let order = Ordering::Release;
        // SAFETY: the range is inside the mapping, which starts at a page, so each store is aligned
        // as its offset is. This process accesses the mapping in no other way.
        unsafe {
            let place = self.0.as_mut_ptr().add(offset);
            match (offset.is_multiple_of(bytes.len()), bytes) {
                (true, &[a, b]) => {
                    AtomicU16::from_ptr(place.cast()).store(u16::from_ne_bytes([a, b]), order);
                }
                (true, &[a, b, c, d]) => {
                    AtomicU32::from_ptr(place.cast())
                        .store(u32::from_ne_bytes([a, b, c, d]), order);
                }
                (true, &[a, b, c, d, e, f, g, h]) => {
                    let number = u64::from_ne_bytes([a, b, c, d, e, f, g, h]);
                    AtomicU64::from_ptr(place.cast()).store(number, order);
                }
                _ => {
                    for (index, &byte) in bytes.iter().enumerate() {
                        AtomicU8::from_ptr(place.add(index)).store(byte, order);
                    }
                }
            }
        }
        Ok(())
    }
}

/// A page with the kernel's position, a page with ours, and the data twice over, so that no message
/// wraps. Each message follows a header that has its length, and is padded to eight bytes.
#[derive(Debug)]
pub(crate) struct RingProducer {
    consumed: MmapRaw,
    produced: MmapRaw,
    page_size: usize,
    size: usize,
}

impl RingProducer {
    pub(crate) const HEADER_SIZE: usize = 8;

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
        std::sync::atomic::fence(Ordering::Acquire);
        let start = produced.load(Ordering::Relaxed);
        let length = (Self::HEADER_SIZE + message.len()).next_multiple_of(8);
        if length > self.size.saturating_sub(start.wrapping_sub(consumed)) {
            return false;
        }
        let header = [message.len() as u32, 0].map(u32::to_ne_bytes);
        // SAFETY: the place starts in the first copy of the data and is at most `size` long, so it
        // ends in the second. The kernel does not read it until the position moves.
        unsafe {
            let place = self.produced.as_mut_ptr().add(self.page_size + start % self.size);
            place.copy_from_nonoverlapping(header.as_ptr().cast(), Self::HEADER_SIZE);
            place.add(Self::HEADER_SIZE).copy_from_nonoverlapping(message.as_ptr(), message.len());
        }
        produced.store(start.wrapping_add(length), Ordering::Release);
        true
    }
}
