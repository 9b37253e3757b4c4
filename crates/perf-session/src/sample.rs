//! What a worker is shown: a sample or another record, in the state that the machine was in.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use perfdata_format::{CpuMode, RawRecord, Record, SampleId, Words};
use symbolizer::{RuntimeAddr, SourceFrame, StackEnd, Symbol};
use tracepoint_format::FieldValue;

use crate::frames::Frames;
use crate::machine::{AddressSpace, Births, Context, Mapping};
use crate::unwinding::UserStack;
use crate::{Dso, Event, TraceDetails, depth_limit};

/// A sample, with the means to say what its addresses are.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// Its event.
    pub event: &'a Event,
    /// Its process, or -1.
    pub pid: i32,
    /// Its thread, or -1.
    pub tid: i32,
    /// How many events it stands for, or else its [weight](crate::Options::weight_field).
    pub period: u64,
    /// All that was recorded.
    pub fields: &'a perfdata_format::Sample<'a>,
    user_chain: Option<Words<'a>>,
    user_stack: &'a UserStack<'a>,
    context: &'a Context,
}

/// An address, and the privilege level whose address space it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The address, as the sampled code saw it.
    pub address: u64,
    /// The level.
    pub mode: CpuMode,
    /// Whether it is a return address, and so stands for the call just before it.
    pub is_return: bool,
}

impl Frame {
    /// For a return address, the last byte of the call; any other frame is left as it is.
    pub fn call_site(self) -> Self {
        Self {
            address: self.address.saturating_sub(self.is_return.into()),
            is_return: false,
            ..self
        }
    }
}

/// Frames with equal keys have the same [`Location`], so the key suits a cache of what a view
/// makes of one. A profile has millions of frames but few keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameKey {
    version: u64,
    address: u64,
}

#[cfg(test)]
impl FrameKey {
    pub(crate) fn for_tests(address: u64) -> Self {
        Self { version: 0, address }
    }
}

/// A place in a mapping.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    mapping: &'a Mapping,
    frame: Frame,
    time: u64,
}

/// A record that is not a sample, of a type that [`Options::side_records`](crate::Options) lists.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SideRecord<'a> {
    /// The record.
    pub record: Record<'a>,
    /// All of it as it was recorded, header included.
    pub bytes: &'a [u8],
    /// The event that it came with. The recorder's own types have none.
    pub event: Option<&'a Event>,
    /// The process that was running.
    pub pid: i32,
    /// The thread that was running.
    pub tid: i32,
    /// When it happened, or zero.
    pub time: u64,
    /// The CPU, if it was recorded.
    pub cpu: Option<u32>,
    /// The `misc` field of its header.
    pub misc: u16,
    /// The name of the thread that it is about, once it has taken effect.
    pub comm: &'a [u8],
    /// The kernel's mappings at that time.
    #[doc(hidden)]
    pub kernel: KernelCode<'a>,
}

/// The means to name an address in the kernel without a sample.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct KernelCode<'a>(pub(crate) Option<&'a AddressSpace>);

// `SideRecord` was released with these. What changes behind the reference is only caches of names.
impl UnwindSafe for KernelCode<'_> {}
impl RefUnwindSafe for KernelCode<'_> {}

impl<'a> KernelCode<'a> {
    pub fn locate(self, address: u64) -> Option<Location<'a>> {
        let frame = Frame { address, mode: CpuMode::KERNEL, is_return: false };
        Some(Location { mapping: self.0?.find(address)?, frame, time: u64::MAX })
    }
}

impl<'a> Sample<'a> {
    #[inline]
    pub(crate) fn new(
        event: &'a Event,
        fields: &'a perfdata_format::Sample<'a>,
        period: Option<u64>,
        user_chain: Option<Words<'a>>,
        user_stack: &'a UserStack<'a>,
        context: &'a Context,
    ) -> Self {
        let period = period.or(fields.period).unwrap_or(event.attr.sample_period);
        Self {
            event,
            pid: fields.pid.unwrap_or(-1),
            tid: fields.tid.unwrap_or(-1),
            period,
            fields,
            user_chain,
            user_stack,
            context,
        }
    }

