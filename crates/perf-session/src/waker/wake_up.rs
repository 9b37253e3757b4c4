//! Says what ended a wait, and which of the waker's frames belong to that.

use perfdata_format::CpuMode;

use super::{WaitEnd, Waker, end_of_wait};
use crate::{Frame, Sample, StackEnd};

/// Where the kernel runs the timers that are due.
const TIMER_FUNCTIONS: [&[u8]; 5] = [
    b"hrtimer_wakeup",
    b"hrtimer_interrupt",
    b"__hrtimer_run_queues",
    b"call_timer_fn",
    b"run_timer_softirq",
];
/// How the names of an interrupt's outermost functions begin, on x86-64, arm64, ppc64 and s390x.
const INTERRUPT_ENTRIES: [&[u8]; 8] = [
    b"asm_sysvec_",
    b"asm_common_interrupt",
    b"el1h_64_irq",
    b"el0t_64_irq",
    b"decrementer_common",
    b"hardware_interrupt_common",
    b"ext_int_handler",
    b"io_int_handler",
];
/// Where a thread runs the soft interrupts that it has raised, as when it sends to a local socket.
const RUNS_SOFT_INTERRUPTS: &[u8] = b"__local_bh_enable_ip";
/// A workload keeps this name in a recording of other processes, which does not see its `exec`.
const WORKLOAD_BEFORE_EXEC: &[u8] = b"perf-exec";

/// What ended a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WakeCause {
    /// A thread's own code.
    Thread,
    /// A soft interrupt that a thread ran in the course of its own work.
    SoftInterrupt,
    /// A timer.
    Timer,
    /// Any other interrupt, or one whose stack is not known.
    Interrupt,
    /// The thread still slept when the recording ended.
    NotWoken,
    /// The wake-up was not seen, or the sample is a sum of waits.
    Unknown,
}

/// The end of a wait.
#[derive(Debug)]
pub struct WakeUp<'a> {
    /// What it was.
    pub cause: WakeCause,
    /// The name of the thread that caused it, if one did and that is known.
    pub comm: Option<&'a [u8]>,
    /// Whether that thread is among the recorded ones.
    pub is_recorded: bool,
    /// The waker's frames, innermost first. Those that an interrupt broke into are left out.
    pub frames: Vec<Frame>,
    /// Whether a recorded thread's outer frames are missing.
    pub is_cut: bool,
    /// Resolves those frames.
    pub sample: &'a Sample<'a>,
}

impl Sample<'_> {
    /// Shows `visit` the end of this wait, if it is a sample of [`Wait::Blocked`](crate::Wait). The
    /// session needs [`follows_wakers`](crate::Options::follows_wakers).
    #[doc(hidden)]
    pub fn with_wake_up<T>(&self, visit: impl FnOnce(&WakeUp<'_>) -> T) -> Option<T> {
        let end = end_of_wait(self.event, self.fields)?;
        let mut fields = perfdata_format::Sample::default();
        (fields.pid, fields.tid) = end.thread().unzip();
        (fields.time, fields.callchain) = (self.fields.time, end.stack.map(|stack| stack.chain));
        Some(self.as_waker(&fields, |waker| visit(&WakeUp::new(end, waker))))
    }
}

impl<'a> WakeUp<'a> {
    fn new(end: WaitEnd<'a>, sample: &'a Sample<'a>) -> Self {
        let mut frames = Vec::from_iter(sample.frames().into_iter().flatten());
        let cause = match (end.waker, end.stack) {
            (Some(Waker::Interrupt), _) => settle_interrupt(sample, &mut frames),
            // A thread outside the recorder's PID namespace has a name and no number.
            (Some(Waker::Thread { .. }), _) | (None, Some(_)) => WakeCause::Thread,
            (None, None) if end.is_unfinished => WakeCause::NotWoken,
            (None, None) => WakeCause::Unknown,
        };
        let is_thread = matches!(cause, WakeCause::Thread | WakeCause::SoftInterrupt);
        // A thread that the recording has not told of is named `:TID`.
        let has_name = sample.comm() != format!(":{}", sample.tid).as_bytes()
            && sample.comm() != WORKLOAD_BEFORE_EXEC;
        let is_recorded = is_thread && sample.tid > 0 && has_name;
        let comm = end.stack.map(|stack| stack.comm).or(is_recorded.then(|| sample.comm()));
        let is_cut = is_recorded
            && end.stack.is_some_and(|stack| {
                !stack.has_user_frames || sample.stack_end() != StackEnd::Complete
            });
        Self { cause, comm: comm.filter(|_| is_thread), is_recorded, frames, is_cut, sample }
    }

    /// The name of the frame that stands for it, such as `[woken by a timer]`.
    pub fn label(&self) -> Vec<u8> {
        let start: &[u8] = match self.cause {
            WakeCause::Thread => b"[woken by ",
            WakeCause::SoftInterrupt => b"[woken by a soft interrupt in ",
            WakeCause::Timer => return b"[woken by a timer]".into(),
            WakeCause::Interrupt => return b"[woken by an interrupt]".into(),
            WakeCause::NotWoken => return b"[not woken]".into(),
            WakeCause::Unknown => return b"[waker not known]".into(),
        };
        let numbered = || format!("thread {}", self.sample.tid).into_bytes();
        let name = self.comm.map_or_else(numbered, Vec::from);
        let end: &[u8] = if self.is_recorded { b"]" } else { b", not recorded]" };
        [start, &name, end].concat()
    }
}

/// Tells the kind of an interrupt by its functions, and takes off the frames that are not its own.
fn settle_interrupt(sample: &Sample<'_>, frames: &mut Vec<Frame>) -> WakeCause {
    let kernel = frames.iter().take_while(|frame| frame.mode == CpuMode::KERNEL);
    let name = |&frame: &Frame| Some(sample.locate(frame)?.symbol()?.name);
    let mut names = Vec::from_iter(kernel.map(|frame| name(frame).unwrap_or_default()));
    let is_entry = |name: &&[u8]| INTERRUPT_ENTRIES.iter().any(|start| name.starts_with(start));
    let entry = names.iter().position(is_entry);
    names.truncate(entry.map_or(names.len(), |entry| entry + 1));
    let is_timer = names.iter().any(|name| TIMER_FUNCTIONS.contains(name));
    if entry.is_none() && !is_timer && names.contains(&RUNS_SOFT_INTERRUPTS) {
        return WakeCause::SoftInterrupt;
    }
    frames.truncate(names.len());
    if is_timer { WakeCause::Timer } else { WakeCause::Interrupt }
}
