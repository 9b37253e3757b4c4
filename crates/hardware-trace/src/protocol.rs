//! What differs between kinds of trace.
//!
//! ```text
//! stream ─▶ pieces ─decode, on any thread─▶ steps ─merge by time─▶ synthesizer ─▶ records
//! ```

use std::io;
use std::ops::Range;
use std::sync::Arc;

use crate::records::Records;
use crate::stream::{Run, Stream};

/// A part of a stream that can be decoded by itself.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    /// The position of its stream among all.
    pub(crate) stream: usize,
    pub(crate) run: Arc<Run>,
    /// In that run. A protocol may move both ends on to where decoding can start.
    pub(crate) positions: Range<u64>,
}

/// The work on a trace that needs no order.
pub(crate) trait Decoder: Send + Sync + 'static {
    /// What each thread keeps from one piece to the next.
    type Cache: Default;
    /// What a piece comes to.
    type Decoded: Steps;

    /// A stream's runs, each with the length of its pieces. No output may depend on that length.
    fn runs(&self, stream: &Stream) -> io::Result<Vec<(Run, u64)>>;

    fn decode(&self, piece: &Piece, cache: &mut Self::Cache) -> io::Result<Self::Decoded>;
}

/// What happened in a piece, in order.
pub(crate) trait Steps: Default + Send + 'static {
    /// The time of the step at `position` in nanoseconds, or `None` past the last.
    fn time(&self, position: usize) -> Option<u64>;
}

/// The work that needs the steps of all streams in order of time.
pub(crate) trait Synthesizer<S>: Send + 'static {
    /// Writes the records of one step.
    fn step(&mut self, stream: usize, steps: &S, position: usize, out: &mut Records);
}
