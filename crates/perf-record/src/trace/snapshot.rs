//! Snapshots of a trace that overwrites itself: which of the buffer's bytes hold trace, and which
//! of those an earlier snapshot had.

use std::str::FromStr;

use super::TraceObstacle;
use crate::{ByteSize, Error};

/// So many of a snapshot's last bytes are kept, to tell whether the trace has since run over them.
const LANDMARK_SIZE: usize = 4096;

/// Keeps only the latest trace, and stores it on request. It parses from `e`, a size, both or
/// neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Snapshots {
    /// Whether one is taken at the end.
    pub(crate) at_end: bool,
    /// The most bytes to take from each buffer.
    pub(crate) size: Option<u64>,
}

impl FromStr for Snapshots {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (at_end, size) = text.strip_prefix('e').map_or((false, text), |rest| (true, rest));
        if size.is_empty() {
            return Ok(Self { at_end, size: None });
        }
        let bytes = match size.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => size.parse().ok().or_else(|| size.parse().ok().map(|ByteSize(bytes)| bytes)),
        };
        // Other sizes would be padded in the file, and then perf does not find where they overlap.
        let whole_words = bytes.and_then(|bytes| bytes.checked_next_multiple_of(8));
        let bytes =
            whole_words.filter(|&bytes| bytes > 0).ok_or(TraceObstacle::MalformedSnapshots)?;
        Ok(Self { at_end, size: Some(bytes) })
    }
}

/// How far one buffer's trace had come at its last snapshot.
#[derive(Debug, Default)]
pub(super) struct Progress {
    /// Bytes so far. Any number of whole laps between two snapshots counts as one.
    pub(super) end: u64,
    landmark: Vec<u8>,
}

impl Progress {
    /// Takes the buffer's head, and its bytes with the newest last. Gives how many of them are new.
    pub(super) fn advance(&mut self, head: u64, area: &[u8]) -> usize {
        let size = area.len() as u64;
        let moved = (head.wrapping_sub(self.end) % size) as usize;
        let older = &area[..area.len() - moved];
        let has_lapped = if self.end == 0 {
            // A new buffer is all zeros.
            head >= size || older.iter().any(|&byte| byte != 0)
        } else {
            !older.iter().rev().zip(self.landmark.iter().rev()).all(|(now, then)| now == then)
        };
        self.end += moved as u64 + if has_lapped { size } else { 0 };
        let kept = self.end.min(size).min(LANDMARK_SIZE as u64) as usize;
        self.landmark = area[area.len() - kept..].to_vec();
        if has_lapped { area.len() } else { moved }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_bytes_are_counted_whether_or_not_the_head_wraps() {
        const SIZE: usize = 16;
        for is_head_masked in [false, true] {
            let (mut progress, mut stream) = (Progress::default(), vec![0; SIZE]);
            for added in [0, 5, 0, 7, 9, 16, 3, 37, 15] {
                let written = stream.len() - SIZE;
                stream.extend((written..written + added).map(|position| position as u8 + 1));
                let head = if is_head_masked { (written + added) % SIZE } else { written + added };
                let area = &stream[stream.len() - SIZE..];
                assert_eq!(progress.advance(head as u64, area), added.min(SIZE), "{added}");
            }
        }
    }

    #[test]
    fn a_size_follows_the_letter() {
        let parse = |text: &str| text.parse::<Snapshots>().ok();
        assert_eq!(parse(""), Some(Snapshots::default()));
        assert_eq!(parse("e0x1e"), Some(Snapshots { at_end: true, size: Some(32) }));
        assert_eq!(parse("2K"), Some(Snapshots { at_end: false, size: Some(2048) }));
        for text in ["0", "ee", "4e", "0x", "-1"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
