//! Copies whatever can be read of a recording into a complete file.

mod edit;
mod header;

use std::io::{self, Seek, Write};

pub use self::edit::Edit;
use crate::bytes::Encoder;
use crate::record::Header;
use crate::{
    AuxtraceLocation, BuildIdEntry, Container, Error, Metadata, RawRecord, Reader, Record,
    RecordKind, SampleTimes, Shortfall, Writer,
};

/// What [`repair`] may draw on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairOptions {
    /// Descriptions of the recording's tracepoints, for one that has lost its own. A tracepoint's
    /// number holds only until its machine restarts, so they must be from the same boot.
    pub tracing_data: Option<Vec<u8>>,
}

/// What [`repair`] found, and what it could not bring back.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Repaired {
    /// The samples that were kept.
    pub samples: u64,
    /// How the input was incomplete, if it was.
    pub shortfall: Option<Shortfall>,
    /// The records that were left out because their fields were damaged.
    pub damaged_records: u64,
    /// The damage past which no record could be found, if there was any.
    pub stopped_at: Option<Error>,
    /// The numbers of the tracepoints that nothing describes. Each was given the name
    /// `unknown:tracepoint_NUMBER` and no fields; its samples still hold their data.
    pub undescribed_tracepoints: Vec<u64>,
}

