//! Lists of samples' times that take little memory however long they grow.
//!
//! A sample is packed into about seven bytes, as its differences from the one before. Whenever the
//! lists have reached their budget, they move to the end of one temporary file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::Moment;

/// About half a million samples, so that a short recording needs no file.
const BUDGET: usize = 4 << 20;

/// Numbered lists of [`Moment`]s.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct MomentSpool {
    lists: Vec<List>,
    /// The bytes that were added since the last move.
    fresh_bytes: usize,
    file: Option<File>,
    file_size: u64,
}

#[derive(Debug, Default)]
struct List {
    /// Its parts in the file, in order. Each is of whole samples.
    moved: Vec<Range<u64>>,
    /// What follows those.
    held: Vec<u8>,
    last: Previous,
}

/// What the next sample of a list is told from.
#[derive(Clone, Copy, Debug, Default)]
struct Previous {
    time: u64,
    period: u64,
}

impl MomentSpool {
    /// Adds to the end of a list.
    #[inline]
    pub fn push(&mut self, list: usize, moment: Moment) {
        if list >= self.lists.len() {
            self.lists.resize_with(list + 1, List::default);
        }
        let List { held, last, .. } = &mut self.lists[list];
        let length = held.len();
        last.pack(moment, held);
        self.fresh_bytes += held.len() - length;
        if self.fresh_bytes >= BUDGET {
            self.fresh_bytes = 0;
            if let Err(error) = self.move_to_file() {
                log::debug!("the times of samples stay in memory: {error}");
            }
        }
    }

    /// Shows `visit` each sample of a list in order, until that fails.
    pub fn visit(
        &self,
        list: usize,
        mut visit: impl FnMut(Moment) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(list) = self.lists.get(list) else { return Ok(()) };
        let mut last = Previous::default();
        let mut visit_part = |mut bytes: &[u8]| {
            std::iter::from_fn(|| last.unpack(&mut bytes)).try_for_each(&mut visit)
        };
        let mut part = Vec::new();
        for (range, file) in list.moved.iter().zip(self.file.iter().cycle()) {
            part.resize((range.end - range.start) as usize, 0);
            file.read_exact_at(&mut part, range.start)?;
            visit_part(&part)?;
        }
        visit_part(&list.held)
    }

    #[cold]
    fn move_to_file(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        for list in self.lists.iter_mut().filter(|list| !list.held.is_empty()) {
            file.write_all_at(&list.held, self.file_size)?;
            let start = self.file_size;
            self.file_size += std::mem::take(&mut list.held).len() as u64;
            list.moved.push(start..self.file_size);
        }
        Ok(())
    }
}

impl Previous {
    #[inline]
    fn pack(&mut self, moment: Moment, bytes: &mut Vec<u8>) {
        push_number((moment.entry as u64) << 1 | u64::from(moment.time.is_some()), bytes);
        if let Some(time) = moment.time {
            push_number(time.wrapping_sub(self.time), bytes);
            self.time = time;
        }
        push_number(moment.period ^ self.period, bytes);
        self.period = moment.period;
    }

    #[inline]
    fn unpack(&mut self, bytes: &mut &[u8]) -> Option<Moment> {
        let first = take_number(bytes)?;
        let (entry, has_time) = ((first >> 1) as usize, first & 1 == 1);
        if has_time {
            self.time = self.time.wrapping_add(take_number(bytes)?);
        }
        self.period ^= take_number(bytes)?;
        Some(Moment { time: has_time.then_some(self.time), period: self.period, entry })
    }
}

/// LEB128.
#[inline]
fn push_number(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_comes_back_whole_from_memory_and_from_the_file() {
        // Scattered numbers take the most room, and run both up and down.
        let sample = |number: u64| {
            let scattered = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            ((!number.is_multiple_of(5)).then_some(scattered), !scattered, number as usize)
        };
        let (mut spool, count) = (MomentSpool::default(), 450_000);
        for number in 0..count {
            let (time, period, entry) = sample(number);
            spool.push(entry % 3, Moment { time, period, entry });
        }
        assert_eq!(spool.lists[0].moved.len(), 2);
        for list in 0..3 {
            let mut expected = (list..count).step_by(3).map(sample);
            let check = |moment: Moment| {
                assert_eq!(Some((moment.time, moment.period, moment.entry)), expected.next());
                Ok(())
            };
            spool.visit(list as usize, check).unwrap();
            assert_eq!(expected.next(), None);
        }
    }
}
