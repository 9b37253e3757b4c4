//! The stacks from which threads are woken, for [`Options::waker_stacks`](crate::Options).
//!
//! There are two sources. The eBPF program sees whoever wakes a recorded thread, and gives the
//! kernel's frames. A recorded waker then also takes a sample, which is unwound as any other, and
//! takes the place of the program's.

use perf_session::{BatchSample, StackEnd, Waker, WakerStack, cut_marker};
use perfdata_format::chain_marks::CONTEXT_KERNEL;
use perfdata_format::{ByteOrder, Sample, Words};
use tracepoint_format::Field;

use super::field_of;
use crate::{Error, Plan};

/// Of `common_flags`: in a hardware interrupt, a soft one, or a non-maskable one.
const IN_INTERRUPT: u64 = 0x08 | 0x10 | 0x40;
/// A record has room for this many words in its two chains.
const MOST_WORDS: usize = 8000;

/// What was running when a thread was woken.
#[derive(Clone)]
pub(crate) struct Waking {
    pid: i32,
    tid: i32,
    comm: Vec<u8>,
    is_interrupt: bool,
    has_user_frames: bool,
    chain: Vec<[u8; 8]>,
}

/// Reads the samples of `sched_waking`.
pub(super) struct WakingFields {
    woken_tid: Field,
    flags: Field,
}

impl WakingFields {
    pub(super) fn new(plan: &Plan) -> Result<Self, Error> {
        Ok(Self {
            woken_tid: field_of(plan, "sched_waking", "pid")?,
            flags: field_of(plan, "sched_waking", "common_flags")?,
        })
    }

    /// Also gives the kernel's number for the thread that is woken.
    pub(super) fn read(
        &self,
        sample: &BatchSample<'_>,
        fields: &Sample<'_>,
    ) -> Option<(u64, Waking)> {
        let raw = fields.raw?;
        let waking = Waking {
            pid: sample.pid,
            tid: sample.tid,
            comm: sample.comm.to_vec(),
            is_interrupt: self.flags.integer(raw)? & IN_INTERRUPT != 0,
            has_user_frames: true,
            chain: fields.callchain.unwrap_or_default().iter().map(u64::to_ne_bytes).collect(),
        };
        // A thread of another PID namespace has no number, and so the wrong name.
        Some((self.woken_tid.integer(raw)?, waking)).filter(|(_, it)| it.waker().is_some())
    }
}

impl Waking {
    /// Reads `struct waking` of `wakeups.c`, which is longer than that file's other message.
    pub(super) fn of_message(raw: &[u8]) -> Option<(u64, Self)> {
        let (head, rest) = raw.split_first_chunk::<16>()?;
        let (comm, frames) = rest.split_first_chunk::<16>()?;
        let [woken, tid, pid, is_interrupt] =
            head.as_chunks().0.first_chunk()?.map(i32::from_ne_bytes);
        let waking = Self {
            pid,
            tid,
            comm: comm.iter().copied().take_while(|&byte| byte != 0).collect(),
            is_interrupt: is_interrupt != 0,
            has_user_frames: false,
            chain: [&[CONTEXT_KERNEL.to_ne_bytes()], frames.as_chunks().0].concat(),
        };
        Some((woken as u64, waking))
    }

    pub(super) fn waker(&self) -> Option<Waker> {
        let Self { pid, tid, is_interrupt, .. } = *self;
        if is_interrupt {
            Some(Waker::Interrupt)
        } else {
            (tid > 0).then_some(Waker::Thread { pid, tid })
        }
    }

    /// Cuts the chain if it would not fit in a record beside one of this length.
    pub(super) fn fit_beside(&mut self, other_words: usize) {
        let room = MOST_WORDS.saturating_sub(other_words);
        if self.chain.len() > room {
            self.chain.truncate(room);
            self.chain.extend(cut_marker(StackEnd::TooLargeToCopy).map(u64::to_ne_bytes));
        }
    }

    pub(super) fn stack(&self) -> WakerStack<'_> {
        let Self { pid, tid, ref comm, has_user_frames, .. } = *self;
        let chain = Words::new(&self.chain, ByteOrder::NATIVE);
        WakerStack { pid, tid, comm, has_user_frames, chain }
    }
}
