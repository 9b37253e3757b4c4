//! A session as an iterator.

use std::iter::FusedIterator;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::{io, panic};

use super::{Batch, BatchOptions};
use crate::{Error, Session, Summary};

/// How many finished batches may wait for the caller.
const BATCHES_AHEAD: usize = 2;

/// The batches of a session, which other threads make a few ahead. An error is the last item.
///
/// Dropping it stops the work, and waits for the threads to end. It does not wait if the input is a
/// pipe, which may be silent for ever: those threads end once more has arrived, or the pipe is closed.
#[derive(Debug)]
pub struct Batches {
    running: Option<Running>,
    failure: Option<Error>,
    summary: Option<Summary>,
    may_wait_for_input: bool,
}

#[derive(Debug)]
struct Running {
    batches: Receiver<Batch>,
    thread: JoinHandle<Result<Summary, Error>>,
}

impl Session {
    /// Starts to read, for a `for` loop. Native filters run on a thread of the session's.
    pub fn batches(self, options: BatchOptions) -> Batches {
        let may_wait_for_input = self.may_wait_for_input();
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        let send = move |batch| sender.send(batch).map_err(|_| io::ErrorKind::BrokenPipe.into());
        let (running, failure) =
            match thread::Builder::new().spawn(move || self.run_in_order(&options, send)) {
                Ok(thread) => (Some(Running { batches, thread }), None),
                Err(error) => (None, Some(Error::Thread(error))),
            };
        Batches { running, failure, summary: None, may_wait_for_input }
    }
}

impl Batches {
    /// What the whole pass found, losses included, once the iterator has ended without an error.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }
}

impl Iterator for Batches {
    type Item = Result<Batch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(running) = &self.running
            && let Some(batch) = running.batches.iter().find(|batch| !batch.is_empty())
        {
            return Some(Ok(batch));
        }
        if let Some(running) = self.running.take() {
            match running.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)) {
                Ok(summary) => self.summary = Some(summary),
                Err(error) => self.failure = Some(error),
            }
        }
        self.failure.take().map(Err)
    }
}

impl FusedIterator for Batches {}

impl Drop for Batches {
    fn drop(&mut self) {
        let Some(Running { batches, thread }) = self.running.take() else { return };
        drop(batches);
        if !self.may_wait_for_input {
            // So that native filters are stopped, and an unpacked archive is removed, before an exit.
            // The caller has given up on the result.
            _ = thread.join();
        }
    }
}
