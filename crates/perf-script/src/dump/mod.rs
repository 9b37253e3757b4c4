//! `-D`: every record, as its bytes and then as its fields.

mod hex;
mod kernel_records;
mod recorder_records;
mod sample;
mod trace;

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use perf_session::{
    AnyRecord, Dso, Event, Recording, Sample, Session, SideRecord, Summary, Worker, printable,
};
use perfdata_format::{AttrFlags, Container, CpuMode, Record, RecordKind, SampleType};

use self::trace::{TracePart, TraceWriter};
use crate::branch_counters::CounterLayout;
use crate::digits::Line;
use crate::output::{Committer, Text, TimeFormat};
use crate::place::KERNEL;
use crate::plan::{Plan, architecture_of};
use crate::side_records::CHex;
use crate::worker::LineWriter;
use crate::{Error, Options, registers};

/// perf counts a pipe's offsets from the end of its header.
const PIPE_HEADER_SIZE: u64 = 16;
const UNSORTED: &[u8] =
    b"WARNING: No sample_id_all support, falling back to unordered processing\n";

/// Writes every record of the session as perf's `--dump-raw-trace` does. `path` is what the text
/// calls the recording.
///
/// With `samples` the text is that of `perf script`, in which a sample's usual line follows its
/// record. Without, it is that of `perf report`, up to the statistics.
///
/// The packets of a hardware trace are read from `path`, if the session's options have a `trace`. As perf
/// makes no samples of them here, that should be the default one, which makes none.
pub fn write_raw_dump(
    mut session: Session,
    path: &Path,
    samples: Option<&Options>,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let recording = session.recording().clone();
    let plan = samples.map(|options| Plan::new(&recording, options)).transpose()?;
    let has_ids = |event: &Event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL);
    let is_pipe = matches!(recording.container, Container::Pipe { .. });
    if !is_pipe && !session.options_mut().file_order && !recording.events.iter().all(has_ids) {
        out.write_all(UNSORTED).map_err(perf_session::Error::Output)?;
    }
    let defaults = Options::default();
    let options = samples.unwrap_or(&defaults);
    let register_names = registers::names(architecture_of(&recording));
    let new_worker = || DumpWriter {
        recording: &recording,
        path,
        register_names: &register_names,
        counter_layout: CounterLayout::of(&recording),
        lines: plan.as_ref().map(|plan| LineWriter::new(plan, TimeFormat::new(options))),
    };
    let mut committer = Committer::new(out, options, options.event_switch(&recording)?);
    let mut traces = TraceWriter::new(path, &recording, session.options_mut().trace.is_some());
    let commit = |output: &mut DumpText| {
        for (mut text, part) in output.traces.drain(..) {
            committer.commit(&mut text)?;
            traces.write(part, committer.out())?;
        }
        committer.commit(&mut output.text)
    };
    let (summary, _) = session.run(new_worker, commit)?;
    Ok(summary)
}

#[derive(Default)]
struct DumpText {
    /// The parts of a hardware trace, each after the text that leads up to it.
    traces: Vec<(Text, TracePart)>,
    /// What comes after the last of those.
    text: Text,
}

struct DumpWriter<'d> {
    recording: &'d Recording,
    path: &'d Path,
    register_names: &'d [String],
    counter_layout: Option<CounterLayout>,
    /// Writes what `script` would without the dump.
    lines: Option<LineWriter<'d>>,
}

