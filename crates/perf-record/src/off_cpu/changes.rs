//! Reads the scheduler's records as changes in the state of threads.

use perf_session::{BatchSample, SideRecord, Wait, Waker};
use perfdata_format::{CpuMode, Record, Sample};
use tracepoint_format::Field;

use super::wakings::{Waking, WakingFields};
use super::{field_of, has_programs};
use crate::{Error, Plan};

/// Of `prev_state`: any state but runnable; and dead, parked, or an idle thread of the kernel's.
const NOT_RUNNABLE: u64 = 0xff;
const NOT_WAITING: u64 = 0xf0;

/// What a record says of a thread.
pub(crate) enum Change {
    Left(Departure),
    /// It is about to be woken. This can come before it has left the CPU.
    Waking {
        kernel_tid: u64,
        waking: Waking,
    },
    /// The kernel's own number for a thread differs from the sampled one in a PID namespace.
    Woken {
        kernel_tid: u64,
        time: u64,
        waker: Option<Waker>,
        /// The kernel's sum of its earlier waits for a CPU.
        run_delay: Option<u64>,
    },
    /// A new thread waits for a CPU from the start.
    Born {
        pid: i32,
        tid: i32,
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
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) kernel_tid: u64,
    pub(super) cpu: Option<u32>,
    pub(super) cgroup: Option<u64>,
    /// The innermost user frame, which says more than the scheduler's does.
    pub(super) ip: (u64, CpuMode),
    pub(super) chain: Vec<[u8; 8]>,
    pub(super) wait: Wait,
    pub(super) since: u64,
}

impl Departure {
    /// It has no stack yet.
    pub(super) fn of_newborn(pid: i32, tid: i32, since: u64) -> Self {
        let (ip, chain) = ((0, CpuMode::USER), Vec::new());
        Self {
            pid,
            tid,
            kernel_tid: 0,
            cpu: None,
            cgroup: None,
            ip,
            chain,
            wait: Wait::Runnable,
            since,
        }
    }
}

/// Reads the scheduler's records.
pub(crate) struct Decoder {
    previous_tid: Field,
    previous_state: Field,
    /// Absent where the eBPF programs report the wake-ups.
    woken_tid: Option<Field>,
    waking: Option<WakingFields>,
}

impl Decoder {
    pub(crate) fn new(plan: &Plan) -> Result<Self, Error> {
        let woken_tid = (!has_programs(plan)).then(|| field_of(plan, "sched_wakeup", "pid"));
        Ok(Self {
            previous_tid: field_of(plan, "sched_switch", "prev_pid")?,
            previous_state: field_of(plan, "sched_switch", "prev_state")?,
            woken_tid: woken_tid.transpose()?,
            waking: plan.options.waker_stacks.then(|| WakingFields::new(plan)).transpose()?,
        })
    }

    /// A sample without the tracepoint's fields is one of ours, for a thread that already slept.
    pub(crate) fn of_switch(
        &self,
        sample: &BatchSample<'_>,
        fields: &Sample<'_>,
    ) -> Option<Change> {
        let raw = fields.raw?;
        let state = self.previous_state.integer(raw).unwrap_or(1);
        let user = sample.addresses.iter().find(|frame| frame.mode == CpuMode::USER);
        let ip = user.map_or((fields.ip?, fields.cpu_mode), |frame| (frame.address, frame.mode));
        let chain = fields.callchain.unwrap_or_default().iter().map(u64::to_ne_bytes).collect();
        (sample.tid > 0 && state & NOT_WAITING == 0).then_some(Change::Left(Departure {
            pid: sample.pid,
            tid: sample.tid,
            kernel_tid: self.previous_tid.integer(raw).unwrap_or(sample.tid as u64),
            cpu: fields.cpu,
            cgroup: fields.cgroup,
            ip,
            chain,
            wait: if state & NOT_RUNNABLE == 0 { Wait::Runnable } else { Wait::Blocked },
            since: fields.time?,
        }))
    }

    pub(crate) fn of_waking(
        &self,
        sample: &BatchSample<'_>,
        fields: &Sample<'_>,
    ) -> Option<Change> {
        let (kernel_tid, waking) = self.waking.as_ref()?.read(sample, fields)?;
        Some(Change::Waking { kernel_tid, waking })
    }

    pub(crate) fn of_wakeup(&self, fields: &Sample<'_>) -> Option<Change> {
        let (raw, time) = (fields.raw?, fields.time?);
        if let Some(field) = &self.woken_tid {
            return Some(Change::Woken {
                kernel_tid: field.integer(raw)?,
                time,
                waker: None,
                run_delay: None,
            });
        }
        if let Some((kernel_tid, waking)) = Waking::of_message(raw) {
            return Some(Change::Waking { kernel_tid, waking });
        }
        // `struct wakeup` of `wakeups.c`.
        let [woken, tid, pid, low, high] = raw.as_chunks().0.first_chunk()?.map(i32::from_ne_bytes);
        let waker = match tid {
            ..0 => Some(Waker::Interrupt),
            0 => None,
            _ => Some(Waker::Thread { pid, tid }),
        };
        let run_delay =
            Some(u64::from(high as u32) << 32 | u64::from(low as u32)).filter(|&sum| sum > 0);
        Some(Change::Woken { kernel_tid: woken as u64, time, waker, run_delay })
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
            Record::Fork(task) if !task.is_preexisting => {
                Some(Change::Born { pid: task.pid, tid: task.tid, time: side.time })
            }
            Record::Lost(_) => Some(Change::Lost),
            _ => None,
        }
    }
}
