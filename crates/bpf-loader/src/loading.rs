//! From an object to maps and programs in the kernel.

use std::collections::HashMap;
use std::ffi::CString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::path::PathBuf;

use bpf_metadata::Btf;
use bpf_metadata::types::Kind;
use code_image::BuildId;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};

use crate::attach::{Site, SiteFinder};
use crate::elf::{ExternKind, KERNEL_OPTIONS};
use crate::error::with_causes;
use crate::guard::Guard;
use crate::instruction::{Assembler, CONTEXT, Instruction, MAP_VALUE};
use crate::kernel::{KernelTypes, SymbolLinker, define_options};
use crate::map::{MapPlan, Surroundings};
use crate::patches::Patches;
use crate::sys::ProgramRequest;
use crate::verifier::{self, Code, ProgramKind, Sources};
use crate::{AttachPoint, Error, Map, Object, ProgramInfo, Result, co_re, with_aya};

/// How an [`Object`] is loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Loads an object whose `buildid` section names another kernel.
    pub ignore_build_id: bool,
    /// Opens the events behind [`Attached::read`], which is the default. Turn it off to supply
    /// your own with [`Attached::set_output`].
    ///
    /// [`Attached::read`]: crate::Attached::read
    /// [`Attached::set_output`]: crate::Attached::set_output
    pub open_outputs: bool,
    /// The least size in bytes of each CPU's buffer for a perf event array. The default is 256 KiB.
    pub buffer_size: usize,
    /// Starts each program with a check of its [`Scope`](crate::Scope), which is the default.
    /// Without it, programs are loaded as they were written, and can only watch the whole system.
    pub has_scope: bool,
    /// Where maps with `LIBBPF_PIN_BY_NAME` are found, or else pinned. libbpf's is `/sys/fs/bpf`. With
    /// none, which is the default, they last as long as any other map, and a warning says so.
    pub pin_folder: Option<PathBuf>,
    globals: Vec<(String, Vec<u8>)>,
}

impl Default for LoadOptions {
    fn default() -> Self {
        Self {
            ignore_build_id: false,
            open_outputs: true,
            buffer_size: 256 << 10,
            has_scope: true,
            pin_folder: None,
            globals: Vec::new(),
        }
    }
}

impl LoadOptions {
    /// As [`Object::set_global`], with the value's bytes.
    pub fn set_global(&mut self, name: impl Into<String>, value: &[u8]) -> &mut Self {
        self.globals.push((name.into(), value.to_vec()));
        self
    }
}

/// An object whose maps are in the kernel, and whose code has been fitted to it.
pub(crate) struct Loading<'a> {
    btf: Option<Btf<'a>>,
    btf_in_kernel: Option<OwnedFd>,
    kernel: KernelTypes,
    license: CString,
    /// In the order of the object's.
    pub(crate) maps: Vec<Map>,
    /// The new maps that ask to be pinned, and where.
    pub(crate) pins: Vec<(Map, PathBuf)>,
    pub(crate) guard: Option<Guard>,
    codes: HashMap<String, Code>,
    traps: Vec<String>,
    called_modules: Vec<RawFd>,
    sites: SiteFinder,
}

impl<'a> Loading<'a> {
    pub(crate) fn start(object: &'a Object, options: &LoadOptions) -> Result<Self> {
        if !options.ignore_build_id {
            check_build_id(object)?;
        }
        let plans = plans_with_values(object, options)?;
        raise_memory_limit();
        let btf = object.elf.btf();
        let btf_in_kernel =
            btf.as_ref().and_then(|btf| verifier::load_btf(object.name(), btf, &object.elf));
        let surroundings = Surroundings::new(btf_in_kernel.as_ref().map(AsFd::as_fd), options)?;
        let (mut maps, mut pins) = (Vec::new(), Vec::new());
        for plan in plans {
            let (map, pin) = surroundings.provide(plan)?;
            pins.extend(pin.map(|pin| (map.clone(), pin)));
            maps.push(map);
        }
        let mut loaded = object.programs().iter().filter(|program| program.autoload);
        let is_guarded = loaded.any(|program| program.hook.neutral_result().is_some());
        let guard = (is_guarded && options.has_scope).then(|| Guard::new(&surroundings));
        let mut loading = Self {
            guard: guard.transpose()?,
            btf,
            btf_in_kernel,
            kernel: KernelTypes::new(object.name()),
            license: CString::new(object.license().unwrap_or_default()).unwrap_or_default(),
            maps,
            pins,
            codes: HashMap::new(),
            traps: Vec::new(),
            called_modules: Vec::new(),
            sites: SiteFinder::default(),
        };
        loading.link(object)?;
        Ok(loading)
    }

    fn link(&mut self, object: &Object) -> Result<()> {
        let elf = &object.elf;
        let mut patches = Patches { bytes: elf.bytes.clone(), traps: Vec::new() };
        if let Some(btf) = &self.btf {
            co_re::relocate(&elf.type_relocations, btf, &self.kernel, &mut patches)?;
            let mut symbols = SymbolLinker::new(btf, &self.kernel);
            elf.externs.iter().try_for_each(|external| symbols.link(external, &mut patches))?;
            self.called_modules = symbols.modules;
        }
        let descriptors: Vec<_> = self.maps.iter().map(|map| map.as_fd().as_raw_fd()).collect();
        if let Some(index) = elf.maps.iter().position(|plan| plan.name() == KERNEL_OPTIONS) {
            for option in &elf.externs {
                let Some((place, _)) = elf.maps[index].variable(&option.name) else { continue };
                for &used in &option.uses {
                    let offset = (place.start as u32).wrapping_add_signed(patches.get(used).value);
                    let value = u64::from(offset) << 32 | descriptors[index] as u64;
                    patches.set_wide(used, MAP_VALUE, value);
                }
            }
        }
        self.codes = with_aya::link(elf, &patches.bytes, &descriptors)
            .map_err(|cause| Error::damaged(object.name(), with_causes(&*cause)))?;
        self.traps = patches.traps;
        Ok(())
    }