impl Worker for DumpWriter<'_> {
    type Output = DumpText;

    const PLACES_PRINTED_TEXT: bool = true;
    const SEES_EVERY_RECORD: bool = true;

    fn printed_text(&mut self, printed: &[u8], output: &mut DumpText) {
        output.text.bytes.text(printed);
    }

    fn any_record(&mut self, record: &AnyRecord<'_>, output: &mut DumpText) {
        let (raw, line) = (record.raw, &mut output.text.bytes);
        // The records that these hold come next.
        if matches!(raw.kind(), RecordKind::COMPRESSED | RecordKind::COMPRESSED2) {
            return;
        }
        let (offset, size) = (CHex(self.offset_of(record)), raw.bytes().len());
        line.format(format_args!("\n{offset}@"));
        self.write_file_name(record, line);
        line.format(format_args!(" [{size:#x}]: event: {}\n", raw.kind().0));
        hex::write(raw.bytes(), line);
        line.push(b'\n');

        self.write_cpu_and_time(record, line);
        let name = raw.kind().name().unwrap_or("UNKNOWN").trim_start_matches("HEADER_");
        line.format(format_args!("{offset} [{size:#x}]: PERF_RECORD_{name}"));
        if self.write_fields(record, line).is_none() {
            line.text(b": damaged!\n");
        }
        if let Some(part) = TracePart::of(record, self.recording) {
            output.traces.push((std::mem::take(&mut output.text), part));
        }
    }

    fn covered_sample(&mut self, sample: &Sample<'_>, output: &mut DumpText) {
        let line = &mut output.text.bytes;
        line.text(b" ... thread: ");
        line.text(&printable(sample.comm()));
        line.format(format_args!(":{}\n ...... dso: ", sample.tid));
        match sample.locate(sample.ip()) {
            Some(location) => line.text(&printable(file_of(location.dso()))),
            None if sample.fields.cpu_mode == CpuMode::HYPERVISOR => line.text(b"[hypervisor]"),
            None => line.text(b"<not found>"),
        }
        line.push(b'\n');
    }

    fn sample(&mut self, sample: &Sample<'_>, output: &mut DumpText) {
        if let Some(lines) = &mut self.lines {
            lines.sample(sample, &mut output.text);
        }
    }

    fn side_record(&mut self, record: &SideRecord<'_>, output: &mut DumpText) {
        if let Some(lines) = &mut self.lines {
            lines.side_record(record, &mut output.text);
        }
    }
}

/// The header's path for the kernel is a guess of the recorder's, and a module's is its file.
fn file_of(dso: &Dso) -> &[u8] {
    if dso.name() == KERNEL { dso.name() } else { dso.path() }
}

impl DumpWriter<'_> {
    fn is_pipe(&self) -> bool {
        matches!(self.recording.container, Container::Pipe { .. })
    }

    fn offset_of(&self, record: &AnyRecord<'_>) -> u64 {
        if self.is_pipe() { record.offset.saturating_sub(PIPE_HEADER_SIZE) } else { record.offset }
    }

    fn write_file_name(&self, record: &AnyRecord<'_>, line: &mut Vec<u8>) {
        if self.is_pipe() {
            return line.text(b"pipe");
        }
        line.text(&printable(self.path.as_os_str().as_bytes()));
        if matches!(self.recording.container, Container::Directory(_)) {
            line.text(b"/data");
        }
        if let Some(part) = record.part {
            line.format(format_args!(".{part}"));
        }
    }

    /// Each has a column if any event that is known by now records it.
    fn write_cpu_and_time(&self, record: &AnyRecord<'_>, line: &mut Vec<u8>) {
        let known = if self.is_pipe() { record.events_described } else { usize::MAX };
        let attrs = || self.recording.events.iter().take(known).map(|event| &event.attr);
        let has_ids = attrs().next().is_some_and(|it| it.flags.contains(AttrFlags::SAMPLE_ID_ALL));
        if !has_ids && record.raw.kind() != RecordKind::SAMPLE {
            return line.text(b"-1 -1 ");
        }
        let id = record.raw.sample_id();
        if attrs().any(|attr| attr.sample_type.contains(SampleType::CPU)) {
            let absent = if record.raw.kind().is_from_kernel() { u32::MAX } else { 0 };
            line.format(format_args!("{} ", id.cpu.unwrap_or(absent)));
        }
        if attrs().any(|attr| attr.sample_type.contains(SampleType::TIME)) {
            line.format(format_args!("{} ", id.time.unwrap_or(0)));
        }
    }

    /// Gives `None` where the record is too short for its fields.
    fn write_fields(&self, record: &AnyRecord<'_>, line: &mut Vec<u8>) -> Option<()> {
        let raw = record.raw;
        let event = raw.event().and_then(|index| self.recording.events.get(index));
        let order = self.recording.metadata.byte_order;
        match raw.parse().ok()? {
            Record::Sample(fields) => {
                sample::write(
                    &fields,
                    raw.misc(),
                    &event?.attr,
                    self.register_names,
                    self.counter_layout,
                    line,
                );
                Some(())
            }
            parsed if raw.kind().is_from_kernel() => {
                kernel_records::write(&parsed, record, event, order, line)
            }
            parsed => {
                let is_script = self.lines.is_some();
                recorder_records::write(&parsed, record, self.recording, is_script, line)
            }
        }
    }
}