    /// Shows `visit` a sample with these fields, in the thread that ended this one's wait. Without
    /// such a thread it is in this one's, which has the same kernel.
    pub(crate) fn as_waker<T>(
        &self,
        fields: &perfdata_format::Sample<'_>,
        visit: impl FnOnce(&Sample<'_>) -> T,
    ) -> T {
        let context = self.context.waker.as_deref().unwrap_or(self.context);
        let user_stack = self.user_stack.another();
        visit(&Sample::new(self.event, fields, Some(self.period), None, &user_stack, context))
    }

    /// Its thread's name, or `:TID` if the recording has given none.
    #[inline]
    pub fn comm(&self) -> &'a [u8] {
        &self.context.comm
    }

    /// Whether records of mappings or threads may have been lost before it, so that its thread and
    /// its frames may have the names of earlier ones.
    pub fn has_doubtful_names(&self) -> bool {
        self.context.is_doubtful
    }

    #[inline]
    pub(crate) fn births(&self) -> Births {
        self.context.births
    }

    /// Equal for the samples of one batch that have the same thread name and mappings.
    #[inline]
    pub(crate) fn context_key(&self) -> usize {
        std::ptr::from_ref(self.context).addr()
    }

    /// Equal for the samples of one batch in which each address is the same code. There is none
    /// where that depends on the time.
    #[inline]
    pub(crate) fn stack_key(&self) -> Option<usize> {
        (!self.context.user.has_history).then(|| self.context_key())
    }

    /// What a hardware trace says of it, if it was made of one.
    #[inline]
    pub fn trace_details(&self) -> Option<TraceDetails> {
        TraceDetails::parse(self.fields.aux.filter(|_| self.event.is_decoded)?)
    }

