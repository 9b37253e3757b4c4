//! All the processes that have a runtime, as they come and go.

mod history;

use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;
use std::{fmt, thread};

use code_image::Image;
use foldhash::HashMap;
use nix::time::ClockId;
use perfdata_format::{CpuMode, Mmap, Record, RuntimeFunction, RuntimeNote, Sample};
use symbolizer::{
    FrameState, Guide, RuntimeAddr, SampledStack, StackCopy, StackEnd, Unwinder, UnwoundFrame,
};

use self::history::{Attachment, Attachments, History};
use crate::capture::{Message, Settings};
use crate::functions::Functions;
use crate::memory::LiveMemory;
use crate::process::Process;
use crate::programs::{Programs, RuntimeFile};
use crate::runtime::{Frame, Moment, Runtime, Stack, lock};
use crate::{Announcements, Capturer, FunctionId};

/// Polling sleeps for this many times as long as it works.
const REST_AFTER_POLLING: u32 = 4;

/// Gives the present time on a recording's clock, in nanoseconds.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// What a recorder can offer.
pub struct Options {
    /// The clock of its records.
    pub clock: Clock,
    /// The eBPF program, if that runs at each of its samples.
    pub capturer: Option<Arc<dyn Capturer>>,
    /// How often to read the processes that the program cannot, if that would suit the events.
    pub poll_interval: Option<Duration>,
    /// What it has asked of the workload's runtimes.
    pub announcements: Option<Arc<Announcements>>,
}

/// Follows the runtimes of the recorded processes. Any thread may call it.
pub struct Runtimes {
    options: Options,
    programs: Programs,
    functions: Arc<Functions>,
    processes: Mutex<HashMap<i32, History>>,
    poller: Once,
    this: Weak<Self>,
}

impl Runtimes {
    /// Knows no process yet.
    pub fn new(options: Options) -> Arc<Self> {
        let (programs, functions, processes) = Default::default();
        let poller = Once::new();
        Arc::new_cyclic(|this| Self {
            options,
            programs,
            functions,
            processes,
            poller,
            this: this.clone(),
        })
    }

