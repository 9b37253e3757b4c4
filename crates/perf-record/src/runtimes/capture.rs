//! Loads the eBPF program that reads a runtime's state at each sample, and carries its messages.

use std::fs;
use std::os::fd::AsFd;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use bpf_loader::{LoadOptions, Loaded, Object, Reader};
use bpf_metadata::Btf;
use event_spec::Event;
use event_targets::sampling::{Opened, Role};
use perf_events::{Counter, Scope};
use perfdata_format::{Attr, AttrFlags, EventKind};
use runtime_stacks::{CAPTURE_OBJECT, Capturer};

use crate::pid_namespace::NestedNamespace;
use crate::{Plan, off_cpu};

const AT_SAMPLE: &str = "perf_at_sample";
const AT_TRACEPOINT: &str = "perf_at_tracepoint";
const AT_PROBE: &str = "perf_at_probe";
const KERNEL_TYPES: &str = "/sys/kernel/btf/vmlinux";
/// The path in `task_struct` to the register that leads to a thread's own variables.
const THREAD_POINTER: &[&str] = if cfg!(target_arch = "aarch64") {
    &["thread", "uw", "tp_value"]
} else {
    &["thread", "fsbase"]
};
const SMALLEST_RING: usize = 4 << 20;
const LARGEST_RING: usize = 128 << 20;

/// Why the program cannot be had, which is only logged.
type Cause = Box<dyn std::error::Error>;

#[derive(Debug)]
pub(super) struct Capture {
    loaded: Loaded,
    reader: Mutex<Reader>,
    /// The positions of the events that it is put on as they are opened.
    sampling_events: Vec<usize>,
    namespace: Option<NestedNamespace>,
    /// Only a recording that meets a runtime pays for reading the kernel's types.
    thread_pointer: OnceLock<Option<u32>>,
    _hooks: Vec<Counter>,
}

impl Capture {
    /// `events` are those whose stacks are unwound, with their positions. It serves all of them or none.
    pub(super) fn load(plan: &Plan, events: &[(usize, &Event)]) -> Result<Self, Cause> {
        if !plan.placed.host.privileged {
            Err("that needs privilege")?;
        }
        if events.iter().any(|(_, event)| event.sample_filter.is_some()) {
            Err("a sample filter has the event's one place for a program")?;
        }
        fs::metadata(KERNEL_TYPES)?;
        let mut object = Object::from_bytes("runtimes", CAPTURE_OBJECT)?;
        let (traced, sampling): (Vec<_>, Vec<_>) =
            events.iter().partition(|(_, event)| event.attr.kind == EventKind::TRACEPOINT);
        let may_have_probes = traced.iter().any(|&(_, event)| off_cpu::wait_of(event).is_none());
        object.set_autoload(AT_SAMPLE, !sampling.is_empty())?;
        object.set_autoload(AT_TRACEPOINT, !traced.is_empty())?;
        object.set_autoload(AT_PROBE, may_have_probes)?;
        // A message is no larger than its sample, and a round ends when a buffer of those is half full.
        let host = &plan.placed.host;
        let samples = host.online_cpus.iter().len() * plan.buffer_pages * host.page_size / 2;
        let ring = samples.next_power_of_two().clamp(SMALLEST_RING, LARGEST_RING);
        object.set_max_entries("messages", ring as u32)?;
        let mut options = LoadOptions::default();
        let namespace =
            NestedNamespace::of("self").inspect(|namespace| namespace.tell(&mut options));
        let loaded = object.load(&options)?;

        let hook = |&(_, event): &(usize, &Event)| hook(&loaded, event);
        let hooks = traced.iter().map(hook).collect::<Result<_, _>>()?;
        let sampling_events = sampling.iter().map(|&(position, _)| position).collect();
        let reader = loaded.map("messages").ok_or("it has no ring")?.reader()?;
        Ok(Self {
            loaded,
            reader: Mutex::new(reader),
            sampling_events,
            namespace,
            thread_pointer: OnceLock::new(),
            _hooks: hooks,
        })
    }

    /// Connects a counter that has just been opened. If the kernel refuses, its samples count as missed.
    pub(super) fn connect(&self, opened: &Opened) {
        if matches!(opened.role, Role::Planned(position) if self.sampling_events.contains(&position))
            && let Err(error) = self.loaded.attach_to_event(AT_SAMPLE, opened.counter.as_fd())
        {
            log::debug!("{error}");
        }
    }

    pub(super) fn drain(&self, mut take: impl FnMut(&[u8])) {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        reader.read(Duration::ZERO, |message| take(message.bytes)).ok();
    }
}

/// Puts a program on a tracepoint or a probe, where it runs for every task, and reads only the processes
/// that it is told of. On an inherited event it would be taken off when a child ends.
fn hook(loaded: &Loaded, event: &Event) -> Result<Counter, Cause> {
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.flags) =
        (event.attr.kind, event.attr.config, AttrFlags::DISABLED);
    let counter = Counter::open(&attr, Scope::Thread { tid: std::process::id(), cpu: None }, None)?;
    let attach = |program| loaded.attach_to_trace_event(program, counter.as_fd());
    attach(AT_TRACEPOINT).or_else(|_| attach(AT_PROBE))?;
    Ok(counter)
}

impl Capturer for Capture {
    fn thread_pointer_offset(&self, pid: i32) -> Option<u32> {
        // From within a namespace, the program has our numbers only for the tasks of that very one.
        if self.namespace.is_some() && self.namespace != NestedNamespace::of(&pid.to_string()) {
            return None;
        }
        let read = || {
            Btf::parse(&fs::read(KERNEL_TYPES).ok()?).ok()?.offset_of("task_struct", THREAD_POINTER)
        };
        *self.thread_pointer.get_or_init(read)
    }

    /// If the map is full, the process's samples count as missed.
    fn set(&self, pid: i32, settings: Option<&[u8]>) {
        let Some(map) = self.loaded.map("processes") else { return };
        match settings {
            Some(settings) => map.set(&pid.to_ne_bytes(), settings).ok(),
            None => map.remove(&pid.to_ne_bytes()).ok().map(drop),
        };
    }
}
