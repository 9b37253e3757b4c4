//! A data set that an agent keeps adding to, and whose old recordings it merges and removes.
//!
//! A merged recording has a new ID, and lists those that it `replaces`. It takes their place in
//! steps after each of which no sample is there twice, and from each of which a later run can go on:
//!
//! 1. Its row and its stacks appear, and then its samples as `_ID.merged`, which no engine reads.
//! 2. The samples that it replaces are removed.
//! 3. `_ID.merged` becomes `ID.parquet`.
//! 4. The replaced stacks and rows are removed.
//!
//! Our own reader holds a lock that puts off these steps, and takes `_ID.merged` if it finds one.

mod merge;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use perf_export::ReadableBy;
use perf_session::{Session, Summary};

use crate::data_set::{RecordingFiles, Table};
use crate::exporter::Exporter;
use crate::read::{Part, files_under};
use crate::{DataSet, Error, Options};

/// Recordings whose clocks are further apart are of two boots, or the time of day was set between.
const SAME_CLOCK_NANOS: u64 = 100_000_000;

/// Only one process at a time may use it. Its files are private to their owner.
#[derive(Debug)]
pub struct RollingDataSet(DataSet);

/// A recording of one or more intervals.
#[derive(Clone, Debug)]
pub struct IntervalRun {
    part: Part,
    /// What its files take of the disk.
    pub bytes: u64,
}

/// Keeps perf-cli's readers waiting, until it is dropped.
#[derive(Debug)]
pub struct NoReaders {
    _lock: File,
}

impl RollingDataSet {
    /// Opens the data set in `folder`, or else makes an empty one there.
    pub fn open_or_create(folder: &Path) -> Result<Self, Error> {
        DataSet::open_for(folder, ReadableBy::Owner).map(Self)
    }

    /// Completes or undoes what a killed process had begun, and lists the runs of `host`, oldest
    /// first. Other recordings are left alone, and so are damaged ones.
    pub fn recover(&self, host: &str) -> Result<Vec<IntervalRun>, Error> {
        let (rows, failed) = (self.0.folder_of(Table::Recordings), |cause| self.0.failure(cause));
        let _no_writers = self.0.lock().map_err(failed)?;
        let mut parts = Vec::new();
        for row_file in if rows.exists() { files_under(&rows)? } else { Vec::new() } {
            let name = row_file.strip_prefix(&rows).unwrap_or(&row_file);
            match Part::all_of(&self.0.files_named(name)) {
                Ok(found) => parts.extend(found.into_iter().filter(|part| part.intervals > 0)),
                Err(error) => log::warn!("{error}; it is neither merged nor removed"),
            }
        }
        let count = parts.len();
        parts.retain(|part| {
            part.labels.get("host").or(part.header.hostname.as_ref()).is_none_or(|it| it == host)
        });
        if parts.len() < count {
            log::warn!("the samples of hosts other than {host} are neither merged nor removed");
        }
        // Those that a copy of an earlier state has brought back are replaced too.
        let is_whole = |part: &&Part| part.files.samples.exists() || part.files.merged().exists();
        let replaced = parts.iter().filter(is_whole).flat_map(|part| part.replaces.iter().cloned());
        let replaced = foldhash::HashSet::from_iter(replaced);
        let (mut kept, stale): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| is_whole(&part) && !replaced.contains(&part.id));
        stale.iter().try_for_each(|part| remove_files(&part.files)).map_err(failed)?;
        for files in kept.iter().map(|part| &part.files).filter(|files| files.merged().exists()) {
            fs::rename(files.merged(), &files.samples).map_err(failed)?;
        }
        kept.sort_by_key(|part| part.end_time);
        Ok(kept.into_iter().map(IntervalRun::new).collect())
    }

    /// Adds an interval. It gives no run if there is no sample.
    pub fn add(
        &self,
        session: Session,
        options: &Options,
    ) -> Result<(Option<IntervalRun>, Option<Summary>), Error> {
        let (addition, files) = Exporter::of_interval(&self.0, options).run(session)?;
        let part = files.map(|files| Part::all_of(&files)).transpose()?;
        Ok((part.and_then(|mut parts| parts.pop()).map(IntervalRun::new), addition.summary))
    }

    /// `None` while perf-cli is reading the data set.
    pub fn exclude_readers(&self) -> Option<NoReaders> {
        let folder = File::open(self.0.folder_of(Table::Samples)).ok()?;
        // Where the file system has no locks, no reader has one.
        let is_read = matches!(folder.try_lock(), Err(fs::TryLockError::WouldBlock));
        (!is_read).then_some(NoReaders { _lock: folder })
    }

    /// Puts one run in the place of some that follow each other and [can be joined](IntervalRun::can_join).
    pub fn merge(&self, runs: &[&IntervalRun], _: &NoReaders) -> Result<IntervalRun, Error> {
        let parts = Vec::from_iter(runs.iter().map(|run| &run.part));
        let files = merge::write(&self.0, &parts)?;
        let take_their_place = || {
            files.samples.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
            parts.iter().try_for_each(|part| remove_if_there(&part.files.samples))?;
            fs::rename(files.merged(), &files.samples)?;
            parts.iter().try_for_each(|part| remove_files(&part.files))
        };
        take_their_place().map_err(|cause| self.0.failure(cause))?;
        let part = Part::all_of(&files)?.pop();
        part.map(IntervalRun::new).ok_or_else(|| self.0.failure(io::ErrorKind::NotFound.into()))
    }

    /// A reader that has listed it, and not yet read it, will fail.
    pub fn remove(&self, run: &IntervalRun) -> Result<(), Error> {
        remove_files(&run.part.files).map_err(|cause| self.0.failure(cause))
    }
}

