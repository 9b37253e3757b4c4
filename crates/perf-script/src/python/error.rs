//! Why a script could not be run.

use std::io;
use std::path::PathBuf;

/// A failure of [`run`](super::run). A script's own failure is in its status.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The interpreter is missing, or cannot be executed.
    #[error("cannot run {}", interpreter.display())]
    #[non_exhaustive]
    NoInterpreter {
        /// The program that was tried.
        interpreter: PathBuf,
        /// Why it did not start.
        source: io::Error,
    },
    /// The modules that scripts import could not be stored.
    #[error("cannot write the script's helper modules into {}", folder.display())]
    #[non_exhaustive]
    HelperModules {
        /// The folder for temporary files.
        folder: PathBuf,
        /// Why not.
        source: io::Error,
    },
    /// The connection to the interpreter failed.
    #[error("cannot talk to Python")]
    Connection(#[source] io::Error),
    /// The script sets `perf_db_export_mode`.
    #[error("the script uses perf's database-export interface, which is not supported")]
    DatabaseExport,
    /// The recording could not be read.
    #[error(transparent)]
    Session(#[from] perf_session::Error),
}
