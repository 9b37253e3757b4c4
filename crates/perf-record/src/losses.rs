//! Says what full buffers lost: when it happened, and what kind of record it was.
//!
//! The kernel tells of a loss only with the buffer's next record, which may be long after, in
//! another file of a series, or never. So the events' own counts are read as soon as a buffer has
//! been full, and the kernel's later word is left with what those have not told.

use std::collections::BTreeMap;
use std::io;

use perfdata_format::{
    Framer, LossCause, Lost, Metadata, Record, RecordBuffer, RecordKind, SampleId,
};

use event_targets::sampling::Buffers;
use event_targets::sampling::Opened;

#[derive(Debug)]
pub(crate) struct Losses {
    metadata: Metadata,
    framer: Framer,
    cause: LossCause,
    /// A buffer with this much room has turned nothing away.
    longest_record: u64,
    /// By buffer.
    accounts: BTreeMap<u32, Account>,
    latest_time: Option<u64>,
}

#[derive(Debug, Default)]
struct Account {
    /// The sum of the kernel's records of loss.
    announced: u64,
    /// The sum of ours.
    reported: u64,
    /// The event and the circumstances of the last record.
    last_record: Option<(usize, SampleId)>,
}

impl Account {
    /// How much of a total has not been reported yet.
    fn report(&mut self, total: u64) -> u64 {
        let news = total.saturating_sub(self.reported);
        self.reported += news;
        news
    }
}

impl Losses {
    /// For buffers with records of the events in `metadata`.
    pub(crate) fn new(metadata: Metadata, cause: LossCause, longest_record: u64) -> Self {
        let framer = Framer::new(&metadata);
        Self {
            metadata,
            framer,
            cause,
            longest_record,
            accounts: BTreeMap::new(),
            latest_time: None,
        }
    }

    /// The time of the newest record that it has drained or been told of.
    pub(crate) fn latest_time(&self) -> Option<u64> {
        self.latest_time
    }

    pub(crate) fn note_time(&mut self, time: Option<u64>) {
        self.latest_time = self.latest_time.max(time);
    }

    /// Passes on all that waits in `buffers`, to which `writers` write, as runs of whole records.
    pub(crate) fn drain<'a>(
        &mut self,
        buffers: &mut Buffers,
        writers: impl Iterator<Item = &'a Opened> + Clone,
        mut consume: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        for (&key, ring) in &mut buffers.rings {
            let mut account = self.accounts.remove(&key).unwrap_or_default();
            ring.drain(|records| self.pass(records, &mut account, &mut consume))?;
            if ring.recent_room() < self.longest_record {
                let writers = writers.clone().filter(|writer| writer.buffer_key == key);
                let counts = writers.filter_map(|writer| writer.counter.read().ok()?.lost);
                // Before Linux 6.0 there are no counts, and doubt about names cannot wait for one.
                let guess = account.reported + u64::from(self.cause.casts_doubt_on_names());
                let total = counts.reduce(u64::saturating_add).unwrap_or(guess);
                if let Some((event, sample_id)) = account.last_record
                    && let lost @ 1.. = account.report(total)
                {
                    consume(&self.record(lost, event, &sample_id)?)?;
                }
            }
            self.note_time(account.last_record.and_then(|(_, sample_id)| sample_id.time));
            self.accounts.insert(key, account);
        }
        Ok(())
    }

    /// The kernel's records of loss keep their places, which are where the gaps end.
    fn pass(
        &self,
        records: &[u8],
        account: &mut Account,
        consume: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut passed, mut end, mut last) = (0, 0, None);
        for record in self.framer.records(records) {
            let start = end;
            end += record.bytes().len();
            last = Some(record);
            if record.kind() == RecordKind::LOST
                && let (Ok(Record::Lost(lost)), Some(event)) = (record.parse(), record.event())
            {
                account.announced += lost.lost;
                let news = account.report(account.announced);
                consume(&records[passed..start])?;
                consume(&self.record(news, event, &record.sample_id())?)?;
                passed = end;
            }
        }
        if let Some((record, event)) = last.and_then(|record| Some((record, record.event()?))) {
            account.last_record = Some((event, record.sample_id()));
        }
        consume(&records[passed..])
    }

    fn record(&self, lost: u64, event: usize, sample_id: &SampleId) -> io::Result<Vec<u8>> {
        let id = sample_id.id.or(self.metadata.events[event].ids.first().copied()).unwrap_or(0);
        let mut buffer = RecordBuffer::new(&self.metadata);
        buffer.write_loss(event, Lost { id, lost }, self.cause, sample_id)?;
        Ok(buffer.bytes)
    }
}
