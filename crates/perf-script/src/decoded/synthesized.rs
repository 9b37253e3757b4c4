//! The `synth` field: what a `ptwrite` wrote, and the CPU's changes of power.

use perf_session::SynthesizedEvent;
use perfdata_format::ByteOrder;

use crate::body::Body;
use crate::digits::Line;
use crate::side_records::CHex;

const WIDTH: usize = 34;

/// Writes nothing if `raw` is too short.
pub(crate) fn write(event: SynthesizedEvent, raw: &[u8], order: ByteOrder, line: &mut Vec<u8>) {
    let mut body = Body::new(raw, order);
    let Some((flags, payload)) = body.u32().zip(body.u64()) else { return };
    let bits = |first: u32, count: u32| payload >> first & ((1 << count) - 1);
    let start = line.len();
    match event {
        SynthesizedEvent::Ptwrite => {
            line.format(format_args!(" IP: {} payload: {} ", flags & 1, CHex(payload)));
            write_as_text(payload, line);
        }
        SynthesizedEvent::Mwait => {
            let (hints, extensions) = (CHex(bits(0, 8)), CHex(bits(32, 2)));
            line.format(format_args!(" hints: {hints} extensions: {extensions} "));
        }
        SynthesizedEvent::PowerEntry => {
            let (is_by_hardware, state, substate) = (bits(7, 1), bits(12, 4), bits(8, 4));
            line.format(format_args!(
                " hw: {is_by_hardware} cstate: {state} sub-cstate: {substate} "
            ));
        }
        SynthesizedEvent::ExecutionStop => line.format(format_args!(" IP: {} ", flags & 1)),
        SynthesizedEvent::PowerExit => {
            let (deepest, last, reason) = (bits(0, 4), bits(4, 4), CHex(bits(8, 4)));
            line.format(format_args!(
                " deepest cstate: {deepest} last cstate: {last} wake reason: {reason} "
            ));
        }
        SynthesizedEvent::CoreBusRatio => write_frequency(flags, bits(0, 32), line),
        SynthesizedEvent::Synchronisation => {
            line.format(format_args!(" psb offs: {}", CHex(payload)));
        }
    }
    line.pad(line.len() - start, WIDTH);
}

/// A program can write a few letters as a number.
fn write_as_text(payload: u64, line: &mut Vec<u8>) {
    let bytes = payload.to_le_bytes();
    let text = &bytes[..bytes.len() - payload.leading_zeros() as usize / 8];
    if text.iter().all(|&byte| byte == b' ' || byte.is_ascii_graphic()) {
        line.text(text);
    }
    line.push(b' ');
}

fn write_frequency(ratios: u32, kilohertz: u64, line: &mut Vec<u8>) {
    let (ratio, without_turbo) = (ratios & 0xff, ratios >> 16 & 0xff);
    line.format(format_args!(" cbr: {ratio:2} freq: {:4} MHz ", (kilohertz + 500) / 1000));
    if let Some(thousandths) = (1000 * ratio).checked_div(without_turbo) {
        line.format(format_args!("({:3}%) ", (thousandths + 5) / 10));
    }
}
