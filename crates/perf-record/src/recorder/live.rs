//! Hands records to a session as they are drained, and writes no file.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::{fmt, io};

use perf_session::{Health, RecordSource, Session};
use perfdata_format::{Block, Container, Metadata};
use symbolizer::HeldFiles;

use super::{Collector, Ending, Recorder};
use crate::mapped_files::FileKeepers;
use crate::stages::{FedRecords, SessionFeed, Stage};
use crate::unwinding::{ROUND_INTERVAL, StoredEvents};
use crate::{Error, OffCpuObstacle, off_cpu, trace};

/// A recorder that has started, and whose buffers wait to be drained into [`LiveRecords`].
pub struct LiveRecorder<'a> {
    recorder: Recorder<'a>,
    collector: Collector,
}

/// The records of a [`LiveRecorder`], which end when it does. While their reader is far behind,
/// samples are dropped, and counted as lost.
pub struct LiveRecords {
    records: FedRecords,
    held_files: Option<Arc<dyn HeldFiles>>,
}

impl<'a> Recorder<'a> {
    /// Starts the events and releases the workload. Run the recorder at once, and read the records
    /// on another thread.
    pub fn start_live(mut self) -> Result<(LiveRecorder<'a>, LiveRecords), Error> {
        if self.plan.options.off_cpu {
            return Err(off_cpu::refuse(OffCpuObstacle::Live));
        }
        if self.plan.has_trace() {
            let reason = "it is decoded from a file, which `perf-cli record` writes";
            return Err(trace::planning::conflict("for a live view", reason));
        }
        let keepers = FileKeepers::new(&self.plan, self.copier.take(), true);
        let held_files = keepers.held();
        // A runtime's frames can only be read here, so the reader gets chains as a file would.
        let events =
            self.runtimes.as_ref().map(|_| StoredEvents::new(&self.plan)).transpose()?.flatten();
        let metadata = self.metadata.clone();
        let (feed, records) = SessionFeed::new(&match &events {
            Some(events) => events.describe(metadata),
            None => metadata,
        });
        let mut chain: Box<dyn Stage> = Box::new(feed);
        if let Some(events) = events {
            chain = Box::new(
                self.unwinder(events, self.session_options(&keepers), chain).map_err(failed)?,
            );
        }
        let collector = self.start(keepers, chain, &failed)?;
        Ok((LiveRecorder { recorder: self, collector }, LiveRecords { records, held_files }))
    }
}

impl LiveRecorder<'_> {
    /// Drains the buffers until the workload ends, the targets end, or `stop` is readable. The
    /// workload is left for the caller to end and wait for.
    pub fn run(self, stop: Option<BorrowedFd<'_>>) -> Result<Ending, Error> {
        let Self { mut recorder, mut collector } = self;
        let ending =
            recorder.follow(&mut collector, stop, ROUND_INTERVAL, &mut |_| Ok(false), &failed)?;
        let mut closing = recorder.stop(&mut collector, &failed)?;
        collector.total_losses(&recorder.sampling, &recorder.plan).map_err(failed)?;
        collector.first_stage.abandon_copies();
        collector.finish(&mut closing).map_err(failed)?;
        let mut health = Health::default();
        (health.busy_children, health.runtime_notes) =
            (closing.busy_children, closing.runtime_notes);
        for finding in health.findings().iter().filter(|finding| finding.is_notable) {
            log::warn!("{finding}");
        }
        Ok(ending)
    }
}

impl LiveRecords {
    /// A session of these records, which can name programs that have since ended or been replaced.
    pub fn into_session(
        self,
        mut options: perf_session::Options,
    ) -> Result<Session, perf_session::Error> {
        options.symbols.held_files.clone_from(&self.held_files);
        Session::new(self, options)
    }
}

impl RecordSource for LiveRecords {
    fn metadata(&self) -> &Metadata {
        self.records.metadata()
    }

    fn container(&self) -> &Container {
        self.records.container()
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        self.records.next_block()
    }
}

impl fmt::Debug for LiveRecorder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveRecorder").field("recorder", &self.recorder).finish_non_exhaustive()
    }
}

impl fmt::Debug for LiveRecords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveRecords").finish_non_exhaustive()
    }
}

fn failed(source: io::Error) -> Error {
    Error::Write { destination: "the live view".into(), source }
}
