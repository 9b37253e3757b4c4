//! The two tracepoints between which a thread waits: how to record them, and how to find them again.

use event_spec::{CallGraph, Catalogue, EventList};
use perf_events::Host;
use perf_record::{BufferSize, Options, Plan};
use perf_session::{BatchSample, FieldValue, Recording};
use perfdata_format::{AttrFlags, SampleType};

use super::{LockError, LockScope};

/// Each wait copies up to this much, and takes up all of it in the buffer.
const STACK_BYTES: u32 = 16 << 10;
/// A busy lock fills this in 40 ms, which is about as long as its threads keep the recorder waiting.
const BUFFER_BYTES: u64 = 128 << 20;
const ALL_BUFFERS_BYTES: u64 = 512 << 20;
/// Left to itself, the kernel would wake the recorder only when half of that time is gone.
const DRAINS_PER_BUFFER: u64 = 16;

/// The positions of the two events in a recording.
#[derive(Clone, Copy, Debug)]
pub(super) struct WaitEvents {
    pub(super) begin: usize,
    pub(super) end: usize,
}

impl WaitEvents {
    pub(super) fn include(self, sample: &BatchSample<'_>) -> bool {
        [self.begin, self.end].contains(&sample.event.index)
    }
}

impl LockScope {
    /// The way to record stacks that gives whole ones without frame pointers.
    pub const WHOLE_STACKS: CallGraph = CallGraph::Unwind { stack_size: STACK_BYTES };

    /// Plans a recording of waits for these locks, with stacks as `options` ask.
    pub fn plan(self, options: Options, host: Host) -> Result<Plan, LockError> {
        // perf finds the row of a kernel wait again by the stack at its end.
        self.plan_with(options, host, self == Self::Kernel)
    }

    /// As [`plan`](Self::plan), for [`Contention::measure`](super::Contention::measure), which
    /// needs less than a file does.
    pub fn plan_live(self, mut options: Options, host: Host) -> Result<Plan, LockError> {
        options.no_bpf_events |= self == Self::User;
        self.plan_with(options, host, false)
    }

    fn plan_with(
        self,
        mut options: Options,
        host: Host,
        has_stacks_at_end: bool,
    ) -> Result<Plan, LockError> {
        let buffer_bytes = large_buffer(&options, &host);
        options.buffer_size = options.buffer_size.or(buffer_bytes.map(BufferSize::Bytes));
        let mut events = EventList::new(Catalogue::of_this_machine());
        for (name, has_stacks) in self.event_names().into_iter().zip([true, has_stacks_at_end]) {
            let found = events.look_up(name).map_err(|error| match error {
                event_spec::Error::Unknown { .. } => {
                    LockError::Unsupported { event: name, requirement: self.requirement() }
                }
                error => error.into(),
            })?;
            for mut event in found {
                event.overrides.call_graph = (!has_stacks).then_some(CallGraph::None);
                if let Some(bytes) = buffer_bytes {
                    event.attr.flags |= AttrFlags::WATERMARK;
                    event.attr.wakeup_events = (bytes / DRAINS_PER_BUFFER) as u32;
                }
                events.push(event);
            }
        }
        if self == Self::User {
            // Mappings of data say where a lock is, and which processes share it.
            options.tracking_flags |= AttrFlags::MMAP_DATA;
            options.event_flags |= AttrFlags::EXCLUDE_CALLCHAIN_KERNEL;
        }
        Ok(Plan::new(events, options, host)?)
    }

    pub(super) fn find_events(self, recording: &Recording) -> Result<WaitEvents, LockError> {
        let [begin, end] = self.event_names().map(|name| find_event(recording, name));
        Ok(WaitEvents { begin: begin?, end: end? })
    }

    fn event_names(self) -> [&'static str; 2] {
        match self {
            Self::Kernel => ["lock:contention_begin", "lock:contention_end"],
            Self::User => ["syscalls:sys_enter_futex", "syscalls:sys_exit_futex"],
        }
    }

    fn requirement(self) -> &'static str {
        match self {
            Self::Kernel => "Linux 5.19 or later",
            Self::User => "CONFIG_FTRACE_SYSCALLS",
        }
    }
}

/// The size of each buffer, if copies of stacks call for more than usual and the user may have it.
fn large_buffer(options: &Options, host: &Host) -> Option<u64> {
    let copies_stacks =
        matches!(options.call_graph, CallGraph::Unwind { .. } | CallGraph::Dwarf { .. });
    let cpus = host.online_cpus.iter().len().next_power_of_two() as u64;
    (options.buffer_size.is_none() && copies_stacks && host.unlimited_buffers)
        .then(|| (ALL_BUFFERS_BYTES / cpus).clamp(1 << 20, BUFFER_BYTES))
}

fn find_event(recording: &Recording, name: &'static str) -> Result<usize, LockError> {
    let Some(event) = event_named(recording, name) else {
        let is_recorded = |scope: &LockScope| {
            scope.event_names().iter().all(|name| event_named(recording, name).is_some())
        };
        let recorded = [LockScope::Kernel, LockScope::User].into_iter().find(is_recorded);
        return Err(LockError::NotRecorded { event: name, recorded });
    };
    let attr = &event.attr;
    let format = recording.tracing_data.as_ref().and_then(|data| data.format(attr.config));
    let reason = if attr.flags.contains(AttrFlags::FREQ) || attr.sample_period != 1 {
        "only some of them were sampled"
    } else if !attr.sample_type.contains(SampleType::TIME | SampleType::TID | SampleType::RAW) {
        "they lack their times, threads or fields"
    } else if format.is_none() {
        "the description of their fields is missing"
    } else {
        return Ok(event.index);
    };
    Err(LockError::Unpairable { event: name, reason })
}

/// A recorded name may end in terms or modifiers.
fn event_named<'r>(recording: &'r Recording, name: &str) -> Option<&'r perf_session::Event> {
    recording.events.iter().find(|event| {
        let rest = event.name.strip_prefix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '/']))
    })
}

/// The bits of an integer field, whether or not it was declared with a sign.
pub(super) fn integer_field(sample: &BatchSample<'_>, name: &str) -> Option<u64> {
    match sample.field(name)? {
        FieldValue::Signed(value) => Some(value as u64),
        FieldValue::Unsigned(value) => Some(value),
        _ => None,
    }
}