/// Why no complete file could be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RepairError {
    /// The input could not be read.
    #[error("cannot read the input")]
    Read(#[source] io::Error),
    /// The output could not be written.
    #[error("cannot write the output")]
    Write(#[source] io::Error),
    /// The input is a pipe that ends before its first event.
    #[error("it ends before it describes any event, so it holds no samples")]
    NoEvents,
    /// The input holds several recordings, as this [`Error::Joined`] says.
    #[error(transparent)]
    Joined(Error),
    /// The input is a pipe that adds an event among its samples.
    #[error("it describes an event after its first sample, which a file cannot")]
    LateEvent,
    /// [`RepairOptions::tracing_data`] lacks the tracepoint with this number.
    #[error("the formats that were given do not describe its tracepoint number {0}")]
    OtherTracepoints(u64),
}

/// Writes every whole record of `reader`, which is unread, to `out` as a complete file.
///
/// The byte order stays, and so does the compression if the header tells of it.
pub fn repair(
    reader: Reader,
    out: impl Write + Seek,
    options: &RepairOptions,
) -> Result<Repaired, RepairError> {
    rewrite(reader, |metadata| Writer::file(out, metadata), options, &mut ())
}

/// As [`repair`], with the changes of `edit`, into the file or pipe that `start` begins.
#[doc(hidden)]
pub fn rewrite<W: Write>(
    mut reader: Reader,
    start: impl FnOnce(Metadata) -> io::Result<Writer<W>>,
    options: &RepairOptions,
    edit: &mut impl Edit,
) -> Result<Repaired, RepairError> {
    let (mut metadata, undescribed_tracepoints) = header::complete(reader.metadata(), options)?;
    edit.features(&mut metadata.features);
    let event_count = metadata.events.len();
    let mut copy = RecordingCopy {
        writer: start(metadata).map_err(RepairError::Write)?,
        keeps_rounds: !matches!(reader.container(), Container::Directory(_)),
        times: None,
        build_ids: Vec::new(),
        traces: Vec::new(),
        bpf_metadata: Vec::new(),
        repaired: Repaired { undescribed_tracepoints, ..Repaired::default() },
    };
    let stopped_at = loop {
        let block = match reader.next_block() {
            Ok(Some(block)) => block,
            ending => break ending.err(),
        };
        let written =
            match block.record_at(0).filter(|record| record.kind() == RecordKind::AUXTRACE) {
                Some(record) => match reader.take_trace() {
                    Ok(trace) => trace.map_or(Ok(()), |trace| copy.add_trace(record, &trace)),
                    Err(error) => break Some(error),
                },
                None => block.records().try_for_each(|record| {
                    let is_kept = edit.record(record, &mut copy.writer)?;
                    if is_kept { copy.add(record) } else { Ok(()) }
                }),
            };
        written.map_err(RepairError::Write)?;
    };
    // Unlike damage, this may pass, and a short copy would be taken for all that there was.
    if let Some(Error::Io(error)) = stopped_at {
        return Err(RepairError::Read(error));
    }
    if let Some(joined @ Error::Joined { .. }) = stopped_at {
        return Err(RepairError::Joined(joined));
    }
    if reader.metadata().events.len() != event_count {
        return Err(RepairError::LateEvent);
    }
    // A pipe may have sent more features by now.
    *copy.writer.features_mut() = header::complete(reader.metadata(), options)?.0.features;
    edit.features(copy.writer.features_mut());
    let repaired = copy.finish().map_err(RepairError::Write)?;
    Ok(Repaired { shortfall: reader.shortfall(), stopped_at, ..repaired })
}

struct RecordingCopy<W> {
    writer: Writer<W>,
    /// A folder's files follow one another, so their rounds would release records too early.
    keeps_rounds: bool,
    times: Option<SampleTimes>,
    build_ids: Vec<BuildIdEntry>,
    traces: Vec<AuxtraceLocation>,
    bpf_metadata: Vec<Vec<u8>>,
    repaired: Repaired,
}

impl<W: Write> RecordingCopy<W> {
    fn add(&mut self, record: RawRecord<'_>) -> io::Result<()> {
        match (record.kind(), record.parse()) {
            // The reader has turned these into metadata, or into the records that follow.
            (
                RecordKind::HEADER_ATTR
                | RecordKind::HEADER_EVENT_TYPE
                | RecordKind::HEADER_TRACING_DATA
                | RecordKind::HEADER_FEATURE
                | RecordKind::COMPRESSED
                | RecordKind::COMPRESSED2,
                _,
            ) => {}
            (RecordKind::FINISHED_ROUND, _) if !self.keeps_rounds => {}
            // Whoever reads a pipe may be showing its samples as they come.
            (RecordKind::FINISHED_ROUND, _) if self.writer.is_pipe() => {
                self.writer.write_record(&Record::FinishedRound)?;
                self.writer.flush()?;
            }
            (_, Err(_)) => self.repaired.damaged_records += 1,
            (_, Ok(Record::BuildId(entry))) if !self.writer.is_pipe() => self.build_ids.push(entry),
            (RecordKind::BPF_METADATA, _) => self.bpf_metadata.push(record.bytes().to_vec()),
            (_, Ok(Record::Sample(sample))) => {
                self.count_sample(sample.time);
                self.writer.write_bytes(record.bytes())?;
            }
            (kind, _) if kind.is_from_kernel() => self.writer.write_bytes(record.bytes())?,
            _ => _ = self.writer.write_uncompressed(&padded(record)?)?,
        }
        Ok(())
    }

    fn count_sample(&mut self, time: Option<u64>) {
        self.repaired.samples += 1;
        if let Some(time) = time {
            SampleTimes::include(&mut self.times, time);
        }
    }

    fn add_trace(&mut self, record: RawRecord<'_>, trace: &[u8]) -> io::Result<()> {
        let offset = self.writer.write_uncompressed(record.bytes())?;
        self.traces.push(AuxtraceLocation { offset, size: record.bytes().len() as u64 });
        self.writer.write_uncompressed(trace).map(drop)
    }

    fn finish(mut self) -> io::Result<Repaired> {
        // perf 6.1 stops at eBPF metadata, so that goes after two rounds have released the rest.
        if !self.bpf_metadata.is_empty() {
            self.writer.write_record(&Record::FinishedRound)?;
            self.writer.write_record(&Record::FinishedRound)?;
        }
        for record in &self.bpf_metadata {
            self.writer.write_uncompressed(record)?;
        }
        let features = self.writer.features_mut();
        features.sample_times = self.times;
        features.auxtrace_index = Some(self.traces).filter(|traces| !traces.is_empty());
        if !self.build_ids.is_empty() {
            let table = features.build_ids.get_or_insert_default();
            let listed: foldhash::HashSet<_> = table
                .iter()
                .map(|entry| (entry.filename.clone(), entry.build_id.clone()))
                .collect();
            self.build_ids.retain(|entry| {
                !listed.contains(&(entry.filename.clone(), entry.build_id.clone()))
            });
            table.append(&mut self.build_ids);
        }
        self.writer.finish()?;
        Ok(self.repaired)
    }
}

/// Old perfs wrote some of their own records at sizes that are not whole words, which 7.3 refuses.
fn padded(record: RawRecord<'_>) -> io::Result<Vec<u8>> {
    let (body, mut bytes) = (record.body(), Vec::new());
    Header::frame(&mut Encoder::new(&mut bytes, body.order), |out| {
        out.bytes(body.rest());
        out.zeros(body.rest().len().next_multiple_of(8) - body.rest().len());
        (record.kind(), record.misc())
    })?;
    Ok(bytes)
}
