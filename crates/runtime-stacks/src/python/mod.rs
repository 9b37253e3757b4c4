//! CPython 3.9 to 3.14.

mod code;
mod derived_layouts;
mod layout;
mod lines;
mod threads;
mod trampolines;
mod walk;
mod weave;

use std::ops::Range;

use code_image::{Image, LinkAddr};
use foldhash::{HashMap, HashSet};
use perfdata_format::RuntimeTrouble;
use symbolizer::{FrameState, StackCopy, StackEnd, Unwinder};

use self::code::Code;
pub(crate) use self::layout::Layout;
use self::threads::Threads;
use self::trampolines::Trampolines;
use self::weave::{Evaluation, weave};
use crate::capture::{self, Content, Message, Settings};
use crate::memory::{CachedMemory, Memory};
use crate::process::Process;
use crate::runtime::{Frame, Moment, Program, Runtime, Stack, Unreadable};
use crate::snapshots::{Snapshots, Taken};

const EVALUATOR: &str = "_PyEval_EvalFrameDefault";
/// In place of an address on the stack, which Python 3.9 does not give.
const UNKNOWN_PLACE: u32 = 1;

/// A frame as it was read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PythonFrame {
    pub(crate) code_key: u64,
    pub(crate) instruction: i32,
    /// Zero, unless the evaluator was called for it: see [`Evaluation::place`].
    pub(crate) entry: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WalkEnd {
    Whole,
    /// There are more frames than are read.
    Cut,
    /// They lead nowhere, or in a circle.
    Torn,
}

struct PythonStack {
    frames: Vec<PythonFrame>,
    end: WalkEnd,
}

struct PythonProgram {
    /// Absent before 3.9.
    minor: Option<u8>,
    /// With the address of `_PyRuntime`.
    layout: Option<(u64, Layout)>,
    evaluator: Vec<Range<u64>>,
}

pub(crate) fn recognise(image: &Image) -> Option<Box<dyn Program>> {
    image.exported("Py_InitializeEx")?;
    let bytes_of = |symbol| image.bytes_at(LinkAddr(image.exported(symbol)?.start));
    let minor = match bytes_of("Py_Version").and_then(|bytes| bytes.first_chunk()) {
        Some(version) => Some((u64::from_ne_bytes(*version) >> 16) as u8),
        // The versions that do not state theirs each added a function.
        None if image.exported("Py_NewRef").is_some() => Some(10),
        None => image.exported("PyFrame_GetCode").map(|_| 9),
    };
    // A build that lists all its objects has two more pointers in each.
    let is_readable = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"))
        && (minor >= Some(13) || image.exported("_Py_ForgetReference").is_none());
    let runtime = image.exported("_PyRuntime").filter(|_| is_readable).map(|runtime| runtime.start);
    let layout = minor
        .and_then(|minor| Layout::of_version(minor, bytes_of("_PyRuntime").unwrap_or_default()));

    // Only 3.9 needs these, and a compiler may have split off a `.cold` part.
    let symbols =
        (minor == Some(9)).then(|| image.raw_symbols().ok()).flatten().into_iter().flatten();
    let parts = symbols.filter(|symbol| symbol.name.starts_with(EVALUATOR));
    let evaluator = parts.map(|part| part.value..part.value.saturating_add(part.size)).collect();
    Some(Box::new(PythonProgram { minor, layout: runtime.zip(layout), evaluator }))
}

impl Program for PythonProgram {
    fn name(&self) -> String {
        self.minor.map_or("Python before 3.9".to_owned(), |minor| format!("Python 3.{minor}"))
    }

    fn uses_capture(&self) -> bool {
        self.layout.is_some()
    }

    fn survives_fork(&self) -> bool {
        true
    }

