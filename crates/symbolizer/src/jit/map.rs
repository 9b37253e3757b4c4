//! A perf map, as an index of its lines.
//!
//! A runtime that has run for weeks leaves millions of lines, of which a profile needs few. So the
//! text of a large map stays in its file, and a name is read when it is first asked for.

use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use code_image::{RuntimeAddr, perf_map_entries};

/// A smaller map is kept in memory, so that a recording of many processes holds few files open.
const HELD_BYTES: u64 = 8 << 20;
/// Room for names is made for this many lines at a time.
const NAMES_IN_GROUP: usize = 8;

type NameGroup = Box<[OnceLock<Option<Box<[u8]>>>; NAMES_IN_GROUP]>;

/// Where lines overlap, the later one counts.
pub(super) struct PerfMap {
    text: Text,
    /// The lines that count at their own starts, in order of address.
    lines: Vec<Line>,
    /// In order, each address from which a line counts because a later one has ended there.
    resumed: Vec<(u64, Line)>,
    /// By position in `lines`, and then in `resumed`.
    names: Vec<OnceLock<NameGroup>>,
}

enum Text {
    Held(Vec<u8>),
    InFile(File),
}

/// The fields are ordered so that the latest line is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub(super) struct Line {
    /// Where it is in the text, which is below 2 GiB.
    pub(super) offset: u32,
    pub(super) start: u64,
    pub(super) end: u64,
}

impl PerfMap {
    /// Reads the first `size` bytes of `file`.
    pub(super) fn read(file: File, size: u64) -> io::Result<Self> {
        Self::read_holding(file, size, size <= HELD_BYTES)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The line that counts at `address`, with its position.
    pub(super) fn line_at(&self, address: RuntimeAddr) -> Option<(Line, usize)> {
        let begun = self.lines.partition_point(|line| line.start <= address.0).checked_sub(1);
        let resumed = self.resumed.partition_point(|&(from, _)| from <= address.0).checked_sub(1);
        let begun = begun.map(|position| (self.lines[position], position));
        let resumed =
            resumed.map(|position| (self.resumed[position].1, self.lines.len() + position));
        begun.into_iter().chain(resumed).filter(|(line, _)| address.0 < line.end).max()
    }

    /// There is none if the file has since been overwritten.
    pub(super) fn name(&self, (line, position): (Line, usize)) -> Option<&[u8]> {
        let group = self.names[position / NAMES_IN_GROUP].get_or_init(NameGroup::default);
        let read = || {
            let text = self.text.line_from(line.offset).ok()?;
            let entry = perf_map_entries(&text).next()?;
            (entry.start.0 == line.start).then(|| entry.name.into())
        };
        group[position % NAMES_IN_GROUP].get_or_init(read).as_deref()
    }

    fn read_holding(file: File, size: u64, holds_text: bool) -> io::Result<Self> {
        let mut input = BufReader::with_capacity(256 << 10, (&file).take(size));
        let (mut lines, mut held) = (Vec::new(), Vec::new());
        let (mut text, mut offset) = (Vec::new(), 0);
        while input.read_until(b'\n', &mut text)? > 0 {
            lines.extend(perf_map_entries(&text).map(|entry| {
                let end = entry.start.0.saturating_add(entry.size.max(1));
                Line { offset, start: entry.start.0, end }
            }));
            offset += text.len() as u32;
            if holds_text {
                held.extend_from_slice(&text);
            }
            text.clear();
        }
        let resumed = settle_overlaps(&mut lines);
        let groups = (lines.len() + resumed.len()).div_ceil(NAMES_IN_GROUP);
        Ok(Self {
            text: if holds_text { Text::Held(held) } else { Text::InFile(file) },
            lines,
            resumed,
            names: std::iter::repeat_with(OnceLock::new).take(groups).collect(),
        })
    }
}

impl Text {
    fn line_from(&self, offset: u32) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        match self {
            Self::Held(text) => (&text[offset as usize..]).read_until(b'\n', &mut line)?,
            Self::InFile(file) => {
                let rest = FileFrom { file, offset: offset.into() };
                BufReader::with_capacity(256, rest).read_until(b'\n', &mut line)?
            }
        };
        Ok(line)
    }
}

/// Reads a file without moving its position, which other threads share.
struct FileFrom<'f> {
    file: &'f File,
    offset: u64,
}

impl Read for FileFrom<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Sorts the lines and keeps those that count at their own starts. It gives the other addresses
/// at which a line begins to count.
fn settle_overlaps(lines: &mut Vec<Line>) -> Vec<(u64, Line)> {
    lines.sort_unstable_by_key(|line| (line.start, std::cmp::Reverse(line.offset)));
    let mut resumed = Vec::new();
    // The lines that have begun, with the one that counts on top. Those below it may have ended.
    let mut open = BinaryHeap::<Line>::new();
    let mut close_up_to = |open: &mut BinaryHeap<Line>, address: u64| {
        while let Some(end) = open.peek().map(|line| line.end).filter(|&end| end <= address) {
            while open.peek().is_some_and(|line| line.end <= end) {
                open.pop();
            }
            resumed.extend(open.peek().map(|&line| (end, line)));
        }
    };
    lines.retain(|&line| {
        close_up_to(&mut open, line.start);
        let latest = open.peek().copied();
        let counts = latest.is_none_or(|latest| latest < line);
        if counts || latest.is_some_and(|latest| latest.end < line.end) {
            open.push(line);
        }
        counts
    });
    close_up_to(&mut open, u64::MAX);
    lines.shrink_to_fit();
    resumed
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn map_of(text: &str, holds_text: bool) -> (PerfMap, File) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.rewind().unwrap();
        let map = PerfMap::read_holding(file.try_clone().unwrap(), text.len() as u64, holds_text);
        (map.unwrap(), file)
    }

    fn name_at(map: &PerfMap, address: u64) -> Option<String> {
        let name = map.name(map.line_at(RuntimeAddr(address))?)?;
        Some(String::from_utf8_lossy(name).into_owned())
    }

    #[test]
    fn a_map_that_is_overwritten_gives_no_other_function() {
        let (map, file) = map_of("10 8 first\n20 8 second\n", false);
        assert_eq!(name_at(&map, 0x10).as_deref(), Some("first"));
        file.write_all_at(b"30 8 third\n40 8 fourth\n", 0).unwrap();
        assert_eq!(name_at(&map, 0x10).as_deref(), Some("first"));
        assert_eq!(name_at(&map, 0x20), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_address_has_the_last_line_that_covers_it(
            placed in prop::collection::vec((0..60u64, 1..30u64), 0..40),
            holds_text: bool,
        ) {
            let line = |(number, (start, size)): (usize, &(u64, u64))| format!("{start:x} {size:x} {number}\r\n");
            let (map, _) = map_of(&String::from_iter(placed.iter().enumerate().map(line)), holds_text);
            for address in 0..95 {
                let last = placed.iter().rposition(|&(start, size)| (start..start + size).contains(&address));
                prop_assert_eq!(name_at(&map, address), last.map(|number| number.to_string()));
            }
        }
    }
}
