//! The third step: programs that run.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use tracefs::Tracepoint;

use crate::attach::{Hooks, SiteFinder};
use crate::messages::read_owned;
use crate::section::Hook;
use crate::{Error, Loaded, Map, MapKind, Message, Program, Reader, Result, Scope};

/// An object whose programs are running. Dropping it detaches them and removes its probes.
#[derive(Debug)]
pub struct Attached {
    hooks: Hooks,
    reader: Reader,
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
        // A perf event array drops what it has no buffer for, so these come before the programs.
        let is_unused = |map: &&Map| is_output(map) && !map.has_end() && !map.is_written();
        let unread = loaded.maps().iter().filter(is_unused);
        let reader = Reader::new(unread.filter(|_| loaded.opens_outputs))?;
        let hooks = loaded.common.scoping.start(Some(scope), || {
            let (mut hooks, mut sites) = (Hooks::default(), SiteFinder::default());
            for program in
                loaded.programs.iter().filter(|program| program.info.hook != Hook::Iterator)
            {
                let place = &program.info.attach_point;
                Program::new(program, &loaded.common).add_to(&mut hooks, place, &mut sites)?;
            }
            Ok(hooks)
        })?;
        Ok(Self { hooks, reader, loaded })
    }

    /// Copies of the messages that have arrived, oldest first. If there are none, it waits for one
    /// until `timeout` passes or a signal arrives. Lost messages are logged, and counted in
    /// [`lost`](Self::lost).
    pub fn read(&mut self, timeout: Duration) -> Result<Vec<Message>> {
        read_owned(&mut [self.reader()?], timeout)
    }

    /// What [`read`](Self::read) uses, which copies nothing. It reads each ring buffer and perf
    /// event array that has no [reader of its own](Map::reader), and no events that you have set.
    pub fn reader(&mut self) -> Result<&mut Reader> {
        let rings = self.loaded.maps().iter().filter(|map| map.info().kind == MapKind::RINGBUF);
        rings.filter(|map| !map.has_end()).try_for_each(|map| self.reader.add(map))?;
        Ok(&mut self.reader)
    }

    /// As [`Reader::lost`].
    pub fn lost(&self) -> u64 {
        self.reader.lost()
    }

    /// The object, for its globals, and to attach more of its programs.
    pub fn loaded(&self) -> &Loaded {
        &self.loaded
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
        let maps = self.loaded.maps().iter().filter(|map| is_output(map));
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
