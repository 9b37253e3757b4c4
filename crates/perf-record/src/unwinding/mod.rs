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

use self::chains::Rewriter;
pub(crate) use self::chains::StoredEvents;
use self::outlet::{DueSignal, Outlet};
use crate::runtimes::{FunctionMappings, RuntimeStacks};
use crate::stages::{Closing, FedRecords, Records, SessionFeed, Signal, Stage};
use crate::{Clock, Plan};

/// A session holds a round's records until the next round has ended, so rounds are kept short.
pub(crate) const ROUND_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Unwinder {
    feed: Box<SessionFeed>,
    runtimes: Option<Arc<RuntimeStacks>>,
    rounds_ended: u64,
    /// Present if waits are to be written up to the end of each interval.
    settling_clock: Option<Clock>,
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
        mut options: perf_session::Options,
        runtimes: Option<Arc<RuntimeStacks>>,
        next: Box<dyn Stage>,
    ) -> io::Result<Self> {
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
        let settling_clock = plan.clock.filter(|_| options.is_endless);
        let work = move || unwind(source, options, outlet);
        let thread = thread::Builder::new().name("unwind".into()).spawn(work)?;
        Ok(Self {
            feed: Box::new(feed),
            runtimes,
            rounds_ended: 0,
            settling_clock,
            signals,
            thread: Some(thread),
        })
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
                let settling_time = self.settling_clock.map(Clock::now);
                // If the outlet is gone, the feed tells of that next.
                self.signals
                    .send(DueSignal::after_round(self.rounds_ended, signal, settling_time))
                    .ok();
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
        let settling_time = self.settling_clock.and(closing.time);
        outlet.finish(closing, settling_time)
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