impl IntervalRun {
    fn new(part: Part) -> Self {
        let RecordingFiles { row, stacks, samples } = &part.files;
        let sizes = [row, stacks, samples].into_iter().filter_map(|file| file.metadata().ok());
        Self { bytes: sizes.map(|status| status.len().max(status.blocks() * 512)).sum(), part }
    }

    /// How many it is made of.
    pub fn intervals(&self) -> u64 {
        self.part.intervals
    }

    /// How many it has.
    pub fn samples(&self) -> u64 {
        self.part.samples
    }

    /// The time of its last sample.
    pub fn end(&self) -> SystemTime {
        let micros = self.part.end_time.and_then(|micros| micros.try_into().ok());
        SystemTime::UNIX_EPOCH + Duration::from_micros(micros.unwrap_or(0))
    }

    /// From its first sample to the last one of a run that it can join.
    pub fn time_until_end_of(&self, later: &Self) -> Duration {
        let times = self.part.span.zip(later.part.span);
        Duration::from_nanos(times.map_or(0, |((first, _), (_, last))| last.saturating_sub(first)))
    }

    /// Whether one row can describe both, and they are under the same date.
    pub fn can_join(&self, later: &Self) -> bool {
        let (own, other) = (&self.part, &later.part);
        let origins = own.clock_origin().zip(other.clock_origin());
        origins.is_some_and(|(own, other)| own.abs_diff(other) < SAME_CLOCK_NANOS)
            && own.files.samples.parent() == other.files.samples.parent()
            && own.labels == other.labels
            && own.header.hostname == other.header.hostname
            && own.header.command_line == other.header.command_line
            && own.header.cpu_count == other.header.cpu_count
    }
}

/// The row goes last, as it is by that that a later run finds the rest.
fn remove_files(files: &RecordingFiles) -> io::Result<()> {
    for file in [&files.merged(), &files.samples, &files.stacks, &files.row] {
        remove_if_there(file)?;
    }
    // A date's folder goes with its last file.
    for folder in [&files.samples, &files.stacks, &files.row].map(|file| file.parent()) {
        folder.map(fs::remove_dir);
    }
    Ok(())
}

fn remove_if_there(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
