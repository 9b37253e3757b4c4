//! The settings and packets of a hardware trace.
//!
//! The text of a buffer is some forty times its size, so the commit step writes it straight out.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use hardware_trace::{TraceDump, TraceKind};
use perf_session::{AnyRecord, Recording};
use perfdata_format::{Container, Record, RecordKind};

use crate::body::Body;

/// What follows the fields of one of a trace's records.
pub(super) enum TracePart {
    Settings(TraceDump),
    /// The bytes that follow their record, in the file or in a folder's `data.N`.
    Buffer {
        part: Option<u32>,
        start: u64,
        size: u64,
        cpu: i32,
    },
}

pub(super) struct TraceWriter<'t> {
    path: &'t Path,
    is_folder: bool,
    shows_packets: bool,
    dump: Option<TraceDump>,
}

impl TracePart {
    pub(super) fn of(record: &AnyRecord<'_>, recording: &Recording) -> Option<Self> {
        if !matches!(record.raw.kind(), RecordKind::AUXTRACE_INFO | RecordKind::AUXTRACE) {
            return None;
        }
        let Record::Other { kind, body, .. } = record.raw.parse().ok()? else { return None };
        let mut body = Body::new(body, recording.metadata.byte_order);
        if kind == RecordKind::AUXTRACE_INFO {
            let (kind, _reserved) = (TraceKind(body.u32()?), body.u32()?);
            let settings = std::iter::from_fn(|| body.u64()).collect();
            let cpu_id = recording.metadata.features.cpu_id.clone();
            return Some(Self::Settings(TraceDump { kind, settings, cpu_id }));
        }
        let (size, _offset, _reference) = (body.u64()?, body.u64()?, body.u64()?);
        let (_index, _tid, cpu) = (body.u32()?, body.u32()?, body.u32()?.cast_signed());
        let start = record.offset + record.raw.bytes().len() as u64;
        Some(Self::Buffer { part: record.part, start, size, cpu })
    }
}

impl<'t> TraceWriter<'t> {
    pub(super) fn new(path: &'t Path, recording: &Recording, shows_packets: bool) -> Self {
        let is_folder = matches!(recording.container, Container::Directory(_));
        Self { path, is_folder, shows_packets, dump: None }
    }

    pub(super) fn write(&mut self, part: TracePart, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        match part {
            TracePart::Settings(dump) => self.dump.insert(dump).write_settings(&mut out)?,
            TracePart::Buffer { .. } if !self.shows_packets => {}
            TracePart::Buffer { part, start, size, cpu } => {
                let dump = self.dump.as_ref().filter(|dump| dump.has_packets());
                match dump.and_then(|dump| Some((dump, self.read(part, start, size)?))) {
                    Some((dump, bytes)) => dump.write_packets(&bytes, cpu, &mut out)?,
                    None => writeln!(out, ".\n. ... trace data: size {size} bytes, not decoded")?,
                }
            }
        }
        out.flush()
    }

    /// As many of the bytes as the file has. What came through a pipe cannot be read again.
    fn read(&self, part: Option<u32>, start: u64, size: u64) -> Option<Vec<u8>> {
        let name = part.map_or("data".into(), |part| format!("data.{part}"));
        let path = if self.is_folder { self.path.join(name) } else { self.path.to_owned() };
        let metadata = path.metadata().ok().filter(|it| it.is_file() && path != Path::new("-"))?;
        let mut bytes = vec![0; size.min(metadata.len().saturating_sub(start)).try_into().ok()?];
        File::open(path).ok()?.read_exact_at(&mut bytes, start).ok()?;
        Some(bytes)
    }
}
