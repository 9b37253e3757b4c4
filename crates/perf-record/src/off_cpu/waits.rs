//! Pairs each thread's leaving the CPU with its being woken and its return.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use foldhash::HashMap;
use perf_session::{Wait, WaitEnd, Waker};
use perfdata_format::{Attr, ByteOrder, Sample, Words};

use super::changes::{Change, Departure};
use super::run_delay::RunDelay;
use super::wakings::Waking;

/// Wake-ups that were not seen are worth a warning from one in so many.
const NOTABLE_SHARE: u64 = 100;
/// Recorded threads also wake others, whose wake-ups never come. So many of those are kept.
const MOST_STRAY_WAKINGS: usize = 16_384;

/// The threads that are off the CPU. It is told of changes in order of time.
pub(crate) struct Waits {
    /// By [`Wait`], the stored attribute and one of its IDs.
    events: [(Attr, u64); 2],
    departures: HashMap<i32, Departure>,
    /// The blocked ones, by the kernel's numbers.
    blocked: HashMap<u64, i32>,
    /// By the kernel's numbers, who has begun to wake each thread.
    wakings: HashMap<u64, Waking>,
    run_delays: HashMap<i32, RunDelay>,
    /// In nanoseconds. Shorter waits go into `sums`.
    threshold: u64,
    /// By process.
    sums: BTreeMap<i32, Sums>,
    /// Whether context switches are being recorded yet, which `-D` puts off.
    has_begun: bool,
    /// Whether it has been [settled](Self::settle), and so will be again.
    is_endless: bool,
    /// How many blocked threads ran again, and how many of those with no wake-up in between.
    resumed: u64,
    woken_unseen: u64,
    last_time: Option<u64>,
    raw: Vec<u8>,
}

/// By thread, kind of wait and stack: the first such wait, and the length of all.
type Sums = BTreeMap<(i32, usize, Vec<[u8; 8]>), (Departure, u64)>;

impl Waits {
    pub(crate) fn new(events: [(Attr, u64); 2], threshold: Duration, has_begun: bool) -> Self {
        let (departures, blocked, wakings, run_delays, sums) = Default::default();
        let threshold = threshold.as_nanos().try_into().unwrap_or(u64::MAX);
        Self {
            events,
            departures,
            blocked,
            wakings,
            run_delays,
            threshold,
            sums,
            has_begun,
            is_endless: false,
            resumed: 0,
            woken_unseen: 0,
            last_time: None,
            raw: Vec::new(),
        }
    }

    /// Appends the sample of the wait that this ends, if it ends one.
    pub(crate) fn apply(&mut self, change: Change, out: &mut Vec<u8>) -> io::Result<()> {
        match change {
            Change::Left(departure) => {
                self.has_begun = true;
                self.remove(departure.tid);
                self.insert(departure);
            }
            Change::Waking { kernel_tid, waking } => {
                if self.wakings.len() > self.blocked.len() + MOST_STRAY_WAKINGS {
                    self.wakings.retain(|kernel_tid, _| self.blocked.contains_key(kernel_tid));
                }
                self.wakings.insert(kernel_tid, waking);
            }
            Change::Woken { kernel_tid, time, waker, run_delay } => {
                let waking = self.wakings.remove(&kernel_tid);
                if let Some(mut departure) =
                    self.blocked.remove(&kernel_tid).and_then(|tid| self.remove(tid))
                {
                    self.resumed += 1;
                    let moved = self.run_delays.entry(departure.tid).or_default().wake(run_delay);
                    departure.since = departure.since.saturating_sub(moved);
                    self.write_ended(&departure, time, (waker, waking), out)?;
                    self.insert(Departure { wait: Wait::Runnable, since: time, ..departure });
                }
            }
            Change::Born { pid, tid, time } => {
                if pid == tid {
                    self.write_sums(pid, time, out)?;
                }
                if self.has_begun {
                    self.insert(Departure::of_newborn(pid, tid, time));
                }
            }
            Change::Resumed { tid, time } => {
                if let Some(mut departure) = self.remove(tid) {
                    if let (Wait::Runnable, Some(delay)) =
                        (departure.wait, self.run_delays.get_mut(&tid))
                    {
                        departure.since += delay.resume(time.saturating_sub(departure.since));
                    }
                    let was_blocked = u64::from(departure.wait == Wait::Blocked);
                    self.resumed += was_blocked;
                    self.woken_unseen += was_blocked;
                    let waking = self.wakings.remove(&departure.kernel_tid);
                    self.write_ended(&departure, time, (None, waking), out)?;
                }
            }
            Change::Ended { tid } => {
                self.remove(tid);
                // A reader remembers only so many processes that have ended.
                if let Some(time) = self.last_time.filter(|_| self.is_endless) {
                    self.write_sums(tid, time.saturating_add(1), out)?;
                }
                self.run_delays.remove(&tid);
            }
            Change::Replaced { pid, time } => self.write_sums(pid, time, out)?,
            Change::Lost => {
                (self.departures, self.blocked, self.wakings, self.run_delays) = Default::default();
            }
        }
        Ok(())
    }

