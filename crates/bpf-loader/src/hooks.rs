//! The links, events and probes that keep programs attached.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use perf_events::Counter;
use perfdata_format::{Attr, AttrFlags, EventKind};
use tracefs::{ProbePlace, Probes, Tracefs, Tracepoint};

use crate::error::{Cause, Outcome};
use crate::guard::Guard;
use crate::loaded::Program;
use crate::site::{self, Site};
use crate::{Error, Loaded, Result, Scope, TraceEvent, map, sys};

/// The fields drop in order, and a probe cannot be removed while an event is open on it.
#[derive(Debug, Default)]
pub(crate) struct Hooks {
    links: Vec<OwnedFd>,
    events: Vec<Counter>,
    probes: Vec<Probes>,
    pub(crate) trace_events: Vec<TraceEvent>,
    /// The IDs of those that are uprobes.
    uprobes: Vec<u64>,
}

impl Hooks {
    pub(crate) fn new(loaded: &Loaded, scope: &Scope) -> Result<Self> {
        let mut hooks = Self::default();
        let Some(guard) = &loaded.guard else { return Ok(hooks) };
        // These go first, so that they have run when a program on the same tracepoint does.
        if *scope != Scope::System {
            hooks.follow_tasks(guard).map_err(|cause| failed("follow new tasks", cause))?;
        }
        for program in &loaded.programs {
            hooks.attach(program).map_err(|cause| Error::attach(&program.name, cause))?;
        }
        if *scope == Scope::System {
            hooks.spread_everywhere()?;
            guard.admit_everyone()?;
        }
        scope.for_each_thread(guard.namespace, |thread| {
            hooks.spread_to(thread)?;
            guard.admit(thread, !matches!(scope, Scope::FromExec(_)))
        })?;
        Ok(hooks)
    }

    fn follow_tasks(&mut self, guard: &Guard) -> Outcome<()> {
        let tracefs = Tracefs::find()?;
        let new_task = &site::tracepoints(&tracefs, "task", "task_newtask")?[0];
        let format = tracepoint_format::Format::parse("task", &tracefs.format(new_task)?)?;
        let id = format.field("pid").ok_or("task:task_newtask has no field `pid`")?;
        self.hold(tracefs.id(new_task)?, guard.on_new_task(id.offset().try_into()?)?.as_fd())?;
        self.link(Some(c"sched_process_exec"), guard.on_exec()?.as_fd())?;
        self.link(Some(c"sched_process_exit"), guard.on_exit()?.as_fd())
    }

    fn attach(&mut self, program: &Program) -> Outcome<()> {
        let fd = program.fd.as_fd();
        match &program.site {
            Site::Probe { event, places, .. } => {
                let tracefs = Tracefs::find()?;
                let probes = tracefs.add_temporary_probes(places)?;
                let mut added: Vec<_> =
                    probes.definitions().iter().map(|probe| probe.tracepoint()).collect();
                self.probes.push(probes);
                added.sort();
                added.dedup();
                for tracepoint in &added {
                    let id = tracefs.id(tracepoint)?;
                    self.hold(id, fd)?;
                    self.note(event, tracepoint);
                    self.uprobes
                        .extend(matches!(places[0].place, ProbePlace::User { .. }).then_some(id));
                }
            }
            Site::Tracepoints(tracepoints) => {
                let tracefs = Tracefs::find()?;
                for tracepoint in tracepoints {
                    self.hold(tracefs.id(tracepoint)?, fd)?;
                    self.note(&tracepoint.name, tracepoint);
                }
            }
            Site::RawTracepoint(name) => self.link(Some(name), fd)?,
            Site::Typed(_) => self.link(None, fd)?,
            Site::PerfEvent => {}
        }
        Ok(())
    }

    fn note(&mut self, name: &str, tracepoint: &Tracepoint) {
        if self.trace_events.iter().all(|known| known.tracepoint != *tracepoint) {
            let (name, tracepoint) = (name.to_owned(), tracepoint.clone());
            self.trace_events.push(TraceEvent { name, tracepoint });
        }
    }

    fn link(&mut self, name: Option<&CStr>, program: BorrowedFd<'_>) -> Outcome<()> {
        let link = sys::open_link(name, program).map_err(|cause| match (name, cause.kind()) {
            (Some(name), io::ErrorKind::NotFound) => {
                Error::NoSuchTracepoint { name: name.to_string_lossy().into_owned() }
            }
            _ => Error::kernel("link it to the kernel", cause),
        })?;
        self.links.push(link);
        Ok(())
    }

    /// The program stays on the tracepoint, for all tasks, while this event is open. An inherited
    /// event would let go of it when a child exits.
    fn hold(&mut self, tracepoint: u64, program: BorrowedFd<'_>) -> Outcome<()> {
        let us = perf_events::Scope::Thread { tid: 0, cpu: None };
        let event = Counter::open(&idle_event(tracepoint), us, None)?;
        sys::set_event_program(event.as_fd(), program).map_err(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied if cause.raw_os_error() == Some(libc::EACCES) => {
                Error::ReadsPastFields
            }
            _ => Error::kernel("put it on the tracepoint", cause),
        })?;
        self.events.push(event);
        Ok(())
    }

    /// A uprobe's breakpoint is only in the processes that have an event on it, so others run at
    /// full speed.
    fn spread_to(&mut self, thread: u32) -> Result<()> {
        let any_cpu = map::online_cpus()?.iter().next().unwrap_or(0);
        for &id in &self.uprobes {
            let held = perf_events::hold_uprobe(id, &[thread], any_cpu);
            self.events.extend(held.map_err(|cause| failed("start a uprobe", cause))?);
        }
        Ok(())
    }

    fn spread_everywhere(&mut self) -> Result<()> {
        let cpu = perf_events::Scope::Cpu(map::online_cpus()?.iter().next().unwrap_or(0));
        for id in std::mem::take(&mut self.uprobes) {
            let event = Counter::open(&idle_event(id), cpu, None);
            self.events.push(event.map_err(|cause| failed("start a uprobe", cause))?);
        }
        Ok(())
    }
}

fn idle_event(tracepoint: u64) -> Attr {
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.flags) = (EventKind::TRACEPOINT, tracepoint, AttrFlags::DISABLED);
    attr
}

fn failed(action: &str, cause: impl Into<Cause>) -> Error {
    Error::kernel(action, io::Error::other(cause))
}
