//! The second step: maps and verified programs in the kernel.

use std::ffi::CString;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use code_image::BuildId;

use crate::guard::Guard;
use crate::instruction::{Assembler, CONTEXT, Instruction};
use crate::linker::Linker;
use crate::map::MapPlan;
use crate::program;
use crate::site::Site;
use crate::sys::{self, ProgramRequest};
use crate::{AttachPoint, Attached, Error, Map, Object, ProgramInfo, Result, Scope};

/// How an [`Object`] is loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Loads an object whose `buildid` section names another kernel.
    pub ignore_build_id: bool,
    /// Opens the events behind [`Attached::read`], which is the default. Turn it off to supply
    /// your own with [`Attached::set_output`].
    pub open_outputs: bool,
    /// The least size in bytes of each CPU's buffer of messages. The default is 256 KiB.
    pub buffer_size: usize,
    globals: Vec<(String, Vec<u8>)>,
}

impl Default for LoadOptions {
    fn default() -> Self {
        let globals = Vec::new();
        Self { ignore_build_id: false, open_outputs: true, buffer_size: 256 << 10, globals }
    }
}

impl LoadOptions {
    /// Gives a global variable its first value. A `const volatile` one keeps it, and the verifier
    /// leaves out the code that it rules out.
    pub fn set_global(&mut self, name: impl Into<String>, value: &[u8]) -> &mut Self {
        self.globals.push((name.into(), value.to_vec()));
        self
    }
}

/// An object whose maps and programs are in the kernel. Dropping it releases them, apart from the
/// programs on the caller's events, which last as long as those.
#[derive(Debug)]
pub struct Loaded {
    pub(crate) programs: Vec<Program>,
    pub(crate) maps: Vec<Map>,
    /// Absent if it has only `perf_event` programs.
    pub(crate) guard: Option<Guard>,
    pub(crate) options: LoadOptions,
}

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) name: String,
    pub(crate) site: Site,
    pub(crate) fd: OwnedFd,
}

impl Loaded {
    pub(crate) fn new(object: &Object, options: &LoadOptions) -> Result<Self> {
        if !options.ignore_build_id {
            check_build_id(object)?;
        }
        if let Some(symbol) = object.elf.undefined.first() {
            let (object, symbol) = (object.name().to_owned(), symbol.clone());
            return Err(Error::ExternalSymbol { object, symbol });
        }
        let is_guarded =
            object.programs().iter().any(|program| program.attach_point != AttachPoint::PerfEvent);
        let guard = is_guarded.then(Guard::new).transpose()?;
        let mut linker = Linker::new(object.name(), &object.elf)?;
        let btf = linker.btf()?.and_then(|btf| program::load_btf(object.name(), &btf));
        let btf = btf.as_ref().map(AsFd::as_fd);
        let mut plans = linker.maps();
        set_globals(object, options, &mut plans)?;
        let maps =
            plans.into_iter().map(|plan| Map::create(plan, btf)).collect::<Result<Vec<_>>>()?;
        let fds = maps.iter().map(|map| (map.info().name.as_str(), map.as_fd().as_raw_fd()));
        linker.relocate_types()?;
        let codes = linker.link(&fds.collect())?;

        let mut loaded = Self { programs: Vec::new(), maps, guard, options: options.clone() };
        let license = &CString::new(object.license().unwrap_or_default()).unwrap_or_default();
        for info @ ProgramInfo { name, .. } in object.programs() {
            let code = codes.get(name);
            let code =
                code.ok_or_else(|| Error::damaged(object.name(), "a program has no code"))?;
            for site in Site::find(info, &mut linker).map_err(|cause| Error::attach(name, cause))? {
                let start = loaded.start(&site).map_err(|cause| Error::attach(name, cause))?;
                let (kind, code) = (site.kind(), &code.after(&start));
                let fd = program::load(&ProgramRequest { name, kind, code, license, btf })?;
                loaded.bind_constants(fd.as_fd());
                loaded.programs.push(Program { name: name.clone(), site, fd });
            }
        }
        Ok(loaded)
    }

    /// What runs before a program's own instructions.
    fn start(&self, site: &Site) -> Result<Vec<Instruction>> {
        let mut code = Assembler::default();
        if let (Some(guard), Some(result)) = (&self.guard, site.neutral_result()) {
            code.copy(CONTEXT, 1);
            guard.check(&mut code, result);
            site.fetch_arguments(&mut code)?;
            code.copy(1, CONTEXT);
        }
        Ok(code.instructions)
    }

    /// Tools find a program's metadata through its maps, even if it never reads `.rodata`.
    fn bind_constants(&self, program: BorrowedFd<'_>) {
        for map in self.maps.iter().filter(|map| map.is_constant) {
            if let Err(error) = sys::bind_map(program, map.as_fd()) {
                log::warn!(
                    "a program's metadata stays hidden, as showing it takes Linux 5.10: {error}"
                );
            }
        }
    }

    /// A map by its variable's name, or a section of global variables such as `.bss`.
    pub fn map(&self, name: &str) -> Option<&Map> {
        self.maps.iter().find(|map| map.info().name == name)
    }

    /// Runs a `perf_event` program at each sample of an event, in whichever task. The sample is
    /// kept if it returns non-zero.
    pub fn attach_to_event(&self, program: &str, event: BorrowedFd<'_>) -> Result<()> {
        let found = self
            .programs
            .iter()
            .find(|known| known.name == program && matches!(known.site, Site::PerfEvent));
        let found = found
            .ok_or_else(|| Error::NotFound { kind: "perf_event program", name: program.into() })?;
        sys::set_event_program(event, found.fd.as_fd())
            .map_err(|cause| Error::kernel(format!("attach {program:?} to the event"), cause))
    }

    /// Starts each program where its section says, for the tasks in `scope`. `perf_event` programs
    /// are left to [`attach_to_event`](Self::attach_to_event).
    pub fn attach(self, scope: Scope) -> Result<Attached> {
        Attached::new(self, &scope)
    }
}

fn check_build_id(object: &Object) -> Result<()> {
    let Some(wanted) = object.build_id() else { return Ok(()) };
    let running = BuildId::of_running_kernel().map(|id| id.as_bytes().to_vec());
    if running.as_deref() == Some(wanted) {
        return Ok(());
    }
    Err(Error::BuildIdMismatch { object: object.name().into(), wanted: wanted.to_vec(), running })
}

fn set_globals(object: &Object, options: &LoadOptions, maps: &mut [MapPlan]) -> Result<()> {
    for (name, value) in &options.globals {
        let variable = object.elf.variables.iter().find(|variable| variable.name == *name);
        let bytes = variable.and_then(|variable| {
            let map = maps.iter_mut().find(|map| map.info.name == variable.section)?;
            map.data.get_mut(variable.bytes.clone())
        });
        let bytes =
            bytes.ok_or_else(|| Error::NotFound { kind: "global variable", name: name.clone() })?;
        if bytes.len() != value.len() {
            let what = format!("the global variable {name:?}");
            return Err(Error::WrongSize { what, expected: bytes.len(), given: value.len() });
        }
        bytes.copy_from_slice(value);
    }
    Ok(())
}
