//! The fields of the records that a recorder adds to the kernel's.

use perf_session::{AnyRecord, Recording, printable};
use perfdata_format::{FeatureId, Record, RecordKind};

use crate::body::Body;
use crate::digits::Line;
use crate::side_records::{self, CHex};
use crate::{attr_text, header};

/// perf's remark on a record that the command has no use for.
const UNHANDLED: &[u8] = b": unhandled!\n";
const COMM_SIZE: usize = 16;

/// Gives `None` where the record is too short for its fields.
pub(super) fn write(
    parsed: &Record<'_>,
    record: &AnyRecord<'_>,
    recording: &Recording,
    is_script: bool,
    line: &mut Vec<u8>,
) -> Option<()> {
    let Record::Other { kind, body, .. } = *parsed else {
        match parsed {
            Record::FinishedInit => line.text(UNHANDLED),
            Record::BuildId(_) => {}
            _ => side_records::write_details(parsed, line),
        }
        return Some(());
    };
    let body = &mut Body::new(body, recording.metadata.byte_order);
    match kind {
        RecordKind::HEADER_ATTR => {
            for (name, value) in attr_text::settings(recording.events.get(record.events_described)?)
            {
                line.format(format_args!(", {name} = "));
                line.text(&printable(value.as_bytes()));
            }
        }
        RecordKind::HEADER_FEATURE => write_feature(body, recording, line)?,
        RecordKind::HEADER_TRACING_DATA => {}
        RecordKind::ID_INDEX => write_id_index(body, line)?,
        RecordKind::EVENT_UPDATE => write_event_update(body, line)?,
        RecordKind::THREAD_MAP => write_threads(body, line)?,
        RecordKind::CPU_MAP => line.format(format_args!(": {}\n", cpu_list(body)?)),
        RecordKind::TIME_CONV => write_time_conversion(body, line)?,
        RecordKind::AUXTRACE_INFO => line.format(format_args!(" type: {}\n", body.u32()?)),
        RecordKind::AUXTRACE => write_trace_header(body, line)?,
        _ => line.text(UNHANDLED),
    }
    if !is_script && matches!(kind, RecordKind::THREAD_MAP | RecordKind::CPU_MAP) {
        line.text(UNHANDLED);
    }
    Some(())
}

fn write_feature(body: &mut Body<'_>, recording: &Recording, line: &mut Vec<u8>) -> Option<()> {
    let id = FeatureId(body.u64()?.try_into().ok()?);
    // An empty record marks the end of the features.
    if recording.metadata.feature_ids().contains(&id) {
        line.text(b", ");
        for text in header::feature_lines(id, recording, true) {
            line.text(b"# ");
            line.text(&printable(text.as_bytes()));
            line.push(b'\n');
        }
    }
    Some(())
}

fn write_id_index(body: &mut Body<'_>, line: &mut Vec<u8>) -> Option<()> {
    let count = body.u64()?;
    line.format(format_args!(" nr: {count}\n"));
    for _ in 0..count {
        let (id, index) = (body.u64()?, body.u64()?);
        let (cpu, tid) = (body.u64()? as i64, body.u64()? as i64);
        line.format(format_args!(" ... id: {id}  idx: {index}  cpu: {cpu}  tid: {tid}\n"));
    }
    Some(())
}

fn write_event_update(body: &mut Body<'_>, line: &mut Vec<u8>) -> Option<()> {
    let (kind, id) = (body.u64()?, body.u64()?);
    line.format(format_args!("\n... id:    {id}\n... "));
    match kind {
        0 => line.text(&[b"unit:  ", &*printable(body.text())].concat()),
        1 => line.format(format_args!("scale: {:.6}", f64::from_bits(body.u64()?))),
        2 => line.text(&[b"name:  ", &*printable(body.text())].concat()),
        3 => line.text(cpu_list(body)?.as_bytes()),
        _ => line.text(b"unknown type"),
    }
    line.push(b'\n');
    Some(())
}

fn write_threads(body: &mut Body<'_>, line: &mut Vec<u8>) -> Option<()> {
    let count = body.u64()?;
    line.format(format_args!(" nr: {count} thread{}: ", if count > 1 { "s" } else { "" }));
    for index in 0..count {
        let separator = if index > 0 { ", " } else { "" };
        line.format(format_args!("{separator}{}", body.u64()? as i32));
        body.bytes(COMM_SIZE)?;
    }
    line.push(b'\n');
    Some(())
}

/// `struct perf_record_cpu_map_data`, as in `0,2-3`.
fn cpu_list(body: &mut Body<'_>) -> Option<String> {
    let mut cpus: Vec<i64> = Vec::new();
    match body.u16()? {
        // A list.
        0 => {
            for _ in 0..body.u16()? {
                cpus.push((body.u16()? as i16).into());
            }
        }
        // A mask.
        1 => {
            let (count, is_wide) = (body.u16()?, body.u16()? == 8);
            if is_wide {
                // Its words are aligned.
                body.bytes(4)?;
            }
            for index in 0..i64::from(count) {
                let (word, bits) =
                    if is_wide { (body.u64()?, 64) } else { (body.u32()?.into(), 32) };
                cpus.extend(
                    (0..bits).filter(|bit| word >> bit & 1 != 0).map(|bit| index * bits + bit),
                );
            }
        }
        // A range.
        2 => {
            if body.bytes(2)?[0] != 0 {
                cpus.push(-1);
            }
            cpus.extend(i64::from(body.u16()?)..=body.u16()?.into());
        }
        _ => return None,
    }
    let runs = cpus.chunk_by(|cpu, next| cpu + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Some(runs.collect::<Vec<_>>().join(","))
}

fn write_time_conversion(body: &mut Body<'_>, line: &mut Vec<u8>) -> Option<()> {
    line.push(b'\n');
    for name in ["Time Shift", "Time Multiplier", "Time Zero"] {
        line.format(format_args!("... {name:15} {}\n", body.u64()?));
    }
    // Older recorders stop here.
    if let (Some(cycles), Some(mask), Some(&[zero, short])) =
        (body.u64(), body.u64(), body.bytes(2))
    {
        line.format(format_args!("... Time Cycles     {cycles}\n"));
        line.format(format_args!("... Time Mask       {}\n", CHex(mask)));
        line.format(format_args!("... Cap Time Zero   {zero}\n"));
        line.format(format_args!("... Cap Time Short  {short}\n"));
    }
    line.text(UNHANDLED);
    Some(())
}

fn write_trace_header(body: &mut Body<'_>, line: &mut Vec<u8>) -> Option<()> {
    let (size, offset, reference) = (body.u64()?, CHex(body.u64()?), CHex(body.u64()?));
    let (index, tid, cpu) = (body.u32()?, body.u32()? as i32, body.u32()? as i32);
    line.format(format_args!(
        " size: {}  offset: {offset}  ref: {reference}  idx: {index}  tid: {tid}  cpu: {cpu}\n",
        CHex(size)
    ));
    Some(())
}
