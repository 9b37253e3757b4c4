//! Hands records to a session as they are drained, and writes no file.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::{fmt, io};

use perf_session::{RecordSource, Session};
use perfdata_format::{Block, Container, Metadata, Reader};
use symbolizer::HeldFiles;

use super::{Ending, Recorder, Sink};
use crate::Error;
use crate::mapped_files::MappedFiles;
use crate::unwinding::Unwinding;

/// A recorder that has started, and whose buffers wait to be drained into [`LiveRecords`].
pub struct LiveRecorder<'a> {
    recorder: Recorder<'a>,
    sink: Sink,
}

/// The records of a [`LiveRecorder`], which end when it does. While their reader is far behind,
/// samples are dropped, and counted as lost.
pub struct LiveRecords {
    reader: Reader,
    held_files: Option<Arc<dyn HeldFiles>>,
}

impl<'a> Recorder<'a> {
    /// Starts the events and releases the workload. Run the recorder at once, and read the records
    /// on another thread.
    pub fn start_live(mut self) -> Result<(LiveRecorder<'a>, LiveRecords), Error> {
        if self.plan.options.off_cpu {
            return Err(Error::options("time off the CPU can only be recorded to a file"));
        }
        let metadata = self.metadata.clone();
        let files = MappedFiles::new(&self.plan, &metadata, self.copier.take(), true);
        let held_files = files.held();
        let (limiter, writer, stream) = Unwinding::elsewhere(metadata).map_err(failed)?;
        let mut sink = self.sink(writer, Some(limiter), files)?;
        self.start(&mut sink, &failed)?;
        // The reader knows that the header is over once it sees a record.
        sink.writer.write_record(&perfdata_format::Record::FinishedRound).map_err(failed)?;
        sink.writer.flush().map_err(failed)?;
        let reader = Reader::from_stream(stream).map_err(io::Error::other).map_err(failed)?;
        Ok((LiveRecorder { recorder: self, sink }, LiveRecords { reader, held_files }))
    }
}

impl LiveRecorder<'_> {
    /// Drains the buffers until the workload ends, the targets end, or `stop` is readable. The
    /// workload is left for the caller to end and wait for.
    pub fn run(self, stop: Option<BorrowedFd<'_>>) -> Result<Ending, Error> {
        let Self { mut recorder, mut sink } = self;
        let ending = recorder.follow(&mut sink, stop, &failed)?;
        recorder.sampling.counters.stop()?;
        if let Some(children) = recorder.process_tree.busy_children() {
            log::warn!("{}", children.finding());
        }
        sink.drain(&mut recorder.sampling, true).map_err(failed)?;
        sink.write_losses(&recorder.sampling, &recorder.plan).map_err(failed)?;
        sink.writer.flush().map_err(failed)?;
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
        self.reader.metadata()
    }

    fn container(&self) -> &Container {
        self.reader.container()
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        self.reader.next_block()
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
