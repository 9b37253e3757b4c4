//! A branch as `source => target`.

use perf_session::{Sample, TraceDetails};

use super::call_indent::{self, FunctionNames};
use crate::digits::Line;
use crate::fields::Fields;
use crate::output::Text;
use crate::place::{FrameStyle, FrameTexts};

/// Writes the branches of one event.
pub(crate) struct BranchWriter {
    fields: Fields,
    places: FrameTexts,
    files: FrameTexts,
    source_lines: FrameTexts,
}

impl BranchWriter {
    pub(crate) fn new(fields: Fields, style: FrameStyle) -> Self {
        let texts = |fields| FrameTexts::new(FrameStyle { fields, inlines: false, ..style });
        Self {
            fields,
            places: texts(style.fields - Fields::SRCLINE),
            files: texts(Fields::DSO),
            source_lines: texts(Fields::SRCLINE),
        }
    }

    /// The fields from `callindent` to `srcline`.
    #[inline]
    pub(crate) fn write(
        &mut self,
        sample: &Sample<'_>,
        details: TraceDetails,
        names: &mut FunctionNames,
        text: &mut Text,
    ) {
        let (fields, source) = (self.fields, sample.ip());
        if fields.contains(Fields::CALLINDENT) {
            // With no address to follow, the file comes first.
            if fields & (Fields::DSO | Fields::IP | Fields::ADDR) == Fields::DSO {
                text.bytes.text(self.files.names(sample, source).trim_ascii_start());
                text.bytes.push(b'\t');
            }
            call_indent::write(sample, details, names, text);
        }
        let line = &mut text.bytes;
        if fields.contains(Fields::IP) {
            line.push(b' ');
            self.places.write(sample, source, line);
        }
        if fields.contains(Fields::ADDR) {
            line.text(b" => ");
            self.places.write(sample, sample.frame_at(sample.fields.addr.unwrap_or(0)), line);
        }
        if fields.contains(Fields::IPC) {
            super::write_ipc(details, line);
        }
        if fields.contains(Fields::IP | Fields::SRCLINE) {
            line.text(self.source_lines.names(sample, source));
        }
    }
}
