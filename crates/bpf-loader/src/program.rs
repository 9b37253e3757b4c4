//! One loaded program, and each attachment of it.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Arc;

use crate::attach::{Hooks, Site, SiteFinder};
use crate::loaded::{Common, LoadedProgram};
use crate::section::{Hook, Section};
use crate::{AttachPoint, Error, Map, ProgramInfo, Result, TraceEvent, map, sys};

/// A program of a [`Loaded`](crate::Loaded) object. Its descriptor can go into a table for tail calls.
///
/// ```no_run
/// # let loaded = bpf_loader::Object::open("prog.o")?.load(&Default::default())?;
/// let entry = loaded.program("on_entry")?;
/// let first = entry.with_cookie(1).attach_at("uprobe/libc:malloc")?;
/// let second = entry.with_cookie(2).attach_at("kprobe/vfs_read")?;
/// drop(first);
/// # Ok::<(), bpf_loader::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    loaded: &'a LoadedProgram,
    common: &'a Arc<Common>,
    cookie: u64,
}

/// One attachment of a program. Dropping it detaches the program from there.
#[derive(Debug)]
#[must_use = "the program is detached when this is dropped"]
pub struct Link {
    hooks: Hooks,
    program: String,
    common: Arc<Common>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(loaded: &'a LoadedProgram, common: &'a Arc<Common>) -> Self {
        Self { loaded, common, cookie: 0 }
    }

    /// What its object says about it.
    pub fn info(&self) -> &'a ProgramInfo {
        &self.loaded.info
    }

    /// Sets what `bpf_get_attach_cookie`, or `bpf_usdt_cookie`, gives in the next attachment.
    pub fn with_cookie(self, cookie: u64) -> Self {
        Self { cookie, ..self }
    }

    /// Attaches it where its section says.
    pub fn attach(&self) -> Result<Link> {
        match &self.info().attach_point {
            AttachPoint::Unplaced | AttachPoint::PerfEvent => {
                Err(self.wrong_place(&self.info().section, "that names no place"))
            }
            place => self.link_at(place),
        }
    }

    /// Attaches it at a place that is written as a section's name is. A kprobe, a uprobe and a marker
    /// take the same kind of program; otherwise the kind must be its own.
    ///
    /// A uprobe does not reach the children that a target of the scope has by now.
    pub fn attach_at(&self, place: &str) -> Result<Link> {
        let info = self.info();
        let point = place_for(info, place)?.attach_point;
        let is_shaped = |point: &AttachPoint| matches!(point, AttachPoint::Probe(probe) if probe.shapes_its_program());
        let is_fixed = info.hook.is_typed() || is_shaped(&info.attach_point) || is_shaped(&point);
        if is_fixed && point != info.attach_point {
            return Err(self.wrong_place(place, "it must be given that place before it is loaded"));
        }
        self.link_at(&point)
    }

    /// Runs a `perf_event` program at each sample of an event, in whichever task. Before Linux 5.15
    /// it stays until the event is closed.
    pub fn attach_to_event(&self, event: BorrowedFd<'_>) -> Result<Link> {
        if self.info().hook != Hook::PerfEvent {
            return Err(self.wrong_place("perf_event", OTHER_KIND));
        }
        let mut hooks = Hooks::default();
        hooks.put_on_event(event, self.as_fd(), self.cookie).map_err(|cause| {
            Error::kernel(format!("attach {:?} to the event", self.info().name), cause)
        })?;
        Ok(self.link_of(hooks))
    }

    /// Runs an `iter` program over the kernel's objects, as the file is read. The file gives what the
    /// program writes with `bpf_seq_printf` and `bpf_seq_write`.
    pub fn iterate(&self) -> Result<File> {
        if self.info().attach_point.is_over_a_map() {
            return Err(
                self.wrong_place(&self.info().section, "it takes a map, from `iterate_map`")
            );
        }
        self.start_iterator(None)
    }

    /// As [`iterate`](Self::iterate), for a kind such as `bpf_map_elem`, over the entries of `map`.
    pub fn iterate_map(&self, map: &Map) -> Result<File> {
        self.start_iterator(Some(map.as_fd()))
    }

    fn start_iterator(&self, map: Option<BorrowedFd<'_>>) -> Result<File> {
        if self.info().hook != Hook::Iterator {
            return Err(self.wrong_place("iter", OTHER_KIND));
        }
        let started = sys::link_to_iterator(self.as_fd(), map);
        let started = started.and_then(|link| sys::start_iterator(link.as_fd()));
        let action = || format!("start the iterator {:?}", self.info().name);
        Ok(started.map_err(|cause| Error::kernel(action(), cause))?.into())
    }

    /// Keeps it loaded under a path in a bpffs, until that is removed.
    pub fn pin(&self, path: impl AsRef<Path>) -> Result<()> {
        map::pin(self.as_fd(), path.as_ref())
    }

    pub(crate) fn add_to(
        &self,
        hooks: &mut Hooks,
        place: &AttachPoint,
        sites: &mut SiteFinder,
    ) -> Result<()> {
        let (info, specs) = (self.info(), self.common.marker_specs.as_ref());
        let attached = self.loaded.copies.iter().try_for_each(|(copy, own_site)| {
            let mut attach = |site: &Site| hooks.attach(copy.as_fd(), site, self.cookie, specs);
            match own_site {
                Some(site) => attach(site),
                None => sites.find(&info.name, info.hook, place)?.iter().try_for_each(attach),
            }
        });
        attached.map_err(|cause| Error::attach(&info.name, cause))
    }

    fn link_at(&self, place: &AttachPoint) -> Result<Link> {
        let attach = || {
            let mut hooks = Hooks::default();
            self.add_to(&mut hooks, place, &mut SiteFinder::default())?;
            Ok(hooks)
        };
        Ok(self.link_of(self.common.scoping.start(None, attach)?))
    }

    fn link_of(&self, hooks: Hooks) -> Link {
        Link { hooks, program: self.info().name.clone(), common: Arc::clone(self.common) }
    }

    fn wrong_place(&self, place: &str, reason: &str) -> Error {
        wrong_place(self.info(), place, reason)
    }
}

