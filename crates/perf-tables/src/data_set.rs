//! The folder: where each file goes, and how several writers share it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use perf_export::{Draft, ReadableBy};
use perf_session::Session;
use serde_json::{Value, json};

use crate::exporter::Exporter;
use crate::{Addition, Error, Options, VERSION};

/// Engines pass over a name that begins with an underscore.
const VERSION_FILE: &str = "_perf_cli.json";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Table {
    Samples,
    Stacks,
    Recordings,
}

impl Table {
    pub(crate) fn folder(self, data_set: &Path) -> PathBuf {
        data_set.join(match self {
            Self::Samples => "samples",
            Self::Stacks => "stacks",
            Self::Recordings => "recordings",
        })
    }
}

/// Where one recording's rows are.
#[derive(Clone, Debug)]
pub(crate) struct RecordingFiles {
    pub(crate) row: PathBuf,
    pub(crate) stacks: PathBuf,
    pub(crate) samples: PathBuf,
}

impl RecordingFiles {
    /// `name` is that of each within its table's folder.
    pub(crate) fn new(data_set: &Path, name: &Path) -> Self {
        let [row, stacks, samples] = [Table::Recordings, Table::Stacks, Table::Samples]
            .map(|table| table.folder(data_set).join(name));
        Self { row, stacks, samples }
    }

    /// Those of another recording under the same date.
    pub(crate) fn beside(&self, recording_id: &str) -> Self {
        let [row, stacks, samples] = [&self.row, &self.stacks, &self.samples]
            .map(|file| file.with_file_name(format!("{recording_id}.parquet")));
        Self { row, stacks, samples }
    }

    /// Where the samples are while they [take the place of others](crate::rolling).
    pub(crate) fn merged(&self) -> PathBuf {
        let id = self.samples.file_stem().unwrap_or_default().to_string_lossy();
        self.samples.with_file_name(format!("_{id}.merged"))
    }

    /// The recording's ID, if this is the name of such a file.
    pub(crate) fn id_of_merged(name: &[u8]) -> Option<&str> {
        str::from_utf8(name).ok()?.strip_prefix('_')?.strip_suffix(".merged")
    }
}

/// A folder of recordings.
#[derive(Debug)]
pub struct DataSet {
    folder: PathBuf,
    pub(crate) readable_by: ReadableBy,
}

impl DataSet {
    /// Opens the data set in `folder`, or else makes an empty one there.
    pub fn open_or_create(folder: &Path) -> Result<Self, Error> {
        Self::open_for(folder, ReadableBy::Anyone)
    }

    pub(crate) fn open_for(folder: &Path, readable_by: ReadableBy) -> Result<Self, Error> {
        let failed = |source| Error::Write { path: folder.to_owned(), source };
        readable_by.create_folder(folder).map_err(failed)?;
        let data_set = Self { folder: std::path::absolute(folder).map_err(failed)?, readable_by };
        if !check_version(folder)? {
            data_set.write_version().map_err(failed)?;
        }
        Ok(data_set)
    }

    /// Adds the selected samples of a recording, unless it is there already. No file can be seen
    /// before it is complete, and the samples come last.
    pub fn add(&self, session: Session, options: &Options) -> Result<Addition, Error> {
        Ok(Exporter::new(self, options).run(session)?.0)
    }

    /// Where a recording's rows go. `start` is its time of day, if that is known.
    pub(crate) fn files(&self, recording_id: &str, start: Option<Timestamp>) -> RecordingFiles {
        let date = start.unwrap_or(Timestamp::UNIX_EPOCH).strftime("%Y-%m-%d");
        self.files_named(format!("date={date}/{recording_id}.parquet").as_ref())
    }

    pub(crate) fn files_named(&self, name: &Path) -> RecordingFiles {
        RecordingFiles::new(&self.folder, name)
    }

    pub(crate) fn folder_of(&self, table: Table) -> PathBuf {
        table.folder(&self.folder)
    }

    /// Looks under every date, as a filter on time may have given the recording another.
    pub(crate) fn has(&self, recording_id: &str) -> bool {
        let mut dates =
            fs::read_dir(Table::Samples.folder(&self.folder)).into_iter().flatten().flatten();
        dates.any(|date| date.path().join(format!("{recording_id}.parquet")).exists())
    }

    /// Keeps other writers from putting files in place, until the result is dropped.
    pub(crate) fn lock(&self) -> io::Result<File> {
        let folder = File::open(&self.folder)?;
        folder.lock()?;
        Ok(folder)
    }

    pub(crate) fn failure(&self, source: io::Error) -> Error {
        Error::Write { path: self.folder.clone(), source }
    }

    fn write_version(&self) -> io::Result<()> {
        let draft = Draft::new(self.folder.join(VERSION_FILE), self.readable_by)?;
        writeln!(draft.file(), "{}", json!({ "version": VERSION }))?;
        draft.publish()
    }
}

/// A copy may lack the file with the version, which each of the others states too.
pub(crate) fn is_data_set(folder: &Path) -> bool {
    let has = |table: Table| table.folder(folder).is_dir();
    folder.join(VERSION_FILE).exists() || has(Table::Samples) && has(Table::Recordings)
}

/// Refuses any version but ours, and says whether one is stated.
pub(crate) fn check_version(folder: &Path) -> Result<bool, Error> {
    let path = folder.join(VERSION_FILE);
    let text = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        Err(source) => return Err(Error::Open { path, source }),
        Ok(text) => text,
    };
    let stated = serde_json::from_slice(&text).ok();
    match stated.and_then(|stated: Value| stated.get("version")?.as_u64()) {
        Some(VERSION) => Ok(true),
        Some(version @ VERSION..) => {
            Err(Error::NewerVersion { folder: folder.to_owned(), version })
        }
        _ => Err(Error::DamagedVersion(path)),
    }
}
