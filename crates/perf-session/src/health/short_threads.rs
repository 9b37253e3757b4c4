//! Counts the threads that came and went without a sample.
//!
//! An event that follows threads starts a whole period afresh in each. Work that is done in threads
//! shorter than that is therefore never sampled, however much of it there is.

use foldhash::HashMap;
use perfdata_format::{Attr, AttrFlags, EventKind, Record, SampleType};

use crate::{EventSummary, Recording};

pub(super) const NANOSECONDS: u64 = 1_000_000_000;
/// A thread that lives for more than one part in this many of the recording, and has no sample, is
/// taken to be idle, as the spare workers of a pool are.
const IDLE_FROM: u64 = 10;

/// Threads and processes that were too short to be sampled. Times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShortThreads {
    pub(super) count: u64,
    /// The most that they can have run in all.
    pub(super) unseen_time: u64,
    /// What the samples stand for.
    pub(super) sampled_time: u64,
    pub(super) period: u64,
}

/// Follows threads from their `FORK` to their first sample or their `EXIT`.
pub(crate) struct Lifetimes {
    /// The position of the event that samples time.
    event: usize,
    period: u64,
    /// perf marks its events as inherited even where they watch CPUs, and so miss no thread.
    may_watch_cpus: bool,
    watches_cpus: bool,
    /// Whether the event is known to have started. With a delay, threads are followed before that.
    has_started: bool,
    /// The times of the first and last of its samples and of the births.
    span: Option<(u64, u64)>,
    /// By thread, the births of those that have had no sample yet.
    births: HashMap<i32, u64>,
    /// Those that ended with none, by the logarithm of their lifetime.
    ended: [Ended; 64],
}

#[derive(Clone, Copy, Default)]
struct Ended {
    count: u64,
    unseen_time: u64,
}

impl Lifetimes {
    /// `None` unless an event samples time and follows new threads.
    pub(crate) fn new(recording: &Recording) -> Option<Self> {
        let mut inherited =
            recording.events.iter().filter(|event| event.attr.flags.contains(AttrFlags::INHERIT));
        let (event, period) = inherited.find_map(|event| Some((event, period(&event.attr)?)))?;
        Some(Self {
            event: event.index,
            period,
            may_watch_cpus: event.attr.sample_type.contains(SampleType::CPU),
            watches_cpus: false,
            has_started: event.attr.flags.contains(AttrFlags::ENABLE_ON_EXEC),
            span: None,
            births: HashMap::default(),
            ended: [Ended::default(); 64],
        })
    }

    #[inline]
    pub(crate) fn sample(&mut self, event: usize, tid: i32, time: Option<u64>) {
        let Some(time) = time.filter(|_| event == self.event) else { return };
        self.has_started = true;
        self.extend_span(time);
        if !self.births.is_empty() {
            self.births.remove(&tid);
        }
    }

    pub(crate) fn side_record(&mut self, record: &Record<'_>) {
        match record {
            // Only a recording of the whole system lists init.
            Record::Comm(comm) if comm.pid == 1 => self.watches_cpus = self.may_watch_cpus,
            Record::Fork(task) if !task.is_preexisting && self.has_started => {
                self.extend_span(task.time);
                self.births.insert(task.tid, task.time);
            }
            Record::Exit(task) => {
                if let Some(birth) = self.births.remove(&task.tid) {
                    let lifetime = task.time.saturating_sub(birth).max(1);
                    let ended = &mut self.ended[lifetime.ilog2() as usize];
                    ended.count += 1;
                    ended.unseen_time = ended.unseen_time.saturating_add(lifetime.min(self.period));
                }
            }
            // Their samples may be among those that are missing.
            Record::Lost(_) | Record::Throttle(_) => self.births.clear(),
            _ => {}
        }
    }

    pub(crate) fn finish(self, events: &[EventSummary]) -> Option<ShortThreads> {
        let (first, last) = self.span.filter(|_| !self.watches_cpus)?;
        let longest = (last.saturating_sub(first) / IDLE_FROM).max(self.period);
        let short = &self.ended[..=longest.ilog2() as usize];
        let count = short.iter().map(|ended| ended.count).sum();
        let unseen_time = short.iter().map(|ended| ended.unseen_time).fold(0, u64::saturating_add);
        let sampled_time = events[self.event].samples.saturating_mul(self.period);
        (count > 0).then_some(ShortThreads {
            count,
            unseen_time,
            sampled_time,
            period: self.period,
        })
    }

    #[inline]
    fn extend_span(&mut self, time: u64) {
        self.span.get_or_insert((time, time)).1 = time;
    }
}

/// How long a busy thread runs between two samples of an event, if that is steady.
fn period(attr: &Attr) -> Option<u64> {
    let period = if attr.flags.contains(AttrFlags::FREQ) {
        let is_steady =
            attr.is_clock() || ![EventKind::SOFTWARE, EventKind::TRACEPOINT].contains(&attr.kind);
        NANOSECONDS.checked_div(attr.sample_period).filter(|_| is_steady)
    } else {
        attr.is_clock().then_some(attr.sample_period)
    };
    period.filter(|&period| period > 0)
}