    /// Its control group's path, if the recording has both the group and its name.
    pub fn cgroup(&self) -> Option<&'a [u8]> {
        self.context.cgroups.get(&self.fields.cgroup?).map(|path| &**path)
    }

    /// The sampled instruction. Where Python's frames take the place of the interpreter's, and that
    /// was sampled, it is the innermost frame that remains.
    #[inline]
    pub fn ip(&self) -> Frame {
        let (address, mode) = (self.fields.ip.unwrap_or(0), self.fields.cpu_mode);
        let sampled = Frame { address, mode, is_return: false };
        if self.context.user.hides_interpreter { self.shown_for(sampled) } else { sampled }
    }

    #[inline(never)]
    fn shown_for(&self, sampled: Frame) -> Frame {
        let is_hidden = self.locate(sampled).is_some_and(|at| at.dso().is_python_interpreter);
        let innermost = || self.frames()?.find(|frame| frame.mode == CpuMode::USER);
        is_hidden.then(innermost).flatten().map_or(sampled, Frame::call_site)
    }

    /// The programs and libraries that its process has mapped.
    pub(crate) fn mapped_dsos(&self) -> impl Iterator<Item = &'a Dso> {
        self.context.user.dsos()
    }

    /// Its call stack, innermost first, if its event records one. A copied stack is unwound now.
    #[inline]
    pub fn frames(&self) -> Option<impl Iterator<Item = Frame> + use<'a>> {
        let (unwound, _) = self.user_stack.get(self.fields, &self.event.attr, &self.context.user);
        Frames::new(self.fields, &self.event.attr, self.user_chain, unwound)
    }

    /// Why its stack has no more frames. A chain that the kernel followed counts as complete unless
    /// it reached its limit of frames.
    pub fn stack_end(&self) -> StackEnd {
        match self.user_stack.get(self.fields, &self.event.attr, &self.context.user).1 {
            StackEnd::Complete if depth_limit::has_cut(self) => StackEnd::DepthLimit,
            end => end,
        }
    }

    /// Whether its frames have been asked for.
    pub(crate) fn was_unwound(&self) -> bool {
        self.user_stack.is_known()
    }

    /// Appends a tracepoint's fields as its `print fmt` shows them, and says whether it is one.
    #[inline]
    pub fn write_trace(&self, out: &mut Vec<u8>) -> bool {
        let trace = self.event.printer.as_ref().zip(self.fields.raw);
        trace.inspect(|(printer, raw)| printer.print(raw, &KernelNames(self), out)).is_some()
    }

    /// The fields of its tracepoint or probe, as [`BatchSample::fields`](crate::BatchSample::fields).
    #[doc(hidden)]
    pub fn typed_fields(&self) -> impl Iterator<Item = (&'a str, FieldValue<'a>)> + use<'a> {
        self.event.fields_in(self.fields.raw)
    }

    /// An address whose level was not recorded, such as that of data or of a branch.
    pub fn frame_at(&self, address: u64) -> Frame {
        let is_kernel = self.context.user.find(address).is_none()
            && self.context.kernel.find(address).is_some();
        Frame {
            address,
            mode: if is_kernel { CpuMode::KERNEL } else { CpuMode::USER },
            is_return: false,
        }
    }

    /// The mapping that held `frame` when the sample was taken.
    #[inline(always)]
    pub fn locate(&self, frame: Frame) -> Option<Location<'a>> {
        Some(Location {
            mapping: self
                .space(frame)?
                .find_again(frame.address, self.user_stack.last_mapping())?,
            frame,
            time: self.time(),
        })
    }

    /// The key under which to cache what [`locate`](Self::locate) leads to.
    #[inline]
    pub fn key(&self, frame: Frame) -> FrameKey {
        let mapping = self.space(frame).and_then(|space| space.find(frame.address));
        let version = mapping.map_or(0, |mapping| mapping.version_at(frame, self.time()));
        FrameKey { version: version << 1 | u64::from(frame.is_return), address: frame.address }
    }

    /// As [`key`](Self::key), but the same wherever a process has put the file, for what does not
    /// depend on the address itself. Each run of a program then brings no new keys.
    #[inline(always)]
    pub fn code_key(&self, frame: Frame) -> FrameKey {
        // Counted versions stay below this, and those of JIT code are above.
        const OF_FILE: u64 = 1 << 61;
        let (version, address) = match self.locate(frame) {
            Some(at) if frame.mode == CpuMode::USER && !at.dso().is_jit => {
                (OF_FILE | u64::from(at.dso().id()), at.file_offset())
            }
            Some(at) => (at.mapping.version_at(frame, at.time), frame.address),
            None => (0, frame.address),
        };
        FrameKey { version: version << 1 | u64::from(frame.is_return), address }
    }

    /// A sample with no time sees JIT code as it was in the end.
    #[inline]
    fn time(&self) -> u64 {
        self.fields.time.unwrap_or(u64::MAX)
    }

    #[inline]
    fn space(&self, frame: Frame) -> Option<&'a AddressSpace> {
        match frame.mode {
            CpuMode::USER => Some(&self.context.user),
            CpuMode::KERNEL => Some(&self.context.kernel),
            _ => None,
        }
    }
}

struct KernelNames<'a>(&'a Sample<'a>);

impl tracepoint_format::KernelSymbols for KernelNames<'_> {
    fn write_name(&self, address: u64, out: &mut Vec<u8>) -> Option<u64> {
        let symbol =
            self.0.locate(Frame { address, mode: CpuMode::KERNEL, is_return: false })?.symbol()?;
        out.extend_from_slice(symbol.name);
        Some(address.wrapping_sub(symbol.start.0))
    }
}

