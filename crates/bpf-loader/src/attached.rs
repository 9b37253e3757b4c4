//! The third step: programs that run.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use tracefs::Tracepoint;

use crate::hooks::Hooks;
use crate::output::Outputs;
use crate::{Error, Loaded, Map, MapKind, Message, Result, Scope};

/// An object whose programs are running. Dropping it detaches them and removes its probes.
#[derive(Debug)]
pub struct Attached {
    hooks: Hooks,
    pub(crate) outputs: Outputs,
    loaded: Loaded,
}

/// A tracepoint or probe whose hits a program decides on: an event that is opened on it takes a
/// sample when the program returns non-zero. Close such events before dropping the [`Attached`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceEvent {
    /// The `EVENT` of `EVENT=PROBE`, a tracepoint's own name, or else the program's. A probe whose
    /// places keep their arguments differently has several tracepoints under one name.
    pub name: String,
    /// What to open.
    pub tracepoint: Tracepoint,
}

impl Attached {
    pub(crate) fn new(loaded: Loaded, scope: &Scope) -> Result<Self> {
        let mut outputs = Outputs::default();
        for map in loaded.maps.iter().filter(|map| loaded.options.open_outputs && is_output(map)) {
            outputs.open(map, loaded.options.buffer_size)?;
        }
        Ok(Self { hooks: Hooks::new(&loaded, scope)?, outputs, loaded })
    }

    /// The messages that have arrived, oldest first. If there are none, it waits for one until
    /// `timeout` passes or a signal arrives. Lost messages are logged, and counted in
    /// [`lost`](Self::lost).
    pub fn read(&mut self, timeout: Duration) -> Result<Vec<Message>> {
        crate::output::read(&mut [&mut self.outputs], timeout)
    }

    /// How many messages had found their buffer full by the last [`read`](Self::read).
    pub fn lost(&self) -> u64 {
        self.outputs.lost()
    }

    /// As [`Loaded::map`].
    pub fn map(&self, name: &str) -> Option<&Map> {
        self.loaded.map(name)
    }

    /// As [`Loaded::attach_to_event`].
    pub fn attach_to_event(&self, program: &str, event: BorrowedFd<'_>) -> Result<()> {
        self.loaded.attach_to_event(program, event)
    }

    /// The tracepoints and probes that its programs are on, each once.
    pub fn trace_events(&self) -> &[TraceEvent] {
        &self.hooks.trace_events
    }

    /// The names of its perf event arrays.
    pub fn output_maps(&self) -> Vec<&str> {
        let maps = self.loaded.maps.iter().filter(|map| is_output(map));
        maps.map(|map| map.info().name.as_str()).collect()
    }

    /// Sends what programs emit through `map` on one CPU to the caller's `bpf-output` event, which
    /// must watch that whole CPU.
    pub fn set_output(&self, map: &str, cpu: u32, event: BorrowedFd<'_>) -> Result<()> {
        let found = self.map(map).filter(|map| is_output(map));
        (found.ok_or_else(|| Error::NotFound { kind: "perf event array", name: map.to_owned() })?)
            .set(&cpu.to_ne_bytes(), &event.as_raw_fd().to_ne_bytes())
    }
}

fn is_output(map: &Map) -> bool {
    map.info().kind == MapKind::PERF_EVENT_ARRAY
}