impl AsFd for Program<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.loaded.copies[0].0.as_fd()
    }
}

impl Link {
    /// The tracepoints and probes that it is on, each once.
    pub fn trace_events(&self) -> &[TraceEvent] {
        &self.hooks.trace_events
    }

    /// Keeps the program attached, even after this process ends, until the path in a bpffs is
    /// removed. That works for the whole system, and not for kprobes, uprobes and markers, which
    /// belong to this process; `kprobe.multi` and `uprobe.multi` do not.
    pub fn pin(&self, path: impl AsRef<Path>) -> Result<()> {
        let link = self.hooks.sole_link().filter(|_| !self.common.scoping.is_narrow());
        let link = link.ok_or_else(|| {
            Error::Unsupported(format!(
                "the attachment of {:?} cannot outlast this process: it has a scope, a probe or \
                 several links",
                self.program
            ))
        })?;
        map::pin(link, path.as_ref())
    }
}

const OTHER_KIND: &str = "that takes another kind of program";

/// Reads a place that the caller gives for a program.
pub(crate) fn place_for(program: &ProgramInfo, place: &str) -> Result<Section> {
    let section = Section::parse(place).map_err(|reason| wrong_place(program, place, &reason))?;
    // One program serves both ends of a function, so long as it does not ask for the result.
    let is_trampoline = |hook| matches!(hook, Hook::FunctionEntry | Hook::FunctionExit);
    if section.hook != program.hook && !(is_trampoline(section.hook) && is_trampoline(program.hook))
    {
        return Err(wrong_place(program, place, OTHER_KIND));
    }
    if section.attach_point == AttachPoint::Unplaced {
        let forms =
            "write it in full, as in kprobe/FUNC, uprobe/PATH:FUNC or usdt/PATH:PROVIDER:NAME";
        return Err(wrong_place(program, place, forms));
    }
    Ok(section)
}

fn wrong_place(program: &ProgramInfo, place: &str, reason: &str) -> Error {
    let (program, place, reason) = (program.name.clone(), place.to_owned(), reason.to_owned());
    Error::WrongPlace { program, place, reason }
}
