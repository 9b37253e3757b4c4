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

/// A folder of recordings.
#[derive(Debug)]
pub struct DataSet {
    folder: PathBuf,
}

impl DataSet {
    /// Opens the data set in `folder`, or else makes an empty one there.
    pub fn open_or_create(folder: &Path) -> Result<Self, Error> {
        let failed = |source| Error::Write { path: folder.to_owned(), source };
        fs::create_dir_all(folder).map_err(failed)?;
        let data_set = Self { folder: std::path::absolute(folder).map_err(failed)? };
        if !check_version(folder)? {
            data_set.write_version().map_err(failed)?;
        }
        Ok(data_set)
    }

    /// Adds the selected samples of a recording, unless it is there already. No file can be seen
    /// before it is complete, and the samples come last.
    pub fn add(&self, session: Session, options: &Options) -> Result<Addition, Error> {
        Exporter::new(self, options).run(session)
    }

    /// Where a recording's rows go. `start` is its time of day, if that is known.
    pub(crate) fn file(
        &self,
        table: Table,
        recording_id: &str,
        start: Option<Timestamp>,
    ) -> PathBuf {
        let date = start.unwrap_or(Timestamp::UNIX_EPOCH).strftime("%Y-%m-%d");
        table.folder(&self.folder).join(format!("date={date}/{recording_id}.parquet"))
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
        let draft = Draft::new(self.folder.join(VERSION_FILE), ReadableBy::Anyone)?;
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