    fn attach(&self, process: Process) -> Option<Box<dyn Runtime>> {
        let Some((runtime, layout)) = self.layout else {
            return Some(Box::new(Unreadable(RuntimeTrouble::UnknownVersion)));
        };
        if !process.is_captured && !process.may_be_polled {
            return Some(Box::new(Unreadable(RuntimeTrouble::NeedsEbpf)));
        }
        if !process.is_captured && !process.memory.is_open() {
            return Some(Box::new(Unreadable(RuntimeTrouble::NoAccess)));
        }
        let moved = |address: u64| address.wrapping_add(process.bias);
        Some(Box::new(Python {
            layout,
            runtime: moved(runtime),
            evaluator: self
                .evaluator
                .iter()
                .map(|code| moved(code.start)..moved(code.end))
                .collect(),
            process,
            codes: HashMap::default(),
            blocks: HashMap::default(),
            snapshots: Snapshots::default(),
            threads: Threads::default(),
            trampolines: Trampolines::default(),
            sleepers: HashSet::default(),
        }))
    }
}

struct Python {
    process: Process,
    layout: Layout,
    runtime: u64,
    evaluator: Vec<Range<u64>>,
    /// By key. What turned out to be no code object is `None`.
    codes: HashMap<u64, Option<Code>>,
    /// By key, the copies of memory for a code object that is being described.
    blocks: HashMap<u64, Vec<(u64, Vec<u8>)>>,
    snapshots: Snapshots<PythonStack>,
    threads: Threads,
    trampolines: Trampolines,
    /// The threads that the last poll found asleep.
    sleepers: HashSet<i32>,
}

impl Python {
    fn snapshot(&self, moment: &Moment<'_>) -> Option<&PythonStack> {
        let (tid, time, is_traced) = (moment.tid, moment.time(), moment.is_traced());
        // The only tracepoint that polling serves is that of a thread which leaves its CPU.
        let polled = if is_traced { Taken::WhileAsleep } else { Taken::WhileRunning };
        let captured = self.snapshots.captured(tid, time, is_traced);
        captured.or_else(|| self.snapshots.find(tid, polled, time))
    }

    /// Fails if any frame has no code object.
    fn evaluations(&self, frames: &[PythonFrame]) -> Result<Vec<Evaluation>, RuntimeTrouble> {
        let evaluation = |run: &[PythonFrame]| {
            let mut frames = Vec::with_capacity(run.len());
            for frame in run {
                let code = self.codes.get(&frame.code_key).ok_or(RuntimeTrouble::Missed)?;
                let code = code.as_ref().ok_or(RuntimeTrouble::Torn)?;
                let line = code.line_at(&self.layout, frame.instruction);
                frames.extend(code.function.map(|function| Frame::Function(function, line)));
            }
            let place = run.last().map_or(0, |frame| frame.entry).max(UNKNOWN_PLACE);
            Ok(Evaluation { frames, place })
        };
        frames.split_inclusive(|frame| frame.entry != 0).map(evaluation).collect()
    }

    fn read_thread(&mut self, state: u64) -> PythonStack {
        let (layout, process) = (&self.layout, &self.process);
        // Frames lie side by side, so most come from one moment.
        let memory = CachedMemory::new(&process.memory);
        let mut stack = walk::frames(&memory, layout, state);
        for frame in &mut stack.frames {
            let address = frame.code_key;
            frame.code_key = walk::code_key(&memory, layout, address).unwrap_or(0);
            let read = || Code::read(&memory, layout, address, &process.functions);
            self.codes.entry(frame.code_key).or_insert_with(read);
        }
        stack
    }
}

impl Runtime for Python {
    fn caller(
        &mut self,
        frame: FrameState,
        stack: &StackCopy<'_>,
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        self.trampolines.caller(&self.process.memory, (frame, stack), moment)
    }

