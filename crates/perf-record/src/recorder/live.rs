//! Hands records to a session as they are drained, and writes no file.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::{fmt, io};

use perf_session::{RecordSource, Session};
use perfdata_format::{Block, Container, Metadata};
use symbolizer::HeldFiles;

use super::{Collector, Ending, Recorder};
use crate::mapped_files::FileKeepers;
use crate::stages::{FedRecords, SessionFeed, Signal};
use crate::unwinding::ROUND_INTERVAL;
use crate::{Error, OffCpuObstacle, off_cpu};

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
        let keepers = FileKeepers::new(&self.plan, self.copier.take(), true);
        let held_files = keepers.held();
        let (feed, records) = SessionFeed::new(&self.metadata);
        let collector = self.start(keepers, Box::new(feed), &failed)?;
        Ok((LiveRecorder { recorder: self, collector }, LiveRecords { records, held_files }))
    }
}

impl LiveRecorder<'_> {
    /// Drains the buffers until the workload ends, the targets end, or `stop` is readable. The
    /// workload is left for the caller to end and wait for.
    pub fn run(self, stop: Option<BorrowedFd<'_>>) -> Result<Ending, Error> {
        let Self { mut recorder, mut collector } = self;
        let ending = recorder.follow(&mut collector, stop, ROUND_INTERVAL, &failed)?;
        let closing = recorder.stop(&mut collector, &failed)?;
        if let Some(children) = closing.busy_children {
            log::warn!("{}", children.finding());
        }
        // To finish the chain would wait for copies of programs, which no file will need.
        collector.pass_own().and_then(|()| collector.signal(Signal::Flush)).map_err(failed)?;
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
