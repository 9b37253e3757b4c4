//! The buffer through which the kernel hands over records.

use std::io;
use std::os::fd::AsFd;

use crate::Counter;
use crate::sys::RingMemory;

const HEADER_SIZE: usize = 8;

/// The ring buffer of an event, and of those that are redirected to it.
#[derive(Debug)]
pub struct Ring {
    pub(crate) memory: RingMemory,
    /// Holds the one record that wraps around the end.
    scratch: Vec<u8>,
}

impl Ring {
    /// Maps a buffer of `pages` pages, a power of two. A permission error means that the user's
    /// allowance of locked memory is spent.
    pub fn map(counter: &Counter, pages: usize) -> io::Result<Self> {
        Ok(Self { memory: RingMemory::map(counter.as_fd(), pages)?, scratch: Vec::new() })
    }

    /// Passes on all that is waiting, as runs of whole records, and then frees the space.
    pub fn drain<E>(&mut self, consume: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        self.memory
            .consume(|before, after| whole_records(before, after, &mut self.scratch, consume))
    }

    /// Whether, up to the last drain, there was ever less room than the longest record takes.
    /// If not, no record was lost for want of room.
    pub fn may_have_overflowed(&self) -> bool {
        self.memory.least_room <= u16::MAX.into()
    }

    /// The fewest bytes that were ever free, up to the last drain.
    pub fn least_room(&self) -> u64 {
        self.memory.least_room
    }

    /// The fewest bytes that were free between the ends of the last two drains.
    pub fn recent_room(&self) -> u64 {
        self.memory.recent_room
    }
}

/// Joins the record, if any, that begins in `before` the ring's end and goes on `after` it.
fn whole_records<E>(
    before: &[u8],
    after: &[u8],
    scratch: &mut Vec<u8>,
    consume: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let (mut whole, mut missing) = (before.len(), 0);
    if !after.is_empty() {
        // Records are multiples of eight bytes long, so a header never wraps.
        let mut start = 0;
        while let Some(&[.., a, b]) = before.get(start..start + HEADER_SIZE) {
            let end = start + usize::from(u16::from_ne_bytes([a, b])).max(HEADER_SIZE);
            if end > before.len() {
                (whole, missing) = (start, (end - before.len()).min(after.len()));
            }
            start = end;
        }
    }
    scratch.clear();
    scratch.extend_from_slice(&before[whole..]);
    scratch.extend_from_slice(&after[..missing]);
    let runs = [&before[..whole], scratch, &after[missing..]];
    runs.into_iter().filter(|run| !run.is_empty()).try_for_each(consume)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_end_between_records_wherever_the_ring_wraps() {
        let (mut bytes, mut ends) = (Vec::new(), Vec::new());
        for size in [8_u16, 40, 16, 24] {
            let start = bytes.len();
            bytes.resize(start + usize::from(size), size as u8);
            bytes[start + 6..start + 8].copy_from_slice(&size.to_ne_bytes());
            ends.push(bytes.len());
        }
        for wrap in (8..=bytes.len()).step_by(8) {
            let mut seen = Vec::new();
            let collect = |run: &[u8]| {
                seen.extend_from_slice(run);
                if ends.contains(&seen.len()) { Ok(()) } else { Err(wrap) }
            };
            whole_records(&bytes[..wrap], &bytes[wrap..], &mut Vec::new(), collect).unwrap();
            assert_eq!(seen, bytes);
        }
    }
}
