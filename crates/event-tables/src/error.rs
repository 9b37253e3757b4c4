use std::io;
use std::path::PathBuf;

use crate::CpuId;

/// Tables cannot be found, read or fetched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a model of processor.
    #[error("'{0}' is no model of processor; write one like GenuineIntel-6-8F-4 or 0x410fd4f0")]
    UnknownCpuId(String),
    /// A file or folder cannot be read.
    #[error("cannot read the event tables at {}", path.display())]
    #[non_exhaustive]
    Read {
        /// Which.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A table is not what its format says.
    #[error("the event table {} is damaged: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// Its file.
        path: PathBuf,
        /// What is wrong, and where.
        problem: String,
    },
    /// The processor's maker has no tables to fetch for it.
    #[error("its maker publishes no event tables for {0}")]
    NotPublished(CpuId),
    /// A file did not arrive whole.
    #[error("cannot download {file}")]
    #[non_exhaustive]
    Download {
        /// Its path on the server.
        file: String,
        /// The cause.
        source: io::Error,
    },
    /// What was downloaded cannot be kept.
    #[error("cannot keep the event tables in {}", path.display())]
    #[non_exhaustive]
    Write {
        /// The folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}
