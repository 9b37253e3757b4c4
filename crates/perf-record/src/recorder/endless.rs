//! Runs a recording that is handed over in intervals, and writes no file.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Instant;

use super::{Collector, DRAIN_INTERVAL, Ending, Recorder};
use crate::intervals::{Cutter, Interval, IntervalOptions};
use crate::mapped_files::FileKeepers;
use crate::stages::{Signal, Stage};
use crate::unwinding::{ROUND_INTERVAL, StoredEvents};
use crate::{Error, trace};

impl Recorder<'_> {
    /// Records until the targets end, `stop` is readable or `should_end` says so, which is asked many
    /// times a second. `deliver` gets each interval, the last one too, and must not wait.
    #[doc(hidden)]
    pub fn run_in_intervals(
        mut self,
        options: &IntervalOptions,
        stop: Option<BorrowedFd<'_>>,
        mut should_end: impl FnMut() -> bool,
        deliver: impl FnMut(Interval) + Send + Sync + 'static,
    ) -> Result<Ending, Error> {
        if self.plan.has_trace() {
            return Err(trace::planning::conflict("in intervals", "it is decoded from a file"));
        }
        let keepers = FileKeepers::new(&self.plan, self.copier.take(), true);
        let holder = keepers.for_endless_recording();
        let mut session_options = self.session_options(&keepers);
        let held_files = session_options.symbols.held_files.take();
        session_options.symbols = options.symbols.clone();
        session_options.symbols.held_files = held_files;
        session_options.symbols.shared_modules = Some(Arc::default());
        (session_options.jobs, session_options.is_endless) = (options.jobs, true);

        let events = StoredEvents::new(&self.plan)?;
        let round = if events.is_some() { ROUND_INTERVAL } else { DRAIN_INTERVAL };
        let metadata = match &events {
            Some(events) => events.describe(self.metadata.clone()),
            None => self.metadata.clone(),
        };
        let (runtimes, symbols) = (self.runtimes.clone(), session_options.symbols.clone());
        let cutter =
            Cutter::new(metadata, self.plan.clock, holder, runtimes, symbols, Box::new(deliver));
        let mut chain: Box<dyn Stage> = Box::new(cutter);
        if let Some(events) = events {
            chain = Box::new(self.unwinder(events, session_options, chain).map_err(failed)?);
        }

        let mut collector = self.start(keepers, chain, &failed)?;
        let mut start = Instant::now();
        let mut after_round = |collector: &mut Collector| {
            if let Some(excess) = start.elapsed().checked_sub(options.length) {
                // After a stall, there is one long interval and not many empty ones.
                start =
                    if excess < options.length { start + options.length } else { Instant::now() };
                collector.signal(Signal::Rotate)?;
            }
            Ok(should_end())
        };
        let ending = self.follow(&mut collector, stop, round, &mut after_round, &failed)?;
        let mut closing = self.stop(&mut collector, &failed)?;
        collector.finish(&mut closing).map_err(failed)?;
        Ok(ending)
    }
}

fn failed(source: io::Error) -> Error {
    Error::Write { destination: "an interval".into(), source }
}
