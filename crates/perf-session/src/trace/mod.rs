//! Makes the samples of a hardware trace one more source of a session.
//!
//! A decoder runs ahead of the sequencer, and so cannot ask the session's own machine for code. The
//! recording is therefore read twice: first for where the trace is, and what was mapped when.

mod history;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use code_image::Image;
use hardware_trace::{Survey, TraceOptions, TraceSource, Undecodable};
use perfdata_format::{Block, Container, FeatureId, Metadata, Reader, RecordKind};

use self::history::HistoryNotes;
use crate::{Error, Options, RecordSource, Recording};

/// A decoder, as a source.
pub(crate) struct DecodedTrace {
    decoder: TraceSource,
    container: Container,
}

/// `None` if the recording at `path` has no trace.
pub(crate) fn decode(
    path: &Path,
    recording: &Recording,
    trace_options: &TraceOptions,
    options: &Options,
) -> Result<Option<Result<DecodedTrace, Undecodable>>, Error> {
    let is_declared = recording.metadata.feature_ids().contains(&FeatureId::AUXTRACE);
    let mut reader = Reader::open(path)?;
    let mut survey = Survey::new(recording.metadata.clone());
    let mut notes = HistoryNotes::default();
    let mut files = Files { path, current: None };
    // A fault in the file is left for the real pass to report.
    while let Ok(Some(block)) = reader.next_block() {
        let (file, size) = files.of(&block)?;
        let mut position = 0;
        for record in block.records() {
            // A recorder describes its trace before anything happens.
            let is_under_way =
                matches!(record.kind(), RecordKind::SAMPLE | RecordKind::FINISHED_ROUND);
            if is_under_way && !is_declared && survey.kind().is_none() {
                return Ok(None);
            }
            survey.note(record, file, block.file_offset(position), *size);
            notes.note(record);
            position += record.bytes().len() as u32;
        }
    }
    if survey.kind().is_none() && !is_declared {
        return Ok(None);
    }
    let mut history = notes.into_history(recording, options);
    let kernel_copy = Some(path.join("kcore_dir/kcore")).filter(|copy| copy.is_file());
    history.kernel_copy = kernel_copy.and_then(|copy| {
        Image::open(&copy).inspect_err(|error| log::warn!("{copy:?} is not used: {error}")).ok()
    });
    let memory = Arc::new(history);
    let decoder = TraceSource::new(survey, memory, trace_options, options.job_count());
    Ok(Some(decoder.map(|decoder| DecodedTrace { decoder, container: Container::File(0..0) })))
}

/// The file, or the files of the folder, that a recording is in.
struct Files<'p> {
    path: &'p Path,
    /// The part that was last asked for.
    current: Option<(Option<u32>, FileAndSize)>,
}

type FileAndSize = (Arc<File>, u64);

impl Files<'_> {
    fn of(&mut self, block: &Block) -> Result<&FileAndSize, perfdata_format::Error> {
        let current = match self.current.take().filter(|(part, _)| *part == block.part()) {
            Some(current) => current,
            None => {
                let name = block.part().map_or("data".into(), |part| format!("data.{part}"));
                let path =
                    if self.path.is_dir() { self.path.join(name) } else { self.path.to_owned() };
                let file = File::open(path)?;
                let size = file.metadata()?.len();
                (block.part(), (Arc::new(file), size))
            }
        };
        Ok(&self.current.insert(current).1)
    }
}

impl RecordSource for DecodedTrace {
    fn metadata(&self) -> &Metadata {
        self.decoder.metadata()
    }

    fn container(&self) -> &Container {
        &self.container
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        Ok(self.decoder.next_block()?)
    }
}
