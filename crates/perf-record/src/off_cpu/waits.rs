//! Pairs each thread's leaving the CPU with its being woken and its return.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use foldhash::HashMap;
use perf_session::{Sample, SideRecord, Wait};
use perfdata_format::{Attr, ByteOrder, CpuMode, Record, Words};
use tracepoint_format::{Field, Format};

use super::wait_of;
use crate::{Error, Plan};

/// Of `prev_state`: any state but runnable; and dead, parked, or an idle thread of the kernel's.
const NOT_RUNNABLE: u64 = 0xff;
const NOT_WAITING: u64 = 0xf0;

/// What a record says of a thread.
pub(crate) enum Change {
    Left(Departure),
    /// The kernel's own number for a thread differs from the sampled one in a PID namespace.
    Woken {
        kernel_tid: u64,
        time: u64,
    },
    Resumed {
        tid: i32,
        time: u64,
    },
    Ended {
        tid: i32,
    },
    /// The addresses of this process mean something else from now on.
    Replaced {
        pid: i32,
        time: u64,
    },
    /// Any wait may have ended unseen.
    Lost,
}

#[derive(Clone)]
pub(crate) struct Departure {
    pid: i32,
    tid: i32,
    kernel_tid: u64,
    cpu: Option<u32>,
    /// The innermost user frame, which says more than the scheduler's does.
    ip: (u64, CpuMode),
    chain: Vec<[u8; 8]>,
    wait: Wait,
    since: u64,
}

/// Reads the scheduler's records, on any thread.
pub(crate) struct Decoder {
    previous_tid: Field,
    previous_state: Field,
    woken_tid: Field,
}

impl Decoder {
    pub(crate) fn new(plan: &Plan) -> Result<Self, Error> {
        let field = |wait, name: &str| -> Result<Field, Error> {
            let event = plan.events().find(|event| wait_of(event) == Some(wait));
            let tracepoint = event.and_then(|it| it.tracepoint.as_ref()).expect("it was planned");
            let text = plan.catalogue().tracefs()?.format(tracepoint)?;
            let field = Format::parse("sched", &text).ok().and_then(|it| it.field(name).cloned());
            field.ok_or_else(|| Error::options(format!("this kernel's {tracepoint} has no {name}")))
        };
        Ok(Self {
            previous_tid: field(Wait::Blocked, "prev_pid")?,
            previous_state: field(Wait::Blocked, "prev_state")?,
            woken_tid: field(Wait::Runnable, "pid")?,
        })
    }

    /// A sample without the tracepoint's fields is one of ours, for a thread that already slept.
    pub(crate) fn of_switch(&self, sample: &Sample<'_>, chain: Vec<[u8; 8]>) -> Option<Change> {
        let raw = sample.fields.raw?;
        let state = self.previous_state.integer(raw).unwrap_or(1);
        let user = sample.frames()?.find(|frame| frame.mode == CpuMode::USER);
        let frame = user.unwrap_or(sample.ip());
        (sample.tid > 0 && state & NOT_WAITING == 0).then_some(Change::Left(Departure {
            pid: sample.pid,
            tid: sample.tid,
            kernel_tid: self.previous_tid.integer(raw).unwrap_or(sample.tid as u64),
            cpu: sample.fields.cpu,
            ip: (frame.address, frame.mode),
            chain,
            wait: if state & NOT_RUNNABLE == 0 { Wait::Runnable } else { Wait::Blocked },
            since: sample.fields.time?,
        }))
    }

    pub(crate) fn of_wakeup(&self, sample: &Sample<'_>) -> Option<Change> {
        let kernel_tid = self.woken_tid.integer(sample.fields.raw?)?;
        Some(Change::Woken { kernel_tid, time: sample.fields.time? })
    }

    pub(crate) fn of_record(side: &SideRecord<'_>) -> Option<Change> {
        match &side.record {
            Record::Switch(switch) if !switch.is_out => {
                Some(Change::Resumed { tid: side.tid, time: side.time })
            }
            Record::Exit(task) => Some(Change::Ended { tid: task.tid }),
            Record::Comm(comm) if comm.is_exec => {
                Some(Change::Replaced { pid: comm.pid, time: side.time })
            }
            Record::Fork(task) if task.pid == task.tid => {
                Some(Change::Replaced { pid: task.pid, time: side.time })
            }
            Record::Lost(_) => Some(Change::Lost),
            _ => None,
        }
    }
}

