//! Why no copy was made.

use std::io;
use std::path::PathBuf;

use perfdata_format::RepairError;

/// Why no copy was made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The recording could not be read.
    #[error(transparent)]
    Read(#[from] perf_session::Error),
    /// Its records could not be copied.
    #[error(transparent)]
    Copy(#[from] RepairError),
    /// There was no room for what is kept between two passes.
    #[error("cannot write a temporary file; set TMPDIR to a folder with room for the recording")]
    Temporary(#[source] io::Error),
    /// A function of a jitdump could be written neither beside that nor in the current folder.
    #[error("cannot write {}; run this in a folder that you may write to", path.display())]
    JitFile {
        /// The last place that was tried.
        path: PathBuf,
        /// What went wrong there.
        source: io::Error,
    },
    /// Samples were to be rewritten in a recording that has a hardware trace.
    #[error("converting its samples would lose its hardware trace; leave them as they are")]
    HardwareTrace,
    /// Only decoded samples were wanted, and there can be none.
    #[error("it has no hardware trace that gives the samples which --itrace asks for")]
    NothingDecoded,
    /// Decoded samples could not be told from the recorded ones.
    #[error(
        "its records do not name their events, so none can be added; record again with --sample-identifier"
    )]
    NoIdentifiers,
    /// Waits were to be merged in a recording that lacks their events.
    #[error(
        "it has no waits to merge; record with `-g -e sched:sched_switch,sched:sched_stat_sleep`"
    )]
    NoSchedulerStatistics,
}

impl From<perfdata_format::Error> for Error {
    fn from(error: perfdata_format::Error) -> Self {
        Self::Read(error.into())
    }
}
