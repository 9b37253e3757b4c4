//! The links, events and probes that keep programs attached.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use perf_events::Counter;
use perfdata_format::{Attr, AttrFlags, EventKind};
use probe_resolver::ProbeDefinition;
use tracefs::{ProbePlace, Probes, Tracefs, Tracepoint};

use super::marker::{MarkerSpecs, SpecHold};
use super::site::Site;
use crate::error::{Cause, Outcome};
use crate::prologue::Registers;
use crate::section::Hook;
use crate::{Error, Result, TraceEvent, map, sys};

/// The fields drop in order, and a probe cannot be removed while an event is open on it.
#[derive(Debug, Default)]
pub(crate) struct Hooks {
    links: Vec<OwnedFd>,
    events: Vec<Counter>,
    probes: Vec<Probes>,
    specs: Vec<SpecHold>,
    pub(crate) trace_events: Vec<TraceEvent>,
    /// The IDs of those that are uprobes.
    uprobes: Vec<u64>,
}

impl Hooks {
    pub(crate) fn attach(
        &mut self,
        program: BorrowedFd<'_>,
        site: &Site,
        cookie: u64,
        specs: Option<&MarkerSpecs>,
    ) -> Outcome<()> {
        let linked = match site {
            Site::Probe { event, places, .. } => return self.probe(program, event, places, cookie),
            Site::Marker { event, places, architecture } => {
                let registers = Registers::of(*architecture);
                for place in places {
                    let stored = specs.map(|specs| specs.store(place, registers.as_ref(), cookie));
                    let (cookie, hold) = stored
                        .transpose()?
                        .map_or((cookie, None), |(index, hold)| (index, Some(hold)));
                    self.specs.extend(hold);
                    self.probe(program, event, std::slice::from_ref(place), cookie)?;
                }
                return Ok(());
            }
            Site::Tracepoints(tracepoints) => {
                let tracefs = Tracefs::find()?;
                for tracepoint in tracepoints {
                    self.hold(tracefs.id(tracepoint)?, program, cookie)?;
                    self.note(&tracepoint.name, tracepoint);
                }
                return Ok(());
            }
            Site::RawTracepoint(name) => return self.link_raw(name, program, cookie),
            Site::KernelFunctions { addresses, is_return } => {
                sys::link_to_kernel_functions(program, addresses, *is_return, cookie)
            }
            Site::UserFunctions { file, offsets, is_return } => {
                sys::link_to_user_functions(program, file, offsets, *is_return, cookie)
            }
            Site::Typed(Hook::Iterator) => sys::link_to_iterator(program, None),
            // This way is older, and works from Linux 5.5.
            Site::Typed(_) if cookie == 0 => sys::open_link(None, program, 0),
            Site::Typed(hook) => sys::link_to_function(program, hook.kind().attach_type, cookie),
        };
        self.links.push(linked.map_err(|cause| refused_link(cause, site.least_kernel(cookie)))?);
        Ok(())
    }

