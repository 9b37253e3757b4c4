//! `--call-graph unwind`: turns copies of the stack into call chains on their way to the file.
//!
//! The recorder writes a pipe-format stream into a queue, as it would to a file. On other threads a
//! session reads that stream, and its workers store each sample with a chain in place of the copy:
//!
//! ```text
//! buffers -> Feed -> queue -> Session -> Chains (one for each CPU) -> Store -> file
//! ```

mod chains;
mod queue;
mod store;

use std::io::{self, Write};
use std::time::Duration;
use std::{mem, panic, thread};

use perf_session::Session;
use perfdata_format::{
    Attr, ByteOrder, LossCause, Lost, Metadata, Reader, RecordKind, SampleId, Writer,
};

use crate::Plan;
use crate::mapped_files::MappedFiles;
use crate::output::Output;
use crate::tally::split_records;
pub(crate) use chains::{CONTEXT_USER, StoredEvents};
use chains::{Chains, Counts};
use store::Store;

/// A sample waits for its round, for the next one, and then up to two for the store's flush.
pub(crate) const ROUND_INTERVAL: Duration = Duration::from_millis(50);
/// How long those take together.
pub(crate) const USUAL_DELAY: Duration = ROUND_INTERVAL.saturating_mul(4);
/// A second of one CPU's samples at the defaults, which rides out the reading of a large program.
const BACKLOG_LIMIT: usize = 128 << 20;

/// The recorder's end of the stream.
pub(crate) struct Feed {
    queue: queue::Sender,
    /// Absent once it has failed, or if the stream's reader is another's.
    thread: Option<thread::JoinHandle<io::Result<(Store, Counts)>>>,
}

/// Keeps the queue within its limit.
pub(crate) struct Unwinding {
    backlog: queue::Backlog,
    limit: usize,
    /// The event and ID under which losses are written.
    attr: Attr,
    id: u64,
    unreported: u64,
}

/// What reached the file.
pub(crate) struct Stored {
    pub(crate) samples: u64,
    /// Before any compression.
    pub(crate) bytes: u64,
    /// The time of the last sample of waiting.
    pub(crate) last_wait: Option<u64>,
}

impl Unwinding {
    /// Takes over `file`, and gives a writer for records that are laid out as `metadata` says.
    pub(crate) fn start(
        plan: &Plan,
        metadata: Metadata,
        events: StoredEvents,
        file: Writer<Output>,
        files: &MappedFiles,
    ) -> io::Result<(Self, Writer<Output>)> {
        let mut options = perf_session::Options::default();
        options.symbols.build_id_dir = plan.options.build_id_dir.clone();
        options.symbols.held_files = files.held();
        options.verbatim_samples = true;
        options.side_records = (1..RecordKind::HEADER_ATTR.0).map(RecordKind).collect();
        options.side_records.extend([RecordKind::FINISHED_ROUND, RecordKind::FINISHED_INIT]);

        let (sender, receiver, backlog) = queue::new();
        let store = Store::new(file, events.waits(&metadata, &plan.options));
        let work = move || unwind(receiver, options, &events, store);
        let thread = thread::Builder::new().name("unwind".into()).spawn(work)?;
        Self::feeding(Feed { queue: sender, thread: Some(thread) }, backlog, metadata)
    }

    /// The same queue and limit, for a session of the caller's, which reads the stream.
    pub(crate) fn elsewhere(
        metadata: Metadata,
    ) -> io::Result<(Self, Writer<Output>, impl io::Read + Send + 'static)> {
        let (queue, receiver, backlog) = queue::new();
        let (unwinding, writer) = Self::feeding(Feed { queue, thread: None }, backlog, metadata)?;
        Ok((unwinding, writer, receiver))
    }

    fn feeding(
        feed: Feed,
        backlog: queue::Backlog,
        mut metadata: Metadata,
    ) -> io::Result<(Self, Writer<Output>)> {
        metadata.features.compression = None;
        let event = &metadata.events[0];
        let (attr, id) = (event.attr.clone(), event.ids.first().copied().unwrap_or(0));
        let feed = Output::Unwinder(Box::new(feed));
        let unwinding = Self { backlog, limit: BACKLOG_LIMIT, attr, id, unreported: 0 };
        Ok((unwinding, Writer::pipe(feed, metadata)?))
    }

