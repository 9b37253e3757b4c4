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
    /// The selection names an event that was not recorded.
    #[error("it has no event `{name}`. Its events are: {}", recorded.join(", "))]
    #[non_exhaustive]
    NoSuchEvent {
        /// The name that was given.
        name: String,
        /// The names of the recording's events.
        recorded: Vec<String>,
    },
    /// Times were given as percentages, and the source can be read only once.
    #[error(
        "it does not say when its samples begin and end, so give --time in seconds, or save it to a file first"
    )]
    UnknownDuration,
    /// An archive could not be unpacked.
    #[error("the archive cannot be unpacked")]
    Unpack(#[source] io::Error),
    /// What was to be archived can be read only once.
    #[error("it is a pipe, so save it to a file first")]
    NotAFile,
    /// A native filter could not be loaded, or returned an error.
    #[error(transparent)]
    Dlfilter(#[from] dlfilter_abi::host::Error),
    /// The caller's commit step failed.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
}
