//! The ordered way out of a session: owned batches, for a `for` loop or an [`Analysis`].
//!
//! Workers unwind and name in parallel, and leave each stack as a list of small numbers. The commit
//! step interns the stacks. It numbers them and their frames in the order of first use, which no
//! number of threads can change.

mod batch;
mod interner;
mod iterator;
mod stack;
mod worker;

use std::io;
use std::sync::{Arc, Mutex};

use perfdata_format::RecordKind;

pub use self::batch::{Batch, BatchItem, BatchSample};
use self::interner::StackInterner;
pub use self::iterator::Batches;
pub use self::stack::{Stack, StackFrame};
use self::worker::DraftWriter;
use crate::{Error, Session, Summary};

/// What to work out for each sample of a [`Batch`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BatchOptions {
    /// Names nothing, so every [`Stack`] is without frames.
    pub no_names: bool,
    /// Gives inlined functions no frames of their own, and reads no source lines.
    pub no_inline: bool,
    /// Fills [`BatchSample::addresses`].
    pub addresses: bool,
    /// Bounds the memory of an endless session. Once it has this many stacks it forgets them, and one
    /// that comes again gets a new number.
    pub max_stacks: Option<usize>,
    /// With `no_names` and no `addresses`, says that a sample's `comm`, `thread` and `cgroup` will
    /// not be used either, so they may be those of an unknown thread. That saves a third of the time.
    #[doc(hidden)]
    pub no_threads: bool,
}

/// Something that pairs one event with a later one, and so must see them all in order.
pub trait Analysis: Send {
    /// The types of the other records that it needs among the samples.
    const SIDE_RECORDS: &'static [RecordKind] = &[];

    /// What it needs to know of each sample.
    fn options(&self) -> BatchOptions {
        BatchOptions::default()
    }

    /// Takes the next batch, on any thread. An error ends the session, as [`Error::Output`].
    fn batch(&mut self, batch: Batch) -> io::Result<()>;
}

impl Session {
    /// Shows every batch to `analysis`, on the session's own threads.
    pub fn analyze<A: Analysis>(mut self, analysis: &mut A) -> Result<Summary, Error> {
        self.options_mut().side_records.extend(A::SIDE_RECORDS);
        let options = analysis.options();
        self.run_in_order(
            &options,
            |batch| {
                if batch.is_empty() { Ok(()) } else { analysis.batch(batch) }
            },
        )
    }

    /// Even a batch that the filters have emptied goes to `take`, which so can always stop the work.
    fn run_in_order(
        mut self,
        options: &BatchOptions,
        mut take: impl FnMut(Batch) -> io::Result<()> + Send,
    ) -> Result<Summary, Error> {
        self.options.bare_samples = options.no_threads && options.no_names && !options.addresses;
        let recording = Arc::clone(self.recording());
        let frames = Mutex::default();
        let mut interner = StackInterner::new(&frames, options.max_stacks);
        let (summary, _) = self.run(
            || DraftWriter::new(options, &frames),
            |draft| take(draft.finish(&recording, &mut interner)),
        )?;
        Ok(summary)
    }
}
