//! The two tracepoints between which a thread waits: how to record them, and how to find them again.

use event_spec::{CallGraph, Catalogue, EventList};
use perf_events::Host;
use perf_record::{BufferSize, Options, Plan};
use perf_session::{BatchSample, FieldValue, Recording};
use perfdata_format::{AttrFlags, SampleType};

use super::{LockError, LockScope};

/// Each wait copies up to this much, and takes up all of it in the buffer.
const STACK_BYTES: u32 = 16 << 10;
/// Waits come in bursts, so the buffers are larger than those of other recordings.
const BUFFER_BYTES: u64 = 64 << 20;
const ALL_BUFFERS_BYTES: u64 = 256 << 20;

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
                events.push(event);
            }
        }
        if self == Self::User {
            // Mappings of data say where a lock is, and which processes share it.
            options.tracking_flags |= AttrFlags::MMAP_DATA;
            options.event_flags |= AttrFlags::EXCLUDE_CALLCHAIN_KERNEL;
        }
        let copies_stacks =
            matches!(options.call_graph, CallGraph::Unwind { .. } | CallGraph::Dwarf { .. });
        if options.buffer_size.is_none() && copies_stacks && host.unlimited_buffers {
            let cpus = host.online_cpus.iter().len().next_power_of_two() as u64;
            let bytes = (ALL_BUFFERS_BYTES / cpus).clamp(1 << 20, BUFFER_BYTES);
            options.buffer_size = Some(BufferSize::Bytes(bytes));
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
