//! Sessions as Arrow batches that go to the caller, and not to files.

use std::io;

use arrow_array::RecordBatch;
use foldhash::HashSet;
use perf_session::{BatchOptions, Error, Session};

use crate::identity;
use crate::tables::{SampleRows, StackRows};

/// An engine has a cost for each batch, so they are larger than those for files.
const SAMPLES_AT_ONCE: usize = 16_384;

/// A frame has several names, and so is many times the size of a sample.
const FRAMES_AT_ONCE: usize = 4096;

/// Which tables to make rows of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Only the samples.
    Samples,
    /// Only the stacks.
    Stacks,
    /// Both. A stack comes before its first sample.
    Both,
}

/// Some rows of one of a data set's tables.
#[derive(Debug)]
pub enum Rows {
    /// Consecutive samples.
    Samples(RecordBatch),
    /// Stacks, in the order of their first samples.
    Stacks(RecordBatch),
}

impl Rows {
    /// No samples, with their schema.
    pub fn no_samples() -> RecordBatch {
        SampleRows::default().take("")
    }

    /// No stacks, with their schema.
    pub fn no_stacks() -> RecordBatch {
        StackRows::default().take("")
    }
}

/// Gives a function the rows that a data set would hold of some recordings.
pub struct RowStream<F> {
    wanted: Wanted,
    no_inline: bool,
    recording_ids: HashSet<String>,
    take: F,
}

impl<F: FnMut(Rows) -> io::Result<()>> RowStream<F> {
    /// `no_inline` is as in [`Options`](crate::Options).
    pub fn new(wanted: Wanted, no_inline: bool, take: F) -> Self {
        Self { wanted, no_inline, recording_ids: HashSet::default(), take }
    }

    /// Whether no sample has been selected so far.
    pub fn is_empty(&self) -> bool {
        self.recording_ids.is_empty()
    }

    /// Says whether the recording is new. One that it has had already gives no rows, as a join would
    /// then count each sample four times.
    pub fn add(&mut self, session: Session) -> Result<bool, Error> {
        let mut options = BatchOptions::default();
        options.no_inline = self.no_inline;
        options.max_stacks = Some(StackRows::MAX_REMEMBERED);
        let (mut samples, mut stacks) = (SampleRows::default(), StackRows::default());
        let mut id = String::new();
        // Unlike an analysis, a loop makes its rows while the session interns the next stacks.
        for batch in session.batches(options) {
            let batch = batch?;
            if id.is_empty() {
                id = identity::recording_id(batch.recording());
                if !self.recording_ids.insert(id.clone()) {
                    return Ok(false);
                }
            }
            for sample in batch.samples() {
                let stack_id = stacks.id_of(sample.stack);
                if self.wanted != Wanted::Stacks {
                    samples.add(&sample, stack_id, batch.recording());
                }
                if stacks.waiting_frames() >= FRAMES_AT_ONCE {
                    self.give_stacks(&mut stacks, &id)?;
                }
            }
            if samples.len() >= SAMPLES_AT_ONCE {
                self.give_stacks(&mut stacks, &id)?;
                self.give(Rows::Samples(samples.take(&id)))?;
            }
        }
        self.give_stacks(&mut stacks, &id)?;
        self.give(Rows::Samples(samples.take(&id)))?;
        Ok(true)
    }

    fn give_stacks(&mut self, stacks: &mut StackRows, recording_id: &str) -> Result<(), Error> {
        if self.wanted == Wanted::Samples {
            // Only their IDs were needed, and this form does not copy each frame's names.
            drop(stacks.take_to_write(recording_id));
            return Ok(());
        }
        self.give(Rows::Stacks(stacks.take(recording_id)))
    }

    fn give(&mut self, rows: Rows) -> Result<(), Error> {
        let (Rows::Samples(batch) | Rows::Stacks(batch)) = &rows;
        if batch.num_rows() == 0 {
            return Ok(());
        }
        (self.take)(rows).map_err(Error::Output)
    }
}
