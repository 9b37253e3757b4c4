//! Why a session could not be opened or finished.

use std::io;

/// A failure of a whole session. A single bad record or unknown address is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The recording could not be read. The samples before the fault have been delivered.
    #[error(transparent)]
    Read(#[from] perfdata_format::Error),
    /// A pipe ended before it described any event.
    #[error("it ends before it describes any event")]
    NoEvents,
    /// Times were given as percentages, and the source can be read only once.
    #[error(
        "it does not say when its samples begin and end, so give --time in seconds, or save it to a file first"
    )]
    UnknownDuration,
    /// A native filter could not be loaded, or returned an error.
    #[error(transparent)]
    Dlfilter(#[from] dlfilter_abi::host::Error),
    /// The caller's commit step failed.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
}
