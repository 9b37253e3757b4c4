//! The fields of the kernel's records other than samples.

use perf_session::{AnyRecord, Event, printable};
use perfdata_format::{ByteOrder, Record, RecordKind, ThreadCounters};

use super::sample::write_chain;
use crate::body::Body;
use crate::digits::Line;
use crate::side_records::{self, CHex};
use crate::text_poke;

/// `PERF_AUX_FLAG_*`: truncated, overwrite, partial and collision.
const AUX_FLAGS: [(u64, u8); 4] = [(1, b'T'), (2, b'O'), (4, b'P'), (8, b'C')];

/// Gives `None` where the record is too short for its fields.
pub(super) fn write(
    record: &Record<'_>,
    stored: &AnyRecord<'_>,
    event: Option<&Event>,
    order: ByteOrder,
    line: &mut Vec<u8>,
) -> Option<()> {
    let (raw, id) = (stored.raw, stored.raw.sample_id());
    match record {
        Record::Lost(lost) => line.format(format_args!(": id:{}: lost:{}\n", lost.id, lost.lost)),
        Record::LostSamples(count) => {
            line.format(format_args!(": id:{}: lost samples :{count}\n", id.id.unwrap_or(0)));
        }
        // perf shows no fields of these, and does not end their line.
        Record::Throttle(_) | Record::Unthrottle(_) => {}
        Record::Read(thread) => write_counters(thread, event?, line),
        Record::DeferredCallchain(chain) => {
            let (pid, tid) = (id.pid.unwrap_or(-1), id.tid.unwrap_or(-1));
            let (misc, cookie) = (raw.misc(), CHex(chain.cookie));
            line.format(format_args!("(IP, {misc:#x}): {pid}/{tid}: {cookie}\n"));
            write_chain(chain.callchain, line);
        }
        Record::Other { kind: RecordKind::TEXT_POKE, body, .. } => {
            text_poke::write(Body::new(body, order), stored.kernel, line)?;
        }
        Record::Other { kind, body, .. } => write_other(*kind, Body::new(body, order), line)?,
        _ => side_records::write_details(record, line),
    }
    Some(())
}

fn write_counters(thread: &ThreadCounters<'_>, event: &Event, line: &mut Vec<u8>) {
    let ThreadCounters { pid, tid, counters } = thread;
    let first = counters.iter().next().unwrap_or_default();
    line.format(format_args!(": {pid} {tid} "));
    line.text(&printable(event.name.as_bytes()));
    line.format(format_args!(" {}\n", first.value));
    let fields = [
        ("time enabled", counters.time_enabled()),
        ("time running", counters.time_running()),
        ("id", first.id),
        ("lost", first.lost),
    ];
    for (name, value) in fields {
        if let Some(value) = value {
            line.format(format_args!("... {name:12} : {value}\n"));
        }
    }
    line.text(b": unhandled!\n");
}

fn write_other(kind: RecordKind, mut body: Body<'_>, line: &mut Vec<u8>) -> Option<()> {
    match kind {
        RecordKind::AUX => {
            let (offset, size, flags) = (CHex(body.u64()?), CHex(body.u64()?), body.u64()?);
            line.format(format_args!(" offset: {offset} size: {size} flags: {} [", CHex(flags)));
            line.extend(AUX_FLAGS.iter().filter(|(bit, _)| flags & bit != 0).map(|flag| flag.1));
            line.push(b']');
        }
        RecordKind::ITRACE_START => {
            line.format(format_args!(" pid: {} tid: {}", body.u32()?, body.u32()?));
        }
        RecordKind::AUX_OUTPUT_HW_ID => line.format(format_args!(" hw_id: {}", CHex(body.u64()?))),
        _ => {}
    }
    line.push(b'\n');
    Some(())
}
