//! The text of a sampled instruction, kept for each function.
//!
//! Samples without stacks scatter over far more addresses than a cache can hold, but over few
//! functions. Finding the function again for each sample costs less than missing that cache.

use std::ops::Range;

use foldhash::HashMap;
use perf_session::{Frame, Sample, printable};

use crate::digits::Line;
use crate::fields::Fields;
use crate::place::{MAX_CACHED_BYTES, write_dso, write_names, write_offset};

pub(crate) struct FunctionTexts {
    fields: Fields,
    /// By the numbers of a file and of a symbol in it.
    slots: HashMap<(u32, u32), Slot>,
    texts: Vec<u8>,
}

/// Where a function's text is. The offset in the function goes between its name and its file.
#[derive(Clone, Copy)]
struct Slot {
    start: u32,
    file_start: u32,
    end: u32,
}

impl FunctionTexts {
    /// `fields` must have the symbol, and nothing else that depends on the address but its offset.
    pub(crate) fn new(fields: Fields) -> Self {
        Self { fields, slots: HashMap::default(), texts: Vec::new() }
    }

    /// As [`write_names`].
    #[inline]
    pub(crate) fn write(&mut self, sample: &Sample<'_>, frame: Frame, line: &mut Vec<u8>) {
        let location = sample.locate(frame);
        let Some((location, symbol)) = location.and_then(|at| Some((at, at.symbol()?))) else {
            return write_names(sample, frame, self.fields, line);
        };
        if self.texts.len() > MAX_CACHED_BYTES {
            self.slots.clear();
            self.texts.clear();
        }
        let texts = &mut self.texts;
        let slot = *self.slots.entry((location.dso().id(), symbol.index)).or_insert_with(|| {
            let start = texts.len() as u32;
            texts.push(b' ');
            texts.text(&printable(symbol.name));
            let file_start = texts.len() as u32;
            write_dso(Some(location), self.fields, texts);
            Slot { start, file_start, end: texts.len() as u32 }
        });
        let part = |range: Range<u32>| &texts[range.start as usize..range.end as usize];
        line.text(part(slot.start..slot.file_start));
        if self.fields.contains(Fields::SYMOFF) {
            write_offset(frame.address, symbol, line);
        }
        line.text(part(slot.file_start..slot.end));
    }
}