/// The threads that are off the CPU. It is told of changes in order of time.
pub(crate) struct Waits {
    /// By [`Wait`], the stored attribute and one of its IDs.
    events: [(Attr, u64); 2],
    departures: HashMap<i32, Departure>,
    /// The blocked ones, by the kernel's numbers.
    blocked: HashMap<u64, i32>,
    /// In nanoseconds. Shorter waits go into `sums`.
    threshold: u64,
    /// By process.
    sums: BTreeMap<i32, Sums>,
    pub(crate) samples: u64,
    pub(crate) last_time: Option<u64>,
}

/// By thread, kind of wait and stack: the first such wait, and the length of all.
type Sums = BTreeMap<(i32, usize, Vec<[u8; 8]>), (Departure, u64)>;

impl Waits {
    pub(crate) fn new(events: [(Attr, u64); 2], threshold: Duration) -> Self {
        let (departures, blocked, sums) = Default::default();
        let threshold = threshold.as_nanos().try_into().unwrap_or(u64::MAX);
        Self { events, departures, blocked, threshold, sums, samples: 0, last_time: None }
    }

    /// Appends the sample of the wait that this ends, if it ends one.
    pub(crate) fn apply(&mut self, change: Change, out: &mut Vec<u8>) -> io::Result<()> {
        match change {
            Change::Left(departure) => {
                self.remove(departure.tid);
                self.insert(departure);
            }
            Change::Woken { kernel_tid, time } => {
                if let Some(departure) =
                    self.blocked.remove(&kernel_tid).and_then(|tid| self.remove(tid))
                {
                    self.write(&departure, time, out)?;
                    self.insert(Departure { wait: Wait::Runnable, since: time, ..departure });
                }
            }
            Change::Resumed { tid, time } => {
                if let Some(departure) = self.remove(tid) {
                    self.write(&departure, time, out)?;
                }
            }
            Change::Ended { tid } => drop(self.remove(tid)),
            Change::Replaced { pid, time } => {
                for (departure, sum) in self.sums.remove(&pid).unwrap_or_default().values() {
                    self.write_sample(departure, time.saturating_sub(1), *sum, out)?;
                }
            }
            Change::Lost => (self.departures, self.blocked) = Default::default(),
        }
        Ok(())
    }

    /// Ends every wait that is still going on.
    pub(crate) fn finish(&mut self, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let mut departures: Vec<_> = self.departures.drain().map(|(_, it)| it).collect();
        departures.sort_by_key(|departure| departure.tid);
        let time = time.max(self.last_time.unwrap_or(0));
        departures.iter().try_for_each(|departure| self.write(departure, time, out))?;
        let mut sums = std::mem::take(&mut self.sums).into_values().flat_map(Sums::into_values);
        sums.try_for_each(|(first, sum)| self.write_sample(&first, Wait::TIME_OF_SUMS, sum, out))
    }

    fn insert(&mut self, departure: Departure) {
        if departure.wait == Wait::Blocked {
            self.blocked.insert(departure.kernel_tid, departure.tid);
        }
        self.departures.insert(departure.tid, departure);
    }

    fn remove(&mut self, tid: i32) -> Option<Departure> {
        let departure = self.departures.remove(&tid)?;
        self.blocked.remove(&departure.kernel_tid);
        Some(departure)
    }

    /// The sample has the time of the wait's end, which keeps the file in order.
    fn write(&mut self, departure: &Departure, time: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let Some(period @ 1..) = time.checked_sub(departure.since) else { return Ok(()) };
        self.last_time = Some(time);
        if period >= self.threshold {
            return self.write_sample(departure, time, period, out);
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
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (attr, id) = &self.events[departure.wait as usize];
        let mut sample = perfdata_format::Sample::default();
        (sample.pid, sample.tid, sample.cpu) =
            (Some(departure.pid), Some(departure.tid), departure.cpu);
        (sample.ip, sample.cpu_mode) = (Some(departure.ip.0), departure.ip.1);
        (sample.id, sample.time, sample.period) = (Some(*id), Some(time), Some(period));
        sample.callchain = Some(Words::new(&departure.chain, ByteOrder::NATIVE));
        self.samples += 1;
        sample.write_to(out, attr, ByteOrder::NATIVE)
    }
}
