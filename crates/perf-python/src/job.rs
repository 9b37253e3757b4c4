//! Work on another thread, which Python waits for without the GIL and can interrupt.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::warnings;

/// How many items may wait for the caller.
const ITEMS_AHEAD: usize = 2;

/// How often a waiting caller lets Python run its signal handlers.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// How long a cancelled job is given to remove its temporary files. One that reads a silent pipe
/// may never end.
const PATIENCE: Duration = Duration::from_secs(1);

/// Set when nobody wants a job's items any more.
pub(crate) type Cancellation = Arc<AtomicBool>;

/// A thread that makes items. Dropping it cancels the work.
pub(crate) struct Job<T> {
    /// Until it has ended.
    items: Option<Receiver<T>>,
    outcome: Receiver<anyhow::Result<()>>,
    cancellation: Cancellation,
}

/// The working end of a [`Job`].
pub(crate) struct Outlet<T> {
    items: SyncSender<T>,
    pub(crate) cancellation: Cancellation,
}

impl<T: Send + 'static> Job<T> {
    pub(crate) fn start(
        work: impl FnOnce(Outlet<T>) -> anyhow::Result<()> + Send + 'static,
    ) -> PyResult<Self> {
        let (item_sender, items) = mpsc::sync_channel(ITEMS_AHEAD);
        let (outcome_sender, outcome) = mpsc::channel();
        let cancellation = Cancellation::default();
        let outlet = Outlet { items: item_sender, cancellation: Arc::clone(&cancellation) };
        let thread = thread::Builder::new().name("perf_cli".into());
        let started = thread.spawn(move || _ = outcome_sender.send(work(outlet)));
        started.context("cannot start a thread").map_err(exception)?;
        Ok(Self { items: Some(items), outcome, cancellation })
    }

    /// Waits for work that has one result.
    pub(crate) fn run(
        py: Python<'_>,
        work: impl FnOnce(&Cancellation) -> anyhow::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let mut job = Self::start(|outlet| Ok(outlet.send(work(&outlet.cancellation)?)?))?;
        Ok(job.next(py)?.expect("work that succeeds sends its result"))
    }

    /// Waits for the next item or the end, and issues the warnings so far.
    pub(crate) fn next(&mut self, py: Python<'_>) -> PyResult<Option<T>> {
        while let Some(items) = &mut self.items {
            py.check_signals()?;
            let received = py.detach(move || items.recv_timeout(SIGNAL_INTERVAL));
            warnings::issue(py)?;
            match received {
                Ok(item) => return Ok(Some(item)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => self.finish(py)?,
            }
        }
        Ok(None)
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<()> {
        self.items = None;
        let outcome = &mut self.outcome;
        let outcome = py.detach(move || outcome.recv());
        let panicked = |_| Err(anyhow!("a thread of perf_cli panicked, which is a bug"));
        outcome.unwrap_or_else(panicked).map_err(exception)
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancellation.store(true, Ordering::Relaxed);
        self.items = None;
        _ = self.outcome.recv_timeout(PATIENCE);
    }
}

impl<T> Outlet<T> {
    /// Waits while the caller is behind, and fails once that has gone.
    pub(crate) fn send(&self, item: T) -> io::Result<()> {
        self.items.send(item).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
