//! Why a session could not be opened or finished.

use std::io;

/// A failure of a whole session. A single bad record or unknown address is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Wall time was asked of a recording without time off the CPU.
    #[error("it has no samples of waiting, which wall time needs; record again with --off-cpu")]
    NoWaits,
    /// Wall time was asked of a recording whose other samples do not stand for time.
    #[error(
        "none of its events measures time on the CPU, which wall time needs; record again with \
         --off-cpu and a clock, or with an event that is sampled by frequency"
    )]
    NoClock,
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
    /// An archive or a native filter was given to a build that leaves those out.
    #[error("this build lacks the cargo feature `{feature}`")]
    #[non_exhaustive]
    NotBuilt {
        /// The feature's name.
        feature: &'static str,
    },
    /// A native filter could not be loaded, or returned an error.
    #[error(transparent)]
    Dlfilter(#[from] dlfilter_abi::host::Error),
    /// The caller's commit step failed.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// The thread that makes an iterator's batches could not be started.
    #[error("cannot start a thread")]
    #[non_exhaustive]
    Thread(#[source] io::Error),
    /// Sources were to be merged, and the records of one do not all have times.
    #[error("sources are merged by time, which some records of `{event}` lack")]
    #[non_exhaustive]
    MergeWithoutTimes {
        /// The name of their event.
        event: String,
    },
    /// An added source has samples with counter values, which only the recording's own may have.
    #[error("the samples of `{event}` hold counter values, which an added source's may not")]
    #[non_exhaustive]
    MergeWithCounters {
        /// The name of their event.
        event: String,
    },
    /// The samples cannot be weighed by the field that was asked for.
    #[error(transparent)]
    Weight(#[from] crate::WeightError),
}