    /// Gives `submit` each copy of a program that the kernel needs. A probe that lists arguments has
    /// one for each way that its places keep them, and so comes with its site.
    pub(crate) fn submit<T>(
        &mut self,
        program: &ProgramInfo,
        submit: fn(&ProgramRequest<'_>, &Sources<'_>) -> Result<T>,
    ) -> Result<Vec<(T, Option<Site>)>> {
        let name = program.name.as_str();
        let sites = match &program.attach_point {
            place @ AttachPoint::Probe(point) if point.shapes_its_program() => {
                let found = self.sites.find(name, program.hook, place);
                found.map_err(|cause| Error::attach(name, cause))?.into_iter().map(Some).collect()
            }
            _ => vec![None],
        };
        let target = typed_target(&program.attach_point).map(|(kind, prefix, target)| {
            let missing = || Error::NoSuchKernelType { name: format!("{prefix}{target}") };
            self.kernel.named(kind, prefix, target)?.ok_or_else(missing)
        });
        let target = target.transpose().map_err(|cause| Error::attach(name, cause))?;
        let kind = ProgramKind {
            kernel_type: target.map_or(0, |found| found.described.id()),
            is_sleepable: program.is_sleepable,
            ..program.hook.kind()
        };
        let module =
            target.and_then(|found| found.module).map(|module| module.handle()).transpose()?;
        let code = self.codes.get(name);
        let code = code.ok_or_else(|| Error::NotFound { kind: "code for", name: name.into() })?;

        let sources = Sources { btf: self.btf.as_ref(), traps: &self.traps };
        let copy = |site: Option<Site>| {
            let start = self.first_instructions(program, site.as_ref());
            let request = ProgramRequest {
                name,
                kind,
                code: &code.after(&start.map_err(|cause| Error::attach(name, cause))?),
                license: &self.license,
                btf: self.btf_in_kernel.as_ref().map(AsFd::as_fd),
                module,
                called_modules: &self.called_modules,
            };
            Ok((submit(&request, &sources)?, site))
        };
        sites.into_iter().map(copy).collect()
    }

    /// What runs before a program's own instructions.
    fn first_instructions(
        &self,
        program: &ProgramInfo,
        site: Option<&Site>,
    ) -> Result<Vec<Instruction>> {
        let mut code = Assembler::default();
        let guard = self.guard.as_ref().zip(program.hook.neutral_result());
        if guard.is_some() || site.is_some() {
            code.copy(CONTEXT, 1);
            if let Some((guard, result)) = guard {
                guard.check(&mut code, result);
            }
            site.map_or(Ok(()), |site| site.fetch_arguments(&mut code))?;
            code.copy(1, CONTEXT);
        }
        Ok(code.instructions)
    }
}

/// What the kernel's BTF has for a place that the verifier must know: a kind, and a name in two parts.
fn typed_target(place: &AttachPoint) -> Option<(Kind, &'static str, &str)> {
    match place {
        AttachPoint::BtfTracepoint(name) => Some((Kind::Typedef, "btf_trace_", name)),
        AttachPoint::FunctionEntry(name)
        | AttachPoint::FunctionExit(name)
        | AttachPoint::FunctionOverride(name) => Some((Kind::Function, "", name)),
        AttachPoint::SecurityHook(name) => Some((Kind::Function, "bpf_lsm_", name)),
        AttachPoint::Iterator(name) => Some((Kind::Function, "bpf_iter_", name)),
        _ => None,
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

/// The object's maps, with the kernel's options and the caller's values in their variables.
fn plans_with_values(object: &Object, options: &LoadOptions) -> Result<Vec<MapPlan>> {
    let externs = object.elf.externs.iter();
    if let Some(unknown) = externs.clone().find(|external| external.kind == ExternKind::Undeclared)
    {
        let (object, symbol) = (object.name().to_owned(), unknown.name.clone());
        return Err(Error::ExternalSymbol { object, symbol });
    }
    let mut plans = object.plans.clone();
    let given = object.globals.iter().chain(&options.globals);
    if let Some(map) = plans.iter_mut().find(|plan| plan.name() == KERNEL_OPTIONS) {
        let unset = externs.filter(|option| given.clone().all(|(name, _)| *name != option.name));
        define_options(object.name(), unset, map)?;
    }
    for (name, value) in given {
        let found = plans.iter_mut().find_map(|plan| Some((plan.variable(name)?.0, plan)));
        let (place, plan) = found.ok_or_else(|| Error::no_global(name))?;
        if place.len() != value.len() {
            let what = format!("the global variable {name:?}");
            return Err(Error::WrongSize { what, expected: place.len(), given: value.len() });
        }
        plan.data[place].copy_from_slice(value);
    }
    Ok(plans)
}

/// Before Linux 5.11, maps and programs count as locked memory, of which a process gets 64 KiB.
fn raise_memory_limit() {
    const FIRST_WITHOUT_LIMIT: u32 = 5 << 16 | 11 << 8;
    if with_aya::kernel_version().is_some_and(|version| version >= FIRST_WITHOUT_LIMIT) {
        return;
    }
    let raise_to = |limit| setrlimit(Resource::RLIMIT_MEMLOCK, limit, limit);
    let raised = raise_to(RLIM_INFINITY)
        .or_else(|_| getrlimit(Resource::RLIMIT_MEMLOCK).and_then(|(_, hard)| raise_to(hard)));
    if let Err(error) = raised {
        log::debug!("cannot raise the limit on locked memory: {error}");
    }
}
