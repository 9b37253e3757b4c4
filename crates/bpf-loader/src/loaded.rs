//! The second step: maps and verified programs in the kernel.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use crate::attach::{Hooks, MarkerSpecs, Scoping, Site};
use crate::loading::Loading;
use crate::section::Hook;
use crate::{
    Attached, Error, Global, LoadOptions, Map, MapKind, Object, Plain, Program, ProgramInfo,
    Result, Scope, sys, verifier,
};

/// An object whose maps and programs are in the kernel. Dropping it releases them, apart from what
/// a [`Link`](crate::Link), a [`Map`], a pin or one of the caller's events still holds.
#[derive(Debug)]
pub struct Loaded {
    pub(crate) programs: Vec<LoadedProgram>,
    pub(crate) common: Arc<Common>,
    pub(crate) opens_outputs: bool,
}

/// What an object's programs need while they run.
#[derive(Debug)]
pub(crate) struct Common {
    /// The kernel empties a table of programs, or of events, when its last descriptor closes.
    pub(crate) maps: Vec<Map>,
    pub(crate) scoping: Scoping,
    pub(crate) marker_specs: Option<MarkerSpecs>,
}

#[derive(Debug)]
pub(crate) struct LoadedProgram {
    pub(crate) info: ProgramInfo,
    /// At least one. Each has a site if it was loaded for that one alone.
    pub(crate) copies: Vec<(OwnedFd, Option<Site>)>,
}

impl Loaded {
    pub(crate) fn new(object: &Object, options: &LoadOptions) -> Result<Self> {
        let mut loading = Loading::start(object, options)?;
        let mut programs = Vec::new();
        for info in object.programs().iter().filter(|program| program.autoload) {
            if info.lacks_place_to_load() {
                log::debug!(
                    "the program {:?} is not loaded, as it must have its place first",
                    info.name
                );
                continue;
            }
            let copies = loading.submit(info, verifier::load)?;
            copies.iter().for_each(|(copy, _)| bind_constants(copy.as_fd(), &loading.maps));
            programs.push(LoadedProgram { info: info.clone(), copies });
        }
        let Loading { maps, pins, guard, .. } = loading;
        let (scoping, marker_specs) =
            (Scoping::new(guard, options.has_scope), MarkerSpecs::among(&maps));
        let common = Arc::new(Common { maps, scoping, marker_specs });
        let loaded = Self { programs, common, opens_outputs: options.open_outputs };
        loaded.set_first_values(object)?;
        pins.iter().try_for_each(|(map, path)| map.pin(path))?;
        Ok(loaded)
    }

    fn set_first_values(&self, object: &Object) -> Result<()> {
        for (plan, map) in object.plans.iter().zip(self.maps()) {
            for (index, name) in &plan.first_values {
                let descriptor = match plan.info.kind {
                    MapKind::PROG_ARRAY => {
                        self.program(name).ok().map(|held| held.as_fd().as_raw_fd())
                    }
                    _ => self.map(name).map(|held| held.as_fd().as_raw_fd()),
                };
                let descriptor = descriptor.ok_or_else(|| Error::InitialValues {
                    object: object.name().to_owned(),
                    map: plan.name().to_owned(),
                })?;
                map.set(&index.to_ne_bytes(), &descriptor.to_ne_bytes())?;
            }
        }
        Ok(())
    }

    /// A map by its variable's name, or a section of global variables such as `.bss`.
    pub fn map(&self, name: &str) -> Option<&Map> {
        self.maps().iter().find(|map| map.info().name == name)
    }

    /// Its maps, in order of name.
    pub fn maps(&self) -> &[Map] {
        &self.common.maps
    }

    /// A global variable, whose type is checked as for [`Map::typed`].
    pub fn global<T: Plain>(&self, name: &str) -> Result<Global<T>> {
        Global::find(self.maps(), name)
    }

    /// A program by its function's name, to attach where you say.
    pub fn program(&self, name: &str) -> Result<Program<'_>> {
        let found = self.programs.iter().find(|program| program.info.name == name);
        let found =
            found.ok_or_else(|| Error::NotFound { kind: "loaded program", name: name.into() })?;
        Ok(Program::new(found, &self.common))
    }

    /// Chooses the tasks for the programs that are attached [one by one](Self::program), which is
    /// otherwise the whole system. An object has one scope, which is set before any is attached.
    pub fn set_scope(&self, scope: Scope) -> Result<()> {
        self.common.scoping.start(Some(&scope), || Ok(Hooks::default())).map(drop)
    }

    /// Runs a `perf_event` program at each sample of an event, in whichever task, for as long as
    /// the event is open. The sample is kept if it returns non-zero.
    pub fn attach_to_event(&self, program: &str, event: BorrowedFd<'_>) -> Result<()> {
        let found = self.program(program).ok().filter(|found| found.info().hook == Hook::PerfEvent);
        let found = found
            .ok_or_else(|| Error::NotFound { kind: "perf_event program", name: program.into() })?;
        sys::set_event_program(event, found.as_fd())
            .map_err(|cause| Error::kernel(format!("attach {program:?} to the event"), cause))
    }

    /// Runs a program at each hit of the tracepoint or probe that `event` is of, for as long as that is
    /// open. The kernel refuses one of the wrong kind.
    #[doc(hidden)]
    pub fn attach_to_trace_event(&self, program: &str, event: BorrowedFd<'_>) -> Result<()> {
        let found = self.program(program)?;
        let attach = || {
            sys::set_event_program(event, found.as_fd()).map_err(|cause| {
                Error::kernel(format!("attach {program:?} to the event"), cause)
            })?;
            Ok(Hooks::default())
        };
        self.common.scoping.start(None, attach).map(drop)
    }

    /// Starts each program where its section says, for the tasks in `scope`. Iterators, `perf_event`
    /// programs and those that name no place wait for the caller.
    pub fn attach(self, scope: Scope) -> Result<Attached> {
        Attached::new(self, &scope)
    }
}

/// Tools find a program's metadata through its maps, even if it never reads `.rodata`.
fn bind_constants(program: BorrowedFd<'_>, maps: &[Map]) {
    for map in maps.iter().filter(|map| map.holds_constants()) {
        if let Err(error) = sys::bind_map(program, map.as_fd()) {
            log::warn!(
                "a program's metadata stays hidden, as showing it takes Linux 5.10: {error}"
            );
        }
    }
}
