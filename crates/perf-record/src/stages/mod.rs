//! The chain that takes records from the buffers to where they are wanted.
//!
//! ```text
//! Collector -> MappedFiles -> [Unwinder] -> Census -> SingleFile or Series
//!                         '-> SessionFeed, for a live view
//! ```
//!
//! Each stage owns the next. Whatever is to happen at a certain place among the records travels
//! with them as a [`Signal`], so no stage needs to know how long another takes.

mod census;
mod feed;

use std::io;

use perf_session::BusyChildren;
use perfdata_format::{Framer, RawRecord, RuntimeNote, TracePiece, TracePreamble};

pub(crate) use self::census::{Census, Totals};
pub(crate) use self::feed::{FedRecords, SessionFeed};

pub(crate) trait Stage: Send + Sync {
    fn records(&mut self, records: Records<'_>) -> io::Result<()>;

    /// A trace has its own times, so it may overtake records. A plan with one has only stages that
    /// take it.
    fn trace(&mut self, _part: TracePart<'_>) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "a hardware trace needs a single file"))
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()>;

    /// Passes on all that it still holds, adds what it knows to `closing`, and finishes the next.
    fn finish(self: Box<Self>, closing: &mut Closing) -> io::Result<()>;
}

/// A block of whole records of the kernel's types, lent for one call.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub(crate) bytes: &'a [u8],
    /// Knows their events.
    pub(crate) framer: &'a Framer,
}

impl<'a> Records<'a> {
    pub(crate) fn iter(self) -> impl Iterator<Item = RawRecord<'a>> {
        self.framer.records(self.bytes)
    }
}

/// Of a hardware trace.
#[derive(Clone, Copy)]
pub(crate) enum TracePart<'a> {
    Preamble(&'a TracePreamble),
    Piece(&'a TracePiece),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// The records so far describe what was there before the recording.
    EndOfPreamble,
    /// The first file has its name, and so can be given another.
    Installed,
    /// Every buffer has been drained once more.
    EndOfRound,
    /// What has arrived should survive the recorder's death.
    Flush,
    /// The records from here on belong in the next file.
    Rotate,
}

/// What is known only at the end. Each stage may read it and add to it.
#[derive(Default)]
pub(crate) struct Closing {
    /// When the sampling stopped, on the recording's clock.
    pub(crate) time: Option<u64>,
    /// Records of the recorder's own types, which end the last file.
    pub(crate) last_records: Vec<u8>,
    pub(crate) busy_children: Option<BusyChildren>,
    pub(crate) runtime_notes: Vec<RuntimeNote>,
    pub(crate) totals: Totals,
}
