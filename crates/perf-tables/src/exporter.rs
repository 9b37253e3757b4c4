//! The analysis that turns a session's batches into the three files of a recording.

use std::io;
use std::sync::Arc;

use perf_session::{Analysis, Batch, BatchOptions, Recording, Session, Summary};

use crate::background_file::BackgroundFile;
use crate::data_set::{DataSet, RecordingFiles};
use crate::parquet_file::ParquetFile;
use crate::tables::{RecordingRow, SampleRows, StackRows, time_of, time_of_day};
use crate::{Addition, Error, Options, identity};

/// Rows are handed to the writer in about this many, which stay in the processor's cache.
const ROWS_AT_ONCE: usize = 4096;
const FRAMES_AT_ONCE: usize = 16_384;

pub(crate) struct Exporter<'e> {
    data_set: &'e DataSet,
    options: &'e Options,
    /// Known from the first batch on.
    recording_id: String,
    files: Option<Files>,
    is_known: bool,
    samples: SampleRows,
    stacks: StackRows,
    recording_row: RecordingRow,
}

struct Files {
    paths: RecordingFiles,
    samples: BackgroundFile,
    stacks: BackgroundFile,
}

impl<'e> Exporter<'e> {
    pub(crate) fn new(data_set: &'e DataSet, options: &'e Options) -> Self {
        Self {
            data_set,
            options,
            recording_id: String::new(),
            files: None,
            is_known: false,
            samples: SampleRows::default(),
            stacks: StackRows::default(),
            recording_row: RecordingRow::default(),
        }
    }

    /// For an agent, which may later merge the recording or remove it.
    pub(crate) fn of_interval(data_set: &'e DataSet, options: &'e Options) -> Self {
        Self { recording_row: RecordingRow::of_interval(), ..Self::new(data_set, options) }
    }

    /// Also says where the recording is, if it was added.
    pub(crate) fn run(
        mut self,
        session: Session,
    ) -> Result<(Addition, Option<RecordingFiles>), Error> {
        let (data_set, recording) = (self.data_set, Arc::clone(session.recording()));
        let mut paths = None;
        let summary = match session.analyze(&mut self) {
            Err(_) if self.is_known => None,
            Err(perf_session::Error::Output(cause)) => return Err(data_set.failure(cause)),
            read => {
                let summary = read?;
                paths = self.files.as_ref().map(|files| files.paths.clone());
                self.publish(&recording, &summary).map_err(|cause| data_set.failure(cause))?;
                (!self.is_known).then_some(summary)
            }
        };
        let paths = paths.filter(|_| !self.is_known);
        Ok((Addition { recording_id: self.recording_id, summary }, paths))
    }

    fn create_files(&mut self, first: &Batch) -> io::Result<Files> {
        let recording = first.recording();
        self.recording_id = identity::recording_id(recording);
        self.is_known = self.data_set.has(&self.recording_id);
        if self.is_known {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let start = time_of_day(recording, first.samples().find_map(|sample| time_of(&sample)));
        let paths = self.data_set.files(&self.recording_id, start);
        let readable_by = self.data_set.readable_by;
        let [samples, stacks] = [self.samples.take(""), self.stacks.take("")].map(|it| it.schema());
        let samples = ParquetFile::create(paths.samples.clone(), samples, readable_by)?;
        let stacks = ParquetFile::create(paths.stacks.clone(), stacks, readable_by)?;
        Ok(Files {
            paths,
            samples: BackgroundFile::new(samples)?,
            stacks: BackgroundFile::new(stacks)?,
        })
    }

    /// The samples come last, so that no engine sees one without its stack and its recording. Their
    /// file also marks the recording as whole: what a killed writer left before it is replaced.
    fn publish(&mut self, recording: &Recording, summary: &Summary) -> io::Result<()> {
        let Some(Files { paths, mut samples, mut stacks }) = self.files.take() else {
            return Ok(());
        };
        let id = self.recording_id.as_str();
        samples.write(self.samples.take(id))?;
        stacks.write(self.stacks.take_to_write(id))?;
        let row = self.recording_row.finish((id, recording), &self.options.labels, summary);
        let mut recordings =
            ParquetFile::create(paths.row, row.schema(), self.data_set.readable_by)?;
        recordings.write(&row)?;
        let drafts = [recordings.finish()?, stacks.finish()?, samples.finish()?];

        let _lock = self.data_set.lock()?;
        self.is_known = self.data_set.has(id);
        drafts.into_iter().filter(|_| !self.is_known).try_for_each(|draft| draft.publish())
    }
}

impl Analysis for Exporter<'_> {
    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        options.no_inline = self.options.no_inline;
        options.max_stacks = Some(StackRows::MAX_REMEMBERED);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        let files = match self.files.take() {
            Some(files) => files,
            None => self.create_files(&batch)?,
        };
        let files = self.files.insert(files);
        for sample in batch.samples() {
            self.samples.add(&sample, self.stacks.id_of(sample.stack), batch.recording());
            self.recording_row.add_sample(&sample);
        }
        if self.samples.len() >= ROWS_AT_ONCE {
            files.samples.write(self.samples.take(&self.recording_id))?;
        }
        if self.stacks.waiting_frames() >= FRAMES_AT_ONCE {
            files.stacks.write(self.stacks.take_to_write(&self.recording_id))?;
        }
        Ok(())
    }
}
