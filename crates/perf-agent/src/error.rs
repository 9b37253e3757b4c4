//! Why an agent cannot run.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// An agent cannot begin, or can no longer sample.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the options makes no sense. The text says which, and holds no secret.
    #[error("{0}")]
    InvalidOption(String),
    /// Another agent is running there.
    #[error(
        "another agent{} is writing to {}; stop it, or give this one another folder",
        process.map(|pid| format!(", process {pid},")).unwrap_or_default(),
        folder.display()
    )]
    #[non_exhaustive]
    FolderTaken {
        /// Where.
        folder: PathBuf,
        /// Its process, by its own account.
        process: Option<u32>,
    },
    /// A file or folder cannot be made or read.
    #[error("cannot use {}", path.display())]
    #[non_exhaustive]
    File {
        /// Which.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
    /// The address for metrics cannot be had.
    #[error("cannot listen on {address}")]
    #[non_exhaustive]
    Listen {
        /// Which.
        address: SocketAddr,
        /// Why.
        source: io::Error,
    },
    /// The machine cannot be examined.
    #[error(transparent)]
    Host(perf_events::HostError),
    /// No thread can be started.
    #[error("cannot start a thread")]
    Thread(#[source] io::Error),
    /// The data set cannot be opened.
    #[error(transparent)]
    DataSet(#[from] perf_tables::Error),
    /// The kernel refuses to sample.
    #[error("cannot sample")]
    Record(#[from] perf_record::Error),
}

/// An error with its causes, for the log.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
