//! `struct read_format`: counter values, in a sample or in `PERF_RECORD_READ`.

use crate::bytes::{Cursor, Encoder};
use crate::{ReadFormat, Words};

/// The value of one counter, or of each counter in a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters<'a> {
    format: ReadFormat,
    /// The whole structure. A group has its size and times, then each member's value and ID; a
    /// lone counter has its value, then the times, then its ID.
    words: Words<'a>,
}

/// The value of a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// The count since the event was opened.
    pub value: u64,
    /// The kernel's ID of its event.
    pub id: Option<u64>,
    /// How many of its samples were lost.
    pub lost: Option<u64>,
}

/// `PERF_RECORD_READ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadCounters<'a> {
    /// The process.
    pub pid: i32,
    /// The thread.
    pub tid: i32,
    /// Its counts.
    pub counters: Counters<'a>,
}

const TIMES: ReadFormat = ReadFormat::TOTAL_TIME_ENABLED.union(ReadFormat::TOTAL_TIME_RUNNING);
const LABELS: ReadFormat = ReadFormat::ID.union(ReadFormat::LOST);

fn count(format: ReadFormat, fields: ReadFormat) -> usize {
    (format & fields).bits().count_ones() as usize
}

impl<'a> Counters<'a> {
    /// Nanoseconds for which the counters were enabled.
    pub fn time_enabled(&self) -> Option<u64> {
        self.field(ReadFormat::TOTAL_TIME_ENABLED, 1)
    }

    /// Nanoseconds for which they were on the PMU, which is less when they take turns.
    pub fn time_running(&self) -> Option<u64> {
        self.field(ReadFormat::TOTAL_TIME_RUNNING, count(self.format, TIMES))
    }

    /// The counters, a group's leader first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Counter> + use<'a> {
        let (this, times, labels) = (*self, count(self.format, TIMES), count(self.format, LABELS));
        let is_group = self.format.contains(ReadFormat::GROUP);
        let members = if is_group { self.words.get(0).unwrap_or(0) as usize } else { 1 };
        (0..members).map(move |member| {
            let value = if is_group { 1 + times + member * (1 + labels) } else { 0 };
            let before_labels = if is_group { value } else { times };
            Counter {
                value: this.words.get(value).unwrap_or(0),
                id: this.field(ReadFormat::ID, before_labels + 1),
                lost: this.field(ReadFormat::LOST, before_labels + labels),
            }
        })
    }

    fn field(&self, field: ReadFormat, index: usize) -> Option<u64> {
        self.words.get(index).filter(|_| self.format.contains(field))
    }

    pub(super) fn parse(body: &mut Cursor<'a>, format: ReadFormat) -> Option<Self> {
        let (times, labels) = (count(format, TIMES) as u64, count(format, LABELS) as u64);
        let rest = if format.contains(ReadFormat::GROUP) {
            { *body }.u64()?.checked_mul(1 + labels)?
        } else {
            labels
        };
        Some(Self { format, words: Words::parse(body, rest.checked_add(1 + times)?)? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>, format: ReadFormat) {
        let fields = |body: &mut Encoder<'_>, values: [(ReadFormat, Option<u64>); 2]| {
            for (_, value) in values.into_iter().filter(|&(field, _)| format.contains(field)) {
                body.u64(value.unwrap_or(0));
            }
        };
        let labels =
            |counter: Counter| [(ReadFormat::ID, counter.id), (ReadFormat::LOST, counter.lost)];
        let times = [
            (ReadFormat::TOTAL_TIME_ENABLED, self.time_enabled()),
            (ReadFormat::TOTAL_TIME_RUNNING, self.time_running()),
        ];
        if format.contains(ReadFormat::GROUP) {
            body.u64(self.iter().len() as u64);
            fields(body, times);
            for counter in self.iter() {
                body.u64(counter.value);
                fields(body, labels(counter));
            }
        } else {
            let counter = self.iter().next().unwrap_or_default();
            body.u64(counter.value);
            fields(body, times);
            fields(body, labels(counter));
        }
    }
}

impl<'a> ThreadCounters<'a> {
    pub(super) fn parse(body: &mut Cursor<'a>, format: ReadFormat) -> Option<Self> {
        Some(Self { pid: body.i32()?, tid: body.i32()?, counters: Counters::parse(body, format)? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.i32(self.pid);
        body.i32(self.tid);
        self.counters.encode(body, self.counters.format);
    }
}
