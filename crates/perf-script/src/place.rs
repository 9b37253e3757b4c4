//! The text of an address: its number, function and file.

use foldhash::HashMap;
use perf_session::{Frame, FrameKey, Location, Sample, printable};

use crate::digits::Line;
use crate::fields::Fields;

/// What one worker keeps. A cache that is full starts again, which costs little next to filling it.
const MAX_CACHED_BYTES: usize = 12 << 20;
const MAX_CACHED_FRAMES: usize = 220_000;

/// The text of the frames seen so far, for one choice of fields.
pub(crate) struct FrameTexts {
    fields: Fields,
    ranges: HashMap<FrameKey, (u32, u32)>,
    texts: Vec<u8>,
}

impl FrameTexts {
    /// The fields that a frame's text depends on.
    pub(crate) const FIELDS: Fields = Fields::PLACE.union(Fields::DSOFF);

    pub(crate) fn new(fields: Fields) -> Self {
        Self { fields, ranges: HashMap::default(), texts: Vec::new() }
    }

    #[inline]
    pub(crate) fn write(&mut self, sample: &Sample<'_>, frame: Frame, line: &mut Vec<u8>) {
        let key = sample.key(frame);
        let (start, end) = match self.ranges.get(&key) {
            Some(&range) => range,
            None => self.render(sample, frame, key),
        };
        line.text(&self.texts[start as usize..end as usize]);
    }

    #[inline(never)]
    fn render(&mut self, sample: &Sample<'_>, frame: Frame, key: FrameKey) -> (u32, u32) {
        if self.texts.len() > MAX_CACHED_BYTES || self.ranges.len() >= MAX_CACHED_FRAMES {
            self.texts.clear();
            self.ranges.clear();
        }
        let start = self.texts.len() as u32;
        self.texts.hex(frame.address, 16);
        write_names(sample, frame, self.fields, &mut self.texts);
        let range = (start, self.texts.len() as u32);
        self.ranges.insert(key, range);
        range
    }
}

/// ` function+0x10 (file)`, as far as `fields` ask for it.
pub(crate) fn write_names(sample: &Sample<'_>, frame: Frame, fields: Fields, line: &mut Vec<u8>) {
    let location = sample.locate(frame);
    if fields.contains(Fields::SYM) {
        line.push(b' ');
        write_symbol(location, frame.address, fields.contains(Fields::SYMOFF), line);
    }
    write_dso(location, fields, line);
}

pub(crate) fn write_symbol(
    location: Option<Location<'_>>,
    address: u64,
    with_offset: bool,
    line: &mut Vec<u8>,
) {
    let Some(symbol) = location.and_then(|location| location.symbol()) else {
        return line.text(b"[unknown]");
    };
    line.text(&printable(symbol.name));
    if with_offset {
        line.text(b"+0x");
        line.hex(address.wrapping_sub(symbol.start.0), 0);
    }
}

pub(crate) fn write_dso(location: Option<Location<'_>>, fields: Fields, line: &mut Vec<u8>) {
    if !fields.intersects(Fields::DSO | Fields::DSOFF) {
        return;
    }
    let Some(location) = location else { return line.text(b" ([unknown])") };
    line.text(b" (");
    line.text(&printable(location.dso().name()));
    if fields.contains(Fields::DSOFF) && location.dso().is_file() {
        line.text(b"+0x");
        line.hex(location.file_offset(), 0);
    }
    line.push(b')');
}