    /// Passes records on. While the queue is full it drops the samples among them: to wait would
    /// make the kernel drop mappings too, and so spoil later stacks.
    pub(crate) fn write(&mut self, records: &[u8], to: &mut Writer<impl Write>) -> io::Result<()> {
        for (kind, record) in split_records(records) {
            // Until the gap has been reported, a later sample could be paired with an earlier one.
            let has_no_room = self.unreported > 0 || self.backlog.bytes() >= self.limit;
            if kind == RecordKind::SAMPLE && has_no_room {
                self.unreported += 1;
            } else {
                to.write_bytes(record)?;
            }
        }
        Ok(())
    }

    /// Says in the file how many samples have been dropped since the last call, and gives that.
    pub(crate) fn write_loss(
        &mut self,
        time: Option<u64>,
        to: &mut Writer<impl Write>,
    ) -> io::Result<u64> {
        let lost @ 1.. = mem::take(&mut self.unreported) else { return Ok(0) };
        let mut sample_id = SampleId::default();
        (sample_id.id, sample_id.time) = (Some(self.id), time);
        let (record, mut bytes) = (Lost { id: self.id, lost }, Vec::new());
        record.write_to(
            &mut bytes,
            LossCause::Backlog,
            &sample_id,
            &self.attr,
            ByteOrder::NATIVE,
        )?;
        to.write_bytes(&bytes).map(|()| lost)
    }

    /// Waits for the backlog, warns of what was cut, and gives back the file.
    pub(crate) fn finish(
        self,
        stream: Writer<Output>,
        end: Option<u64>,
    ) -> io::Result<(Writer<Output>, Stored)> {
        let Output::Unwinder(feed) = stream.finish()? else {
            return Err(io::Error::other("the records did not go to the unwinder"));
        };
        let Feed { queue, mut thread } = *feed;
        drop(queue);
        let (store, counts) = join(&mut thread)?;
        counts.warn();
        store.finish(counts.samples, end)
    }
}

impl Write for Feed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.queue.send(bytes) {
            join(&mut self.thread)?;
            return Err(stopped());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn unwind(
    stream: queue::Receiver,
    options: perf_session::Options,
    events: &StoredEvents,
    mut store: Store,
) -> io::Result<(Store, Counts)> {
    let failed = |error| match error {
        perf_session::Error::Output(cause) => cause,
        other => io::Error::other(other),
    };
    let reader = Reader::from_stream(stream).map_err(io::Error::other)?;
    let session = Session::new(reader, options).map_err(failed)?;
    let (_, workers) =
        session.run(|| Chains::new(events), |records| store.commit(records)).map_err(failed)?;
    Ok((store, Counts::total(&workers)))
}

fn join<T>(thread: &mut Option<thread::JoinHandle<io::Result<T>>>) -> io::Result<T> {
    thread.take().ok_or_else(stopped)?.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}

fn stopped() -> io::Error {
    io::Error::other("the unwinder has stopped")
}

#[cfg(test)]
mod tests {
    use perfdata_format::{Comm, Event, Record};

    use super::*;

    #[test]
    fn a_full_queue_costs_samples_alone_and_counts_them() -> io::Result<()> {
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles", Attr::default(), vec![7]));
        let kinds = [RecordKind::SAMPLE, RecordKind::COMM];
        let mut source = Writer::pipe(Vec::new(), metadata.clone())?;
        let start = source.bytes_written() as usize;
        source.write_record(&Record::Sample(Default::default()))?;
        source.write_record(&Record::Comm(Comm { pid: 1, tid: 1, comm: b"a", is_exec: true }))?;
        let records = source.finish()?.split_off(start);

        let (mut sender, mut receiver, backlog) = queue::new();
        let mut unwinding =
            Unwinding { backlog, limit: 4, attr: Attr::default(), id: 7, unreported: 0 };
        let mut out = Writer::pipe(Vec::new(), metadata)?;
        assert!(sender.send(b"full"));
        unwinding.write(&records.repeat(2), &mut out)?;
        assert_eq!(unwinding.write_loss(None, &mut out)?, 2);
        io::Read::read_exact(&mut receiver, &mut [0; 4])?;
        unwinding.write(&records, &mut out)?;
        unwinding.write_loss(None, &mut out)?;

        let out = out.finish()?;
        let written: Vec<_> = split_records(&out[start..]).collect();
        let [sample, comm] = kinds;
        assert!(written.iter().map(|it| it.0).eq([comm, comm, RecordKind::LOST, sample, comm]));
        assert_eq!(written[2].1[8..], [7u64, 2].map(u64::to_ne_bytes).concat());
        Ok(())
    }
}