    /// Takes note of a fork, an exec, an exit or a mapping, whose file `open` gives. The sooner the
    /// better, and a record may be shown twice.
    pub fn observe(
        &self,
        record: &Record<'_>,
        time: u64,
        open: impl FnOnce(&Mmap<'_>) -> Option<Image>,
    ) {
        match record {
            Record::Mmap(mmap) if mmap.cpu_mode == CpuMode::USER && !mmap.is_data => {
                let Some(file) = self.programs.of_mapping(mmap, || open(mmap)) else { return };
                let Some(bias) = file.bias(mmap) else { return };
                self.change(mmap.pid, |history| {
                    let known = history.at(time);
                    if !known.iter().any(|known| Arc::ptr_eq(&known.file, &file)) {
                        let added = self.attach(mmap.pid, file, bias);
                        history.set(time, known.iter().cloned().chain([added]).collect());
                    }
                });
            }
            Record::Fork(task) if task.pid != task.ppid && !task.is_preexisting => {
                let inherited = self.attachments(task.ppid, time);
                self.change(task.pid, |history| {
                    let copy =
                        |old: &Arc<Attachment>| self.attach(task.pid, old.file.clone(), old.bias);
                    let kept = inherited.iter().filter(|old| old.file.program.survives_fork());
                    history.begin(time, || kept.map(copy).collect());
                });
            }
            Record::Comm(comm) if comm.is_exec => {
                self.change(comm.pid, |history| history.begin(time, Attachments::default));
            }
            Record::Exit(task) if task.pid == task.tid => {
                self.change(task.pid, |history| history.end(time));
            }
            _ => {}
        }
    }

    /// Takes a message of the eBPF program, whose times are `clock_ahead` behind the recording's.
    pub fn receive(&self, bytes: &[u8], clock_ahead: i64) {
        let Some(message) = Message::parse(bytes, clock_ahead) else { return };
        for attachment in self.attachments(message.pid, message.began).iter() {
            attachment.with_runtime(|runtime| runtime.receive(&message));
        }
    }

    /// Reads what the runtimes have written. Call it after taking samples, and before unwinding them.
    pub fn catch_up(&self) {
        self.for_each(|runtime| runtime.catch_up());
    }

    /// Reads the threads that are asleep, of which the eBPF program can tell nothing.
    pub fn read_sleepers(&self) {
        self.for_each(|runtime| runtime.poll());
    }

    /// Appends the user frames of a sample, unless its process has no runtime.
    pub fn unwind(
        &self,
        sample: &Sample<'_>,
        sampled: SampledStack<'_>,
        unwinder: &mut Unwinder,
        frames: &mut Vec<UnwoundFrame>,
    ) -> Option<StackEnd> {
        let attachments = self.attachments(sample.pid?, sampled.time);
        let moment = Moment { tid: sample.tid?, sample, sampled };
        if attachments.is_empty() {
            return None;
        }
        let stack = Stack { frames: Vec::new(), end: StackEnd::Complete };
        let mut guide = RuntimeGuide { attachments: &attachments, moment: &moment, stack };
        let end = unwinder.unwind_guided(sampled, &mut guide, frames);
        let mut stack = Stack { end, ..guide.stack };
        if stack.frames.is_empty() {
            return Some(end);
        }
        for attachment in attachments.iter() {
            let outcome =
                attachment.with_runtime(|runtime| runtime.rewrite(&mut stack, &moment, unwinder));
            attachment.file.count(outcome.flatten());
        }
        frames.clear();
        frames.extend(stack.frames.iter().map(|frame| match *frame {
            Frame::Native(FrameState { address, is_return, .. }) => {
                UnwoundFrame { address: RuntimeAddr(address), is_return }
            }
            Frame::Function(id, line) => {
                UnwoundFrame { address: RuntimeAddr(id.address_of_line(line)), is_return: false }
            }
        }));
        Some(stack.end)
    }

    /// The function that [`unwind`](Self::unwind) gave that number.
    pub fn function(&self, id: FunctionId) -> Option<Arc<RuntimeFunction>> {
        self.functions.get(id)
    }

    /// Drops what only samples from before `time` could need.
    pub fn forget_before(&self, time: u64) {
        lock(&self.processes).retain(|&pid, history| {
            let was_followed = history.has_settings;
            let is_needed = history.forget_before(time, || LiveMemory::open(pid).is_gone());
            if let Some(capturer) =
                self.options.capturer.as_ref().filter(|_| was_followed && !is_needed)
            {
                capturer.set(pid, None);
            }
            is_needed
        });
        self.for_each(|runtime| runtime.forget_before(time));
    }

    /// Lets go of every process, and says what has gone wrong.
    pub fn finish(&self) -> Vec<RuntimeNote> {
        lock(&self.processes).clear();
        self.take_notes()
    }

    /// Says what has gone wrong since the last call, and forgets the files that no process uses.
    pub fn take_notes(&self) -> Vec<RuntimeNote> {
        let notes = self.programs.take_notes();
        self.programs.forget_unused();
        notes
    }

    /// How many functions have been given numbers.
    pub fn function_count(&self) -> usize {
        self.functions.count()
    }

    fn attach(&self, pid: i32, file: Arc<RuntimeFile>, bias: u64) -> Arc<Attachment> {
        let Options { clock, capturer, poll_interval, announcements } = &self.options;
        let capturer = capturer.as_ref().filter(|_| file.program.uses_capture());
        let thread_pointer = capturer.and_then(|capturer| capturer.thread_pointer_offset(pid));
        let runtime = file.program.attach(Process {
            pid,
            memory: LiveMemory::open(pid),
            bias,
            is_captured: thread_pointer.is_some(),
            may_be_polled: poll_interval.is_some(),
            functions: Arc::clone(&self.functions),
            announcements: announcements.clone(),
            clock: Arc::clone(clock),
        });
        if let Some(interval) = *poll_interval
            && runtime.as_ref().is_some_and(|runtime| runtime.needs_polling())
        {
            self.poller.call_once(|| self.start_polling(interval));
        }
        Arc::new(Attachment { file, bias, thread_pointer, runtime: runtime.map(Mutex::new) })
    }

    /// Changes a process's history, and tells the eBPF program what it has now.
    fn change(&self, pid: i32, change: impl FnOnce(&mut History)) {
        let mut processes = lock(&self.processes);
        let history = processes.entry(pid).or_default();
        let before = history.at(u64::MAX);
        change(history);
        let present = history.at(u64::MAX);
        let Some(capturer) = &self.options.capturer else { return };
        if Arc::ptr_eq(&before, &present) {
            return;
        }
        let thread_pointer = present.iter().find_map(|attachment| attachment.thread_pointer);
        let settings = thread_pointer.map(|thread_pointer| {
            let mut settings = Settings::new((self.options.clock)(), thread_pointer);
            for attachment in present.iter() {
                attachment.with_runtime(|runtime| runtime.configure(&mut settings));
            }
            settings.to_bytes()
        });
        if settings.is_some() || history.has_settings {
            history.has_settings = settings.is_some();
            capturer.set(pid, settings.as_deref());
        }
    }

    fn attachments(&self, pid: i32, time: u64) -> Attachments {
        lock(&self.processes).get(&pid).map(|history| history.at(time)).unwrap_or_default()
    }

    fn for_each(&self, mut act: impl FnMut(&mut dyn Runtime)) {
        let all = Vec::from_iter(lock(&self.processes).values().flat_map(History::attachments));
        for attachment in all {
            attachment.with_runtime(&mut act);
        }
    }

    /// If the thread cannot be started, the samples count as missed.
    fn start_polling(&self, interval: Duration) {
        let this = self.this.clone();
        let poll = move || {
            while let Some(runtimes) = this.upgrade() {
                let start = own_cpu_time();
                runtimes.for_each(|runtime| {
                    if runtime.needs_polling() {
                        runtime.poll();
                    }
                });
                drop(runtimes);
                thread::sleep(
                    interval.max(own_cpu_time().saturating_sub(start) * REST_AFTER_POLLING),
                );
            }
        };
        thread::Builder::new().name("runtimes".into()).spawn(poll).ok();
    }
}

fn own_cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

impl fmt::Debug for Runtimes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtimes").finish_non_exhaustive()
    }
}

/// Keeps a sample's frames, and puts the unwinder's questions to its runtimes.
struct RuntimeGuide<'a> {
    attachments: &'a [Arc<Attachment>],
    moment: &'a Moment<'a>,
    stack: Stack,
}

impl Guide for RuntimeGuide<'_> {
    fn reached(&mut self, frame: FrameState) {
        self.stack.reached(frame);
    }

    fn caller(
        &mut self,
        frame: FrameState,
        stack: &StackCopy<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        self.attachments.iter().find_map(|attachment| {
            attachment.with_runtime(|runtime| runtime.caller(frame, stack, self.moment))?
        })
    }
}
