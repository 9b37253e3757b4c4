//! The `trace` field.

use perf_session::{Sample, printable};

use crate::digits::Line;

pub(crate) fn write(sample: &Sample<'_>, line: &mut Vec<u8>) {
    let start = line.len();
    sample.write_trace(line);
    // Traced programs choose the strings. Some formats span lines, so those breaks are kept.
    if let std::borrow::Cow::Owned(_) = printable(&line[start..]) {
        for piece in line.split_off(start).split_inclusive(|byte| b"\n\t".contains(byte)) {
            let (text, layout) =
                piece.split_at(piece.len() - usize::from(matches!(piece, [.., b'\n' | b'\t'])));
            line.text(&printable(text));
            line.text(layout);
        }
    }
}