    /// Its only link, if that is all that it needs to go on.
    pub(crate) fn sole_link(&self) -> Option<BorrowedFd<'_>> {
        match &self.links[..] {
            [link] if self.probes.is_empty() => Some(link.as_fd()),
            _ => None,
        }
    }

    fn probe(
        &mut self,
        program: BorrowedFd<'_>,
        event: &str,
        places: &[ProbeDefinition],
        cookie: u64,
    ) -> Outcome<()> {
        let tracefs = Tracefs::find()?;
        let probes = tracefs.add_temporary_probes(places)?;
        let mut added: Vec<_> =
            probes.definitions().iter().map(|probe| probe.tracepoint()).collect();
        self.probes.push(probes);
        added.sort();
        added.dedup();
        for tracepoint in &added {
            let id = tracefs.id(tracepoint)?;
            self.hold(id, program, cookie)?;
            self.note(event, tracepoint);
            self.uprobes.extend(matches!(places[0].place, ProbePlace::User { .. }).then_some(id));
        }
        Ok(())
    }

    fn note(&mut self, name: &str, tracepoint: &Tracepoint) {
        if self.trace_events.iter().all(|known| known.tracepoint != *tracepoint) {
            let (name, tracepoint) = (name.to_owned(), tracepoint.clone());
            self.trace_events.push(TraceEvent { name, tracepoint });
        }
    }

    pub(super) fn link_raw(
        &mut self,
        name: &CStr,
        program: BorrowedFd<'_>,
        cookie: u64,
    ) -> Outcome<()> {
        let link =
            sys::open_link(Some(name), program, cookie).map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => {
                    Error::NoSuchTracepoint { name: name.to_string_lossy().into_owned() }
                }
                _ => refused_link(cause, (cookie != 0).then_some(("a cookie there", "6.10"))),
            })?;
        self.links.push(link);
        Ok(())
    }

    /// The program stays on the tracepoint, for all tasks, while this event is open. An inherited
    /// event would let go of it when a child exits.
    pub(super) fn hold(
        &mut self,
        tracepoint: u64,
        program: BorrowedFd<'_>,
        cookie: u64,
    ) -> Outcome<()> {
        let us = perf_events::Scope::Thread { tid: 0, cpu: None };
        let event = Counter::open(&idle_event(tracepoint), us, None)?;
        self.put_on_event(event.as_fd(), program, cookie).map_err(|cause| {
            match cause.raw_os_error() {
                Some(libc::EACCES) => Error::ReadsPastFields,
                Some(libc::EEXIST) => Error::kernel("put it on one tracepoint twice", cause),
                _ => Error::kernel("put it on the tracepoint", cause),
            }
        })?;
        self.events.push(event);
        Ok(())
    }

    /// Before Linux 5.15 there is no link, and the program stays for as long as the event.
    pub(crate) fn put_on_event(
        &mut self,
        event: BorrowedFd<'_>,
        program: BorrowedFd<'_>,
        cookie: u64,
    ) -> io::Result<()> {
        match sys::link_to_event(program, event, cookie) {
            Err(error) if error.kind() == io::ErrorKind::InvalidInput && cookie == 0 => {
                sys::set_event_program(event, program)
            }
            linked => linked.map(|link| self.links.push(link)),
        }
    }

    /// A uprobe's breakpoint is only in the processes that have an event on it, so others run at
    /// full speed.
    pub(crate) fn spread_to(&mut self, thread: u32) -> Result<()> {
        if self.uprobes.is_empty() {
            return Ok(());
        }
        let cpu = any_cpu()?;
        for &id in &self.uprobes {
            let held = perf_events::hold_uprobe(id, &[thread], cpu);
            self.events.extend(held.map_err(|cause| failed("start a uprobe", cause))?);
        }
        Ok(())
    }

    pub(crate) fn spread_everywhere(&mut self) -> Result<()> {
        if self.uprobes.is_empty() {
            return Ok(());
        }
        let cpu = perf_events::Scope::Cpu(any_cpu()?);
        for id in std::mem::take(&mut self.uprobes) {
            let event = Counter::open(&idle_event(id), cpu, None);
            self.events.push(event.map_err(|cause| failed("start a uprobe", cause))?);
        }
        Ok(())
    }
}

impl Site {
    /// What of this link an old kernel refuses, and the first version that has it.
    fn least_kernel(&self, cookie: u64) -> Option<(&'static str, &'static str)> {
        match self {
            Self::KernelFunctions { .. } => Some(("kprobe.multi", "5.18, with CONFIG_FPROBE")),
            Self::UserFunctions { .. } => Some(("uprobe.multi", "6.6")),
            Self::Typed(Hook::BtfTracepoint) if cookie != 0 => Some(("a cookie there", "6.10")),
            _ => (cookie != 0).then_some(("a cookie there", "5.19")),
        }
    }
}

fn refused_link(cause: io::Error, least_kernel: Option<(&str, &str)>) -> Error {
    let note = least_kernel.map(|(what, version)| format!(" ({what} takes Linux {version})"));
    Error::kernel(format!("link it to the kernel{}", note.unwrap_or_default()), cause)
}

fn any_cpu() -> Result<u32> {
    Ok(map::online_cpus()?.iter().next().unwrap_or(0))
}

fn idle_event(tracepoint: u64) -> Attr {
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.flags) = (EventKind::TRACEPOINT, tracepoint, AttrFlags::DISABLED);
    attr
}

pub(super) fn failed(action: &str, cause: impl Into<Cause>) -> Error {
    Error::kernel(action, io::Error::other(cause))
}
