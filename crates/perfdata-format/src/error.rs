//! What can go wrong while reading.

use std::io;

use crate::RecordKind;

/// Why a recording, or one record of it, could not be read.
///
/// An offset counts from the start of the file, or for a compressed record from the start of the
/// decompressed stream.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input could not be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input holds no bytes.
    #[error("it is empty")]
    Empty,
    /// The input does not begin as a recording does.
    #[error("it is not a perf recording: it begins with \"{}\", not \"PERFILE2\"", start.escape_ascii())]
    NotPerfData {
        /// Its first bytes.
        start: Vec<u8>,
    },
    /// A folder lacks the `data` file that `perf record --threads` writes.
    #[error("it is a folder with no file named \"data\", so it is not a perf recording")]
    NotPerfDirectory,
    /// A part that every record depends on is unreadable.
    #[error("its {part} is damaged or cut short")]
    DamagedHeader {
        /// The part, such as "event table".
        part: &'static str,
    },
    /// A record's size leaves no way to find the next one.
    #[error("the record at byte {offset} is damaged: it claims a size of {size} bytes")]
    ImpossibleSize {
        /// Where the record starts.
        offset: u64,
        /// The size that it claims.
        size: u16,
    },
    /// A record is too short for its fields. Those after it can still be read.
    #[error(
        "a damaged {kind:?} ({}) record is at offset {offset:#x}: its fields do not fit its size",
        kind.0
    )]
    MalformedRecord {
        /// Where the record starts.
        offset: u64,
        /// Its type.
        kind: RecordKind,
    },
    /// A record belongs to none of the recording's events. Those after it can still be read.
    #[error("the record at byte {offset} belongs to none of the recorded events")]
    UnknownEvent {
        /// Where the record starts.
        offset: u64,
    },
    /// Another recording follows the first. Their events, clocks and processes are unrelated, so
    /// they cannot be read as one.
    #[error("it is several recordings joined together: another begins at byte {offset}")]
    Joined {
        /// Where the second starts.
        offset: u64,
    },
    /// It asks for far more than any real recording does.
    #[error("it has more than the limit of {limit} {what}")]
    PastLimit {
        /// The most that is allowed.
        limit: u64,
        /// What is counted, such as "events".
        what: &'static str,
    },
    /// Compressed records are damaged.
    #[error("its compressed data is damaged")]
    Decompress(#[source] io::Error),
}
