//! The `callindent` field: the function that a branch enters or leaves, indented by its depth.

use perf_session::{BranchFlags, Frame, FrameCache, Sample, TraceDetails, printable};

use crate::digits::Line;
use crate::output::{Hole, Text};
use crate::place::new_text_cache;

const INDENT: usize = 4;
/// The column's width is a multiple of this.
const WIDTH_STEP: usize = 32;
/// It narrows only for text that leaves more than this much of it empty.
const MOST_PADDING: usize = 52;

/// The names of the functions seen so far.
pub(crate) struct FunctionNames(FrameCache<u8>);

impl FunctionNames {
    pub(crate) fn new() -> Self {
        Self(new_text_cache())
    }

    /// Empty where there is no symbol.
    #[inline]
    pub(crate) fn get(&mut self, sample: &Sample<'_>, frame: Frame) -> &[u8] {
        self.0.get(sample.code_key(frame), |text| {
            if let Some(symbol) = sample.locate(frame).and_then(|location| location.symbol()) {
                text.text(&printable(symbol.name));
            }
        })
    }
}

#[inline]
pub(crate) fn write(
    sample: &Sample<'_>,
    details: TraceDetails,
    names: &mut FunctionNames,
    text: &mut Text,
) {
    let (flags, line) = (details.flags, &mut text.bytes);
    let frame = if flags.intersects(BranchFlags::CALL | BranchFlags::TRACE_BEGIN) {
        Some(sample.frame_at(sample.fields.addr.unwrap_or(0)))
    } else {
        flags.intersects(BranchFlags::RETURN | BranchFlags::TRACE_END).then(|| sample.ip())
    };
    let start = line.len();
    if let Some(frame) = frame.filter(|frame| frame.address != 0) {
        // A return lines up with its call.
        let depth = details.depth as usize + usize::from(flags.contains(BranchFlags::RETURN));
        line.resize(start + depth * INDENT, b' ');
        match names.get(sample, frame) {
            [] => line.hex(frame.address, 16),
            name => line.text(name),
        }
    }
    let length = line.len() - start;
    text.leave(Hole::CallIndentPadding(length));
}

/// The width of the column, which follows its text but seldom changes.
#[derive(Default)]
pub(crate) struct ColumnWidth(usize);

impl ColumnWidth {
    /// How many spaces follow the next text, of this length.
    pub(crate) fn padding_after(&mut self, length: usize) -> usize {
        if length > self.0 || length != 0 && length + MOST_PADDING < self.0 {
            self.0 = (length + INDENT).next_multiple_of(WIDTH_STEP);
        }
        self.0 - length
    }
}
