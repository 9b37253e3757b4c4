//! Hands records to a session on other threads, and never waits for it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::{io, mem};

use perf_session::RecordSource;
use perfdata_format::{
    Block, ByteOrder, Container, Framer, LossCause, Lost, Metadata, RawRecord, Record,
    RecordBuffer, RecordKind, Sample, SampleId,
};

use super::{Closing, Records, Signal, Stage};

/// A second of one CPU's samples at the defaults, which rides out the reading of a large program.
const BACKLOG_LIMIT: usize = 128 << 20;
/// The feed waits beyond this many blocks, which bounds even the records that are never dropped.
const MAX_BLOCKS: usize = 4096;
const BLOCK_SIZE: usize = 256 << 10;

/// While the session is far behind, it drops samples and counts them as lost. To wait would stop
/// the draining, and lose as many without saying why.
pub(crate) struct SessionFeed {
    metadata: Metadata,
    framer: Framer,
    block: RecordBuffer,
    sender: mpsc::SyncSender<Block>,
    /// The bytes that have been sent and not yet taken.
    backlog: Arc<AtomicUsize>,
    backlog_limit: usize,
    /// The samples that have been dropped in this round, and the latest time among them.
    dropped: Option<(u64, Option<u64>)>,
}

/// The session's end of a [`SessionFeed`].
pub(crate) struct FedRecords {
    metadata: Metadata,
    container: Container,
    receiver: mpsc::Receiver<Block>,
    backlog: Arc<AtomicUsize>,
}

impl SessionFeed {
    pub(crate) fn new(metadata: &Metadata) -> (Self, FedRecords) {
        let (sender, receiver) = mpsc::sync_channel(MAX_BLOCKS);
        let feed = Self {
            metadata: metadata.clone(),
            framer: Framer::new(metadata),
            block: RecordBuffer::new(metadata),
            sender,
            backlog: Arc::default(),
            backlog_limit: BACKLOG_LIMIT,
            dropped: None,
        };
        let (metadata, backlog) = (metadata.clone(), Arc::clone(&feed.backlog));
        (feed, FedRecords { metadata, container: Container::pipe(), receiver, backlog })
    }

    fn add_sample(&mut self, record: RawRecord<'_>) -> io::Result<()> {
        // Until the gap has been reported, a later sample could be paired with an earlier one.
        if self.dropped.is_some() || self.backlog.load(Ordering::Relaxed) >= self.backlog_limit {
            let (count, latest) = self.dropped.get_or_insert_default();
            *count += 1;
            *latest = record.time().max(*latest);
            return Ok(());
        }
        // The kernel leaves room for a whole copy of the stack, however little there was to copy.
        let attr = record.event().map(|event| &self.metadata.events[event].attr);
        let mut sample = Sample::default();
        match attr.filter(|attr| attr.sample_stack_user > 0) {
            Some(attr) if record.parse_sample_into(&mut sample).is_ok() => {
                sample.write_to(&mut self.block.bytes, attr, ByteOrder::NATIVE)?;
            }
            _ => self.block.bytes.extend_from_slice(record.bytes()),
        }
        Ok(())
    }

    fn report_dropped(&mut self) -> io::Result<()> {
        let Some((lost, time)) = self.dropped.take() else { return Ok(()) };
        let id = self.metadata.events[0].ids.first().copied().unwrap_or(0);
        let mut sample_id = SampleId::default();
        (sample_id.id, sample_id.time) = (Some(id), time);
        self.block.write_loss(0, Lost { id, lost }, LossCause::Backlog, &sample_id)
    }

    /// It fails with `BrokenPipe` once the session has ended.
    fn send(&mut self) -> io::Result<()> {
        if self.block.bytes.is_empty() {
            return Ok(());
        }
        let block = self.framer.block(mem::take(&mut self.block.bytes));
        self.backlog.fetch_add(block.bytes().len(), Ordering::Relaxed);
        self.sender.send(block).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Stage for SessionFeed {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        if self.block.bytes.is_empty() {
            self.block.bytes.reserve(records.bytes.len().min(2 * BLOCK_SIZE));
        }
        for record in records.iter() {
            if record.kind() == RecordKind::SAMPLE {
                self.add_sample(record)?;
            } else {
                self.block.bytes.extend_from_slice(record.bytes());
            }
            if self.block.bytes.len() >= BLOCK_SIZE {
                self.send()?;
                self.block.bytes.reserve(BLOCK_SIZE + record.bytes().len());
            }
        }
        Ok(())
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::EndOfPreamble => self.block.write_record(&Record::FinishedInit),
            Signal::EndOfRound => {
                self.report_dropped()?;
                self.block.write_record(&Record::FinishedRound)
            }
            Signal::Flush => self.send(),
            Signal::Installed | Signal::Rotate => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>, _closing: &mut Closing) -> io::Result<()> {
        self.report_dropped()?;
        self.send()
    }
}

impl RecordSource for FedRecords {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn container(&self) -> &Container {
        &self.container
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        let Ok(block) = self.receiver.recv() else { return Ok(None) };
        self.backlog.fetch_sub(block.bytes().len(), Ordering::Relaxed);
        Ok(Some(block))
    }
}

#[cfg(test)]
mod tests {
    use perfdata_format::{Attr, Comm, Event};

    use super::*;

    #[test]
    fn a_full_backlog_costs_samples_alone_and_counts_them() -> io::Result<()> {
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles", Attr::default(), vec![7]));
        let (framer, mut pair) = (Framer::new(&metadata), RecordBuffer::new(&metadata));
        pair.write_record(&Record::Sample(Sample::default()))?;
        pair.write_record(&Record::Comm(Comm { pid: 1, tid: 1, comm: b"a", is_exec: true }))?;
        let (mut feed, mut fed) = SessionFeed::new(&metadata);
        feed.backlog_limit = 1;
        let mut round = |pairs: usize| {
            feed.records(Records { bytes: &pair.bytes.repeat(pairs), framer: &framer })?;
            feed.signal(Signal::EndOfRound)?;
            feed.signal(Signal::Flush)
        };
        let mut take = || fed.next_block().unwrap().unwrap();
        let kinds = |block: &Block| Vec::from_iter(block.records().map(|record| record.kind()));
        let [sample, comm, end] =
            [RecordKind::SAMPLE, RecordKind::COMM, RecordKind::FINISHED_ROUND];

        round(1)?;
        round(2)?;
        assert_eq!(kinds(&take()), [sample, comm, end]);
        let behind = take();
        assert_eq!(kinds(&behind), [comm, comm, RecordKind::LOST, end]);
        let lost = behind.records().nth(2).unwrap();
        assert!(matches!(lost.parse(), Ok(Record::Lost(Lost { id: 7, lost: 2 }))));
        assert_eq!(LossCause::from_misc(lost.misc()), LossCause::Backlog);
        round(1)?;
        assert_eq!(kinds(&take()), [sample, comm, end]);
        Ok(())
    }
}
