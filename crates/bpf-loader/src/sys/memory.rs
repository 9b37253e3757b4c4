//! Variables that are shared with the kernel as memory, which aya does not offer.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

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
