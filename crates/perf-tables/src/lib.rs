//! Recordings as a folder of Parquet files, which DuckDB, Polars, pandas and Spark read as they are.
//!
//! ```no_run
//! use perf_session::Session;
//! use perf_tables::{DataSet, Options};
//!
//! let mut options = Options::default();
//! options.labels.insert("version".into(), "1.4".into());
//! let session = Session::open("perf.data", perf_session::Options::default())?;
//! let addition = DataSet::open_or_create("profiles".as_ref())?.add(session, &options)?;
//! println!("{} is new: {}", addition.recording_id, addition.summary.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A data set has three tables: samples, their stacks, and the recordings. Any number of processes
//! may add to one at once. `docs/datasets.md` has the columns.

mod columns;
mod data_set;
mod exporter;
mod identity;
mod parquet_file;
mod tables;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use perf_session::Summary;

pub use self::data_set::DataSet;

/// The version of the layout and the columns. A column may be added without a new one.
const VERSION: u64 = 1;

/// A data set cannot be opened or added to.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A later release made it.
    #[error(
        "{} is a data set of version {version}, and this perf-cli knows only version {VERSION}; \
         use a newer one, or another folder",
        folder.display()
    )]
    #[non_exhaustive]
    NewerVersion {
        /// The data set.
        folder: PathBuf,
        /// Its version.
        version: u64,
    },
    /// The file that states its version is not what was written.
    #[error("{} is damaged; it should hold {{\"version\":{VERSION}}}", .0.display())]
    DamagedVersion(PathBuf),
    /// A file or folder cannot be made, read or written.
    #[error("cannot write {}", path.display())]
    #[non_exhaustive]
    Write {
        /// Which.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
    /// The recording cannot be read.
    #[error(transparent)]
    Read(#[from] perf_session::Error),
}

/// What to store of a recording.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The recording's labels, such as its service and version.
    pub labels: BTreeMap<String, String>,
    /// Gives inlined functions no frames of their own, and reads no source lines.
    pub no_inline: bool,
}

/// What came of adding a recording.
#[derive(Debug)]
#[non_exhaustive]
pub struct Addition {
    /// Its ID, which is empty if no sample was selected. Nothing is added then.
    pub recording_id: String,
    /// `None` if the data set had the recording already, and so is unchanged.
    pub summary: Option<Summary>,
}
