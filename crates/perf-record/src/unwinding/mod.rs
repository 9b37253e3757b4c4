//! `--call-graph unwind`: turns copies of the stack into call chains on their way to the file.
//!
//! On other threads a session puts the records in order and unwinds the copies. An ordered analysis
//! then stores each sample with its chain, and pairs switches with wake-ups:
//!
//! ```text
//! SessionFeed -> Session -> Outlet, with its Rewriter -> the next stage
//! ```

mod chains;
mod outlet;

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, panic, thread};

use perf_session::{RuntimeUnwinder, Session};
use perfdata_format::{Metadata, RecordKind};
use symbolizer::HeldFiles;

use self::chains::Rewriter;
pub(crate) use self::chains::StoredEvents;
use self::outlet::{DueSignal, Outlet};
use crate::Plan;
use crate::runtimes::{FunctionMappings, RuntimeStacks};
use crate::stages::{Closing, FedRecords, Records, SessionFeed, Signal, Stage};

/// A session holds a round's records until the next round has ended, so rounds are kept short.
pub(crate) const ROUND_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Unwinder {
    feed: Box<SessionFeed>,
    runtimes: Option<Arc<RuntimeStacks>>,
    rounds_ended: u64,
    signals: mpsc::Sender<DueSignal>,
    /// Absent once it has failed.
    thread: Option<thread::JoinHandle<io::Result<Outlet>>>,
}

impl Unwinder {
    /// It takes records that are laid out as `metadata` says, and gives them as `events` do.
    pub(crate) fn start(
        plan: &Plan,
        metadata: &Metadata,
        events: StoredEvents,
        held_files: Option<Arc<dyn HeldFiles>>,
        runtimes: Option<Arc<RuntimeStacks>>,
        next: Box<dyn Stage>,
    ) -> io::Result<Self> {
        let mut options = perf_session::Options::default();
        options.symbols.build_id_dir = plan.options.build_id_dir.clone();
        options.symbols.held_files = held_files;
        options.runtimes = runtimes.clone().map(|runtimes| runtimes as Arc<dyn RuntimeUnwinder>);
        options.verbatim_samples = true;
        options.side_records = (1..RecordKind::HEADER_ATTR.0).map(RecordKind).collect();
        options.side_records.extend([RecordKind::FINISHED_ROUND, RecordKind::FINISHED_INIT]);

        let (feed, source) = SessionFeed::new(metadata);
        let (signals, due_signals) = mpsc::channel();
        let stored = events.describe(metadata.clone());
        let functions = |runtimes| FunctionMappings::new(runtimes, &stored, plan.tracking_event());
        let rewriter =
            Rewriter::new(events, metadata, &plan.options, runtimes.clone().map(functions));
        let outlet = Outlet::new(&stored, rewriter, due_signals, next);
        let work = move || unwind(source, options, outlet);
        let thread = thread::Builder::new().name("unwind".into()).spawn(work)?;
        Ok(Self { feed: Box::new(feed), runtimes, rounds_ended: 0, signals, thread: Some(thread) })
    }

    /// The feed fails only when the session has ended, whose own failure says why.
    fn explain(&mut self, outcome: io::Result<()>) -> io::Result<()> {
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                join(self.thread.take()).and(Err(error))
            }
            outcome => outcome,
        }
    }
}

impl Stage for Unwinder {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        self.runtimes.iter().for_each(|runtimes| runtimes.observe(records.iter()));
        let outcome = self.feed.records(records);
        self.explain(outcome)
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::EndOfRound => {
                self.rounds_ended += 1;
                self.runtimes.iter().for_each(|runtimes| runtimes.catch_up());
            }
            Signal::Installed | Signal::Rotate => {
                // If the outlet is gone, the feed tells of that next.
                self.signals.send(DueSignal::after_round(self.rounds_ended, signal)).ok();
            }
            Signal::EndOfPreamble | Signal::Flush => {}
        }
        let outcome = self.feed.signal(signal);
        self.explain(outcome)
    }

    fn finish(self: Box<Self>, closing: &mut Closing) -> io::Result<()> {
        self.runtimes.iter().for_each(|runtimes| runtimes.catch_up());
        let fed = self.feed.finish(closing);
        let outlet = join(self.thread)?;
        fed?;
        outlet.finish(closing)
    }
}

fn unwind(
    source: FedRecords,
    options: perf_session::Options,
    mut outlet: Outlet,
) -> io::Result<Outlet> {
    let failed = |error| match error {
        perf_session::Error::Output(cause) => cause,
        other => io::Error::other(other),
    };
    Session::new(source, options)
        .and_then(|session| session.analyze(&mut outlet))
        .map_err(failed)?;
    Ok(outlet)
}

fn join<T>(thread: Option<thread::JoinHandle<io::Result<T>>>) -> io::Result<T> {
    let thread = thread.ok_or_else(|| io::Error::other("the unwinder has stopped"))?;
    thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}
