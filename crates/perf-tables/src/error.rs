//! Why a data set cannot be read or added to.

use std::io;
use std::path::PathBuf;

use crate::VERSION;

/// A data set cannot be read or added to.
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
        /// The data set, or one of its files.
        folder: PathBuf,
        /// Its version.
        version: u64,
    },
    /// The file that states its version is not what was written.
    #[error("{} is damaged; it should hold {{\"version\":{VERSION}}}", .0.display())]
    DamagedVersion(PathBuf),
    /// A Parquet file is not what was written.
    #[error("{} is damaged: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// Which.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A Parquet file does not have stacks and weights.
    #[error("{} is no profile: {problem}", path.display())]
    #[non_exhaustive]
    NotAProfile {
        /// Which.
        path: PathBuf,
        /// What it lacks.
        problem: String,
    },
    /// There are no recordings, or the filter keeps none. The text says what there is.
    #[error("{0}")]
    NothingSelected(String),
    /// A file or folder cannot be read.
    #[error("cannot open {}", path.display())]
    #[non_exhaustive]
    Open {
        /// Which.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
    /// A file or folder cannot be made or written.
    #[error("cannot write {}", path.display())]
    #[non_exhaustive]
    Write {
        /// Which.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
    /// One of several recordings cannot be read.
    #[error("{}", path.display())]
    #[non_exhaustive]
    Recording {
        /// Which.
        path: PathBuf,
        /// Why.
        source: perf_session::Error,
    },
    /// The recording cannot be read.
    #[error(transparent)]
    Read(#[from] perf_session::Error),
}