impl<'a> Location<'a> {
    /// What is mapped there.
    pub fn dso(&self) -> &'a Dso {
        &self.mapping.dso
    }

    /// The offset in that file. Where there is no file it is the address.
    #[inline]
    pub fn file_offset(&self) -> u64 {
        self.mapping.file_offset.wrapping_add(self.frame.address - self.mapping.start)
    }

    /// The function or variable there. The first call for a file reads its symbols.
    #[inline]
    pub fn symbol(&self) -> Option<Symbol<'a>> {
        let at = |frame: Frame| {
            self.mapping.dso.module.symbol_at_time(
                self.mapping.placement(),
                RuntimeAddr(frame.address),
                self.time,
            )
        };
        // A call that never returns can be a function's last instruction. The kernel's chains also
        // hold interrupted instructions, which cannot be told from return addresses.
        // Assembly code runs on from one label into the next, so there perf's name is as good.
        let is_label = || {
            self.mapping
                .dso
                .module
                .is_label_at(self.mapping.placement(), RuntimeAddr(self.frame.call_site().address))
        };
        let follows_call = self.frame.is_return && self.frame.mode == CpuMode::USER && !is_label();
        follows_call.then(|| at(self.frame.call_site())).flatten().or_else(|| at(self.frame))
    }

    /// The functions and lines there, innermost first. All but the last function are inlined.
    /// It is empty where there is no debug information.
    pub fn source_frames(&self) -> Vec<SourceFrame> {
        let is_start = self.symbol().is_some_and(|symbol| symbol.start.0 == self.frame.address);
        let frame = if is_start { self.frame } else { self.frame.call_site() };
        let (placement, address) = (self.mapping.placement(), RuntimeAddr(frame.address));
        self.mapping.dso.module.source_frames_at_time(placement, address, self.time)
    }

    /// The address as the file's symbols state it, if the file can be read.
    pub fn link_address(&self) -> Option<u64> {
        Some(
            self.mapping
                .dso
                .module
                .link_address(self.mapping.placement(), RuntimeAddr(self.frame.address))?
                .0,
        )
    }

    pub(crate) fn shared_dso(&self) -> &'a Arc<Dso> {
        &self.mapping.dso
    }

    /// The addresses that its mapping covers, and the offset in the file of the first.
    #[doc(hidden)]
    pub fn mapping(&self) -> (std::ops::Range<u64>, u64) {
        (self.mapping.start..self.mapping.end, self.mapping.file_offset)
    }

    /// If it is in memory that processes share: two numbers that stand for that memory, and the
    /// offset in it.
    #[doc(hidden)]
    pub fn shared_memory(&self) -> Option<((u64, u64), u64)> {
        let shared = self.mapping.shared.as_ref()?;
        Some((shared.object, self.frame.address.wrapping_sub(shared.base)))
    }

    /// The innermost source file and line there.
    #[doc(hidden)]
    pub fn source_line(&self) -> Option<(PathBuf, u32)> {
        self.mapping
            .dso
            .module
            .source_line(self.mapping.placement(), RuntimeAddr(self.frame.address))
    }

    /// The file that its names came from, if that has its code too, as `kallsyms` does not.
    #[doc(hidden)]
    pub fn image_file(&self) -> Option<&'a Path> {
        self.read_code(&mut [0])?;
        self.mapping.dso.module.symbol_source()
    }

    pub(crate) fn read_code(&self, buffer: &mut [u8]) -> Option<usize> {
        self.mapping.dso.module.read_code(
            self.mapping.placement(),
            RuntimeAddr(self.frame.address),
            buffer,
        )
    }
}

impl<'a> SideRecord<'a> {
    pub(crate) fn new(
        raw: RawRecord<'a>,
        event: Option<&'a Event>,
        comm: &'a [u8],
    ) -> Option<Self> {
        let (record, id) = (raw.parse().ok()?, raw.sample_id());
        let (pid, tid) = id.pid.zip(id.tid).unwrap_or_else(|| subject(&record, &id));
        let time = match &record {
            Record::Fork(task) | Record::Exit(task) => id.time.unwrap_or(task.time),
            _ => id.time.unwrap_or(0),
        };
        Some(Self {
            record,
            bytes: raw.bytes(),
            event,
            pid,
            tid,
            time,
            cpu: id.cpu,
            misc: raw.misc(),
            comm,
            kernel: KernelCode(None),
        })
    }
}

/// The process and thread that a record is about.
pub(crate) fn subject(record: &Record<'_>, id: &SampleId) -> (i32, i32) {
    match record {
        Record::Comm(comm) => (comm.pid, comm.tid),
        Record::Mmap(mmap) => (mmap.pid, mmap.tid),
        Record::Fork(task) | Record::Exit(task) => (task.pid, task.tid),
        Record::Namespaces(namespaces) => (namespaces.pid, namespaces.tid),
        _ => (id.pid.unwrap_or(-1), id.tid.unwrap_or(-1)),
    }
}
