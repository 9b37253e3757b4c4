//! The `srccode` field.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use perf_session::{Sample, printable};

use crate::digits::Line;
use crate::output::{Hole, Text};

/// Bounds what one worker keeps, and what it reads of a file that debug information names.
const MAX_BYTES: usize = 16 << 20;

/// The lines of the source files that have been read.
#[derive(Default)]
pub(crate) struct SourceFiles {
    lines: HashMap<PathBuf, Vec<Vec<u8>>>,
    bytes: usize,
}

impl SourceFiles {
    /// Writes the sampled line, for the last step to drop if its thread was there already.
    pub(crate) fn write(&mut self, sample: &Sample<'_>, text: &mut Text) {
        let source = sample.locate(sample.ip()).and_then(|location| location.source_line());
        let Some((path, number)) = source else { return };
        let place = FixedState::default().hash_one((&path, number));
        let mut line = Vec::new();
        if let Some(code) = self.line(path, number) {
            line.format(format_args!("|{number:<8} "));
            let pieces: Vec<_> = code.split(|&byte| byte == b'\t').map(printable).collect();
            line.text(&pieces.join(&b'\t'));
            line.push(b'\n');
        }
        text.leave(Hole::SourceLine { tid: sample.tid, place, length: line.len() });
        text.bytes.text(&line);
    }

    fn line(&mut self, path: PathBuf, number: u32) -> Option<&[u8]> {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let lines = self.lines.entry(path).or_insert_with_key(|path| {
            let contents = read(path).unwrap_or_default();
            self.bytes += contents.len();
            let lines = contents.split_inclusive(|&byte| byte == b'\n');
            let without_break = |line: &[u8]| {
                let line = line.strip_suffix(b"\n").unwrap_or(line);
                line.strip_suffix(b"\r").unwrap_or(line).to_vec()
            };
            lines.map(without_break).collect()
        });
        lines.get((number as usize).checked_sub(1)?).map(Vec::as_slice)
    }
}

/// A device or named pipe is not opened, as that could wait for ever.
fn read(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut contents = Vec::new();
    File::open(path).ok()?.take(MAX_BYTES as u64).read_to_end(&mut contents).ok()?;
    Some(contents)
}
