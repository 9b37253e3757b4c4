//! The `trace` field.

use perf_session::{Sample, printable};
use tracepoint_format::{KernelSymbols, Printer};

use crate::digits::Line;

pub(crate) fn write(printer: &Printer, sample: &Sample<'_>, line: &mut Vec<u8>) {
    let start = line.len();
    printer.print(sample.fields.raw.unwrap_or_default(), &Names(sample), line);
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

struct Names<'a>(&'a Sample<'a>);

impl KernelSymbols for Names<'_> {
    fn write_name(&self, address: u64, out: &mut Vec<u8>) -> Option<u64> {
        let frame = self.0.frame_at(address);
        let symbol = self
            .0
            .locate(frame)
            .filter(|_| frame.mode == perfdata_format::CpuMode::KERNEL)?
            .symbol()?;
        out.text(symbol.name);
        Some(address.wrapping_sub(symbol.start.0))
    }
}
