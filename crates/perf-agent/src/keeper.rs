//! Names each interval's samples, and gives them to the folder and the outbox.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use perf_export::FleetProfile;
use perf_record::Interval;
use perf_session::{Health, Scrutiny, Session};

use crate::error::with_causes;
use crate::folder::Folder;
use crate::metrics::Metrics;
use crate::push::{Outbox, Request};
use crate::{Error, Options, PushFormat, sys};

/// How often the log has the totals, and may repeat a kind of warning.
const REPORT_PERIOD: Duration = Duration::from_secs(600);

pub(crate) struct Keeper<'k> {
    options: &'k Options,
    folder: Folder<'k>,
    outbox: &'k Outbox,
    metrics: &'k Metrics,
    last_report: Instant,
    /// By the code of a finding, when it was last logged.
    warned_of: HashMap<&'static str, Instant>,
}

impl<'k> Keeper<'k> {
    pub(crate) fn new(
        options: &'k Options,
        folder: Folder<'k>,
        outbox: &'k Outbox,
        metrics: &'k Metrics,
    ) -> Self {
        Self {
            options,
            folder,
            outbox,
            metrics,
            last_report: Instant::now(),
            warned_of: HashMap::new(),
        }
    }

    /// Ends when the sampler has, or another agent has taken the folder.
    pub(crate) fn run(mut self, intervals: Receiver<Interval>) -> Result<(), Error> {
        self.folder.make_room(self.outbox, self.metrics);
        for interval in intervals {
            match self.folder.reopen_if_lost() {
                Ok(()) => self.store(&interval),
                Err(error @ Error::FolderTaken { .. }) => return Err(error),
                Err(error) => self.metrics.count_unstored(interval.samples, &with_causes(&error)),
            }
            if let Some(push) = self.options.push.as_ref().filter(|_| interval.samples > 0) {
                self.queue(&interval, push.format);
            }
            drop(interval);
            self.folder.make_room(self.outbox, self.metrics);
            self.folder.merge(self.metrics);
            sys::return_free_memory();
            if self.last_report.elapsed() >= REPORT_PERIOD {
                self.last_report = Instant::now();
                log::info!("{}", self.metrics.summary(self.options.push.is_some()));
            }
        }
        Ok(())
    }

    fn store(&mut self, interval: &Interval) {
        let session = session_of(interval).map_err(perf_tables::Error::from);
        match session.and_then(|session| self.folder.add(session)) {
            Ok(summary) => {
                self.metrics.intervals.add(1);
                self.metrics.samples.add(interval.samples);
                summary.iter().for_each(|summary| self.note_health(&summary.health));
            }
            Err(error) => self.metrics.count_unstored(interval.samples, &with_causes(&error)),
        }
    }

    fn queue(&self, interval: &Interval, format: PushFormat) {
        let collect =
            |session| FleetProfile::collect(session, &self.options.labels, !self.options.inline);
        match session_of(interval).and_then(collect) {
            Ok((profile, _)) => {
                Request::all_of(&profile, format).into_iter().for_each(|it| self.outbox.add(it));
            }
            Err(error) => self.metrics.count_unsent(1, &with_causes(&error)),
        }
    }

    fn note_health(&mut self, health: &Health) {
        self.metrics.lost.add(health.lost);
        for finding in health.findings().into_iter().filter(|finding| finding.is_notable) {
            if self.warned_of.get(finding.code).is_none_or(|time| time.elapsed() >= REPORT_PERIOD) {
                self.warned_of.insert(finding.code, Instant::now());
                log::warn!("in the last interval, {finding}");
            }
        }
    }
}

fn session_of(interval: &Interval) -> Result<Session, perf_session::Error> {
    let mut options = perf_session::Options::default();
    (options.jobs, options.scrutiny) = (Some(NonZeroUsize::MIN), Scrutiny::Shown);
    interval.session(options)
}
