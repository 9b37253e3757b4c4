//! The fields of the samples that are decoded from a hardware trace.

pub(crate) mod branch_line;
pub(crate) mod call_indent;
pub(crate) mod flags;
pub(crate) mod graph_functions;
pub(crate) mod synthesized;

use perf_session::{TraceDetails, TraceError, printable};

use crate::digits::Line;
use crate::side_records::CHex;

/// The `ipc` field, which is empty where the trace gives no cycles.
#[inline]
pub(crate) fn write_ipc(details: TraceDetails, line: &mut Vec<u8>) {
    let TraceDetails { instructions, cycles, .. } = details;
    if cycles == 0 || instructions == 0 {
        return;
    }
    let hundredths = instructions.saturating_mul(100) / cycles;
    line.text(b" \t IPC: ");
    line.decimal(hundredths / 100, 0);
    line.push(b'.');
    line.zero_padded(hundredths % 100, 2);
    line.text(b" (");
    line.decimal(instructions, 0);
    line.push(b'/');
    line.decimal(cycles, 0);
    line.text(b") ");
}

/// The line of a failure to decode. Its time always has nine decimals, as in perf.
pub(crate) fn write_error(error: &TraceError<'_>, line: &mut Vec<u8>) {
    let TraceError { code, cpu, pid, tid, ip, time, message } = *error;
    line.text(b" instruction trace error type 1 time ");
    line.decimal(time / 1_000_000_000, 0);
    if time != 0 {
        line.push(b'.');
        line.zero_padded(time % 1_000_000_000, 9);
    }
    line.format(format_args!(" cpu {cpu} pid {pid} tid {tid} ip {} code {code}: ", CHex(ip)));
    line.text(&printable(message));
    line.push(b'\n');
}