    fn rewrite(
        &mut self,
        stack: &mut Stack,
        moment: &Moment<'_>,
        _: &mut Unwinder,
    ) -> Option<RuntimeTrouble> {
        let Some(snapshot) = self.snapshot(moment) else { return Some(RuntimeTrouble::Missed) };
        let evaluations = match self.evaluations(&snapshot.frames) {
            _ if snapshot.end == WalkEnd::Torn => return Some(RuntimeTrouble::Torn),
            Err(trouble) => return Some(trouble),
            Ok(evaluations) if evaluations.is_empty() => return None,
            Ok(evaluations) => evaluations,
        };
        // A trampoline has the name of a function that is about to have a frame of its own.
        let is_trampoline = |frame: FrameState| frame.is_return && self.trampolines.contain(frame);
        stack.frames.retain(|frame| !frame.native().is_some_and(is_trampoline));
        let was_cut = stack.end != StackEnd::Complete;
        weave(stack, evaluations, &self.evaluator);
        if snapshot.end == WalkEnd::Cut {
            while stack.frames.pop_if(|frame| frame.native().is_some()).is_some() {}
            stack.end = StackEnd::RuntimeFrames;
        } else if was_cut && !matches!(stack.frames.last(), Some(Frame::Native(_))) {
            // Python's stack is whole, which matters more than the native frames outside the copy.
            stack.end = StackEnd::Complete;
        }
        (!self.process.is_captured).then_some(RuntimeTrouble::Polled)
    }

    fn configure(&self, settings: &mut Settings) {
        settings.python = Some((self.runtime, self.layout));
    }

    fn receive(&mut self, message: &Message<'_>) {
        match message.content {
            Content::Python { frames, end } => {
                let stack =
                    PythonStack { frames: frames.iter().map(capture::python_frame).collect(), end };
                self.snapshots.add(
                    message.tid,
                    Taken::AtSample,
                    message.began..=message.ended,
                    stack,
                );
            }
            Content::Block { key, address, bytes } if !self.codes.contains_key(&key) => {
                self.blocks.entry(key).or_default().push((address, bytes.to_vec()));
            }
            Content::Code { key, address } => {
                // The program cannot wait for a page, so what it could not copy is read now.
                let blocks = self.blocks.remove(&key).unwrap_or_default();
                let memory =
                    CachedMemory::with_blocks(&self.process.memory, capture::BLOCK_SIZE, blocks);
                let read = || Code::read(&memory, &self.layout, address, &self.process.functions);
                self.codes.entry(key).or_insert_with(read);
            }
            _ => {}
        }
    }

    fn needs_polling(&self) -> bool {
        !self.process.is_captured
    }

    fn poll(&mut self) {
        let memory = CachedMemory::new(&self.process.memory);
        let states = walk::thread_states(&memory, &self.layout, self.runtime).into_iter();
        let states = Vec::from_iter(states.filter_map(|state| {
            let pthread = memory.pointer(state, self.layout.thread_id)?;
            Some((state, self.threads.number_of(&self.process, pthread)?))
        }));
        let (mut done, earlier_sleepers) = (HashSet::default(), std::mem::take(&mut self.sleepers));
        for (state, tid) in states {
            let Some(is_running) = self.process.is_running(tid) else { continue };
            if !is_running {
                self.sleepers.insert(tid);
            }
            if done.contains(&tid) || !is_running && earlier_sleepers.contains(&tid) {
                continue;
            }
            let time = (self.process.clock)();
            let stack = self.read_thread(state);
            // A thread that is busy tears many reads, and another will soon be made.
            let is_torn = stack.end == WalkEnd::Torn || self.evaluations(&stack.frames).is_err();
            let is_useless = stack.frames.is_empty() || is_torn && is_running;
            if !is_useless {
                done.insert(tid);
                let taken = if is_running { Taken::WhileRunning } else { Taken::WhileAsleep };
                self.snapshots.add(tid, taken, time..=time, stack);
            }
        }
    }

    fn forget_before(&mut self, time: u64) {
        self.snapshots.forget_before(time);
    }
}
