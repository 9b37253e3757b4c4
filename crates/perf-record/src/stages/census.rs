//! Counts the records that reach the output.

use std::io;

use perf_session::{Health, Wait};
use perfdata_format::{LossCause, RawRecord, Record, RecordKind, SampleTimes};

use super::{Closing, Records, Signal, Stage, TracePart};

#[derive(Debug, Default)]
pub(crate) struct Totals {
    /// Before any compression.
    pub(crate) bytes: u64,
    /// Of samples, losses and throttling.
    pub(crate) health: Health,
    pub(crate) times: Option<SampleTimes>,
}

pub(crate) struct Census {
    totals: Totals,
    samples_in_earlier_rounds: u64,
    next: Box<dyn Stage>,
}

impl Totals {
    pub(crate) fn count(&mut self, record: RawRecord<'_>) {
        self.bytes += record.bytes().len() as u64;
        match record.kind() {
            RecordKind::SAMPLE => {
                self.health.samples += 1;
                if let Some(time) = record.time().filter(|&time| time != Wait::TIME_OF_SUMS) {
                    SampleTimes::include(&mut self.times, time);
                }
            }
            RecordKind::LOST => {
                if let Ok(Record::Lost(lost)) = record.parse() {
                    self.health.count_loss(LossCause::from_misc(record.misc()), lost.lost);
                }
            }
            RecordKind::THROTTLE => self.health.throttles += 1,
            _ => {}
        }
    }
}

impl Census {
    pub(crate) fn new(next: Box<dyn Stage>) -> Self {
        Self { totals: Totals::default(), samples_in_earlier_rounds: 0, next }
    }

    /// The records of a round are not in order, so a loss of mappings casts doubt on all of it.
    fn end_round(&mut self) {
        let health = &mut self.totals.health;
        if health.lost_tracking > 0 {
            health.doubtful_samples += health.samples - self.samples_in_earlier_rounds;
        }
        self.samples_in_earlier_rounds = health.samples;
    }
}

impl Stage for Census {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        records.iter().for_each(|record| self.totals.count(record));
        self.next.records(records)
    }

    fn trace(&mut self, part: TracePart<'_>) -> io::Result<()> {
        if let TracePart::Piece(piece) = part {
            self.totals.bytes += piece.bytes.len() as u64;
        }
        self.next.trace(part)
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        if signal == Signal::EndOfRound {
            self.end_round();
        }
        self.next.signal(signal)
    }

    fn finish(mut self: Box<Self>, closing: &mut Closing) -> io::Result<()> {
        self.end_round();
        closing.totals = self.totals;
        self.next.finish(closing)
    }
}