    /// Writes a process's sums just before `time`, when its addresses lose their meaning.
    fn write_sums(&mut self, pid: i32, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        for (departure, sum) in self.sums.remove(&pid).unwrap_or_default().values() {
            self.write_sample(departure, time.saturating_sub(1), *sum, WaitEnd::default(), out)?;
        }
        Ok(())
    }

    /// Writes all the waiting up to `time`, sums included. The waits that go on count from then.
    pub(crate) fn settle(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        self.is_endless = true;
        let time = time.max(self.last_time.unwrap_or(0));
        let end = WaitEnd { is_unfinished: true, ..WaitEnd::default() };
        let mut departures = std::mem::take(&mut self.departures);
        for departure in departures.values_mut() {
            self.write(departure, time, end, out)?;
            departure.since = departure.since.max(time);
        }
        self.departures = departures;
        self.write_all_sums(time, out)
    }

    /// Ends every wait that is still going on.
    pub(crate) fn finish(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        if self.woken_unseen * NOTABLE_SHARE > self.resumed {
            log::warn!(
                "the wake-ups of {} of {} waits were not seen, so those count as blocked until \
                 their threads ran again",
                self.woken_unseen,
                self.resumed
            );
        }
        let mut departures: Vec<_> =
            self.departures.drain().map(|(_, departure)| departure).collect();
        departures.sort_by_key(|departure| departure.tid);
        let time = time.max(self.last_time.unwrap_or(0));
        let end = WaitEnd { is_unfinished: true, ..WaitEnd::default() };
        departures.iter().try_for_each(|departure| self.write(departure, time, end, out))?;
        self.write_all_sums(Wait::TIME_OF_SUMS, out)
    }

    fn write_all_sums(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let mut sums = std::mem::take(&mut self.sums).into_values().flat_map(Sums::into_values);
        sums.try_for_each(|(first, sum)| {
            self.write_sample(&first, time, sum, WaitEnd::default(), out)
        })
    }

    fn insert(&mut self, departure: Departure) {
        if departure.wait == Wait::Blocked {
            self.blocked.insert(departure.kernel_tid, departure.tid);
        }
        self.departures.insert(departure.tid, departure);
    }

    fn remove(&mut self, tid: i32) -> Option<Departure> {
        let departure = self.departures.remove(&tid)?;
        if departure.wait == Wait::Blocked {
            self.blocked.remove(&departure.kernel_tid);
        }
        Some(departure)
    }

    /// A waking that is not by `waker` is left over from a wake-up that was not seen.
    fn write_ended(
        &mut self,
        departure: &Departure,
        time: u64,
        (waker, waking): (Option<Waker>, Option<Waking>),
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let mut waking = waking.filter(|waking| waker.is_none() || waking.waker() == waker);
        waking.iter_mut().for_each(|waking| waking.fit_beside(departure.chain.len()));
        let end = WaitEnd {
            waker: waker.or_else(|| waking.as_ref()?.waker()),
            is_unfinished: false,
            stack: waking.as_ref().map(Waking::stack),
        };
        self.write(departure, time, end, out)
    }

    /// The sample has the time of the wait's end, which keeps the file in order.
    fn write(
        &mut self,
        departure: &Departure,
        time: u64,
        end: WaitEnd<'_>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Some(period @ 1..) = time.checked_sub(departure.since) else { return Ok(()) };
        self.last_time = Some(time);
        if period >= self.threshold {
            return self.write_sample(departure, time, period, end, out);
        }
        let key = (departure.tid, departure.wait as usize, departure.chain.clone());
        let sums = self.sums.entry(departure.pid).or_default();
        sums.entry(key).or_insert_with(|| (departure.clone(), 0)).1 += period;
        Ok(())
    }

    fn write_sample(
        &mut self,
        departure: &Departure,
        time: u64,
        period: u64,
        end: WaitEnd<'_>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (attr, id) = &self.events[departure.wait as usize];
        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.cpu) =
            (Some(departure.pid), Some(departure.tid), departure.cpu);
        (sample.ip, sample.cpu_mode) = (Some(departure.ip.0), departure.ip.1);
        (sample.id, sample.time, sample.period) = (Some(*id), Some(time), Some(period));
        sample.cgroup = departure.cgroup;
        sample.callchain = Some(Words::new(&departure.chain, ByteOrder::NATIVE));
        self.raw.clear();
        end.write_to(&mut self.raw);
        sample.raw = Some(&self.raw);
        sample.write_to(out, attr, ByteOrder::NATIVE)
    }
}
