//! Finds the places on this machine that an attach point means.

use std::collections::HashSet;
use std::ffi::CString;
use std::path::PathBuf;

use probe_resolver::{Architecture, Options, ProbeDefinition, ProbePlace, Target};
use tracefs::{Tracefs, Tracepoint};

use crate::error::Outcome;
use crate::instruction::Assembler;
use crate::kernel::KernelSymbols;
use crate::prologue::{self, Registers};
use crate::section::Hook;
use crate::{AttachPoint, Error, ProbePoint, ProbeTarget};

const RETURN: &str = "%return";
/// The kernel's limit on the functions of one link.
const MOST_FUNCTIONS: usize = 1 << 20;

/// The places that one loaded copy of a program serves. Probes are not in the kernel yet.
#[derive(Debug)]
pub(crate) enum Site {
    /// Places whose arguments are fetched alike.
    Probe {
        event: String,
        places: Vec<ProbeDefinition>,
        architecture: Architecture,
    },
    /// Each place has its own way to the marker's arguments.
    Marker {
        event: String,
        places: Vec<ProbeDefinition>,
        architecture: Architecture,
    },
    KernelFunctions {
        addresses: Vec<u64>,
        is_return: bool,
    },
    UserFunctions {
        file: PathBuf,
        offsets: Vec<u64>,
        is_return: bool,
    },
    Tracepoints(Vec<Tracepoint>),
    RawTracepoint(CString),
    /// The verifier was told the place.
    Typed(Hook),
}

impl Site {
    pub(crate) fn fetch_arguments(&self, code: &mut Assembler) -> Result<(), Error> {
        let Self::Probe { places, architecture, .. } = self else { return Ok(()) };
        prologue::fetch_arguments(code, &places[0], Registers::of(*architecture).as_ref())
    }
}

impl ProbePoint {
    /// Whether it may list arguments, which are fetched by code that is loaded with the program.
    pub(crate) fn shapes_its_program(&self) -> bool {
        self.event.is_some() || self.probe.trim().contains(char::is_whitespace)
    }
}

/// Reads the symbols of the kernel or of a file once, for all the programs that go there.
#[derive(Default)]
pub(crate) struct SiteFinder {
    targets: Vec<(ProbeTarget, Purpose, Target)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    WithInlines,
    WithoutInlines,
    ManyPlaces,
}

impl SiteFinder {
    /// There are none for a program that the caller must place.
    pub(crate) fn find(
        &mut self,
        program: &str,
        hook: Hook,
        place: &AttachPoint,
    ) -> Outcome<Vec<Site>> {
        Ok(vec![match place {
            AttachPoint::Probe(point) => return self.probes(program, point),
            AttachPoint::Marker(point) => {
                let target = self.target(&point.target, Purpose::ManyPlaces)?;
                let places = places(target, point, program)?;
                Site::Marker {
                    event: program.to_owned(),
                    places,
                    architecture: target.architecture(),
                }
            }
            AttachPoint::Functions(point) if point.target == ProbeTarget::Kernel => {
                kernel_functions(&point.probe)?
            }
            AttachPoint::Functions(point) => {
                user_functions(self.target(&point.target, Purpose::ManyPlaces)?, point)?
            }
            AttachPoint::Tracepoint { system, name } => {
                Site::Tracepoints(tracepoints(&Tracefs::find()?, system, name)?)
            }
            AttachPoint::RawTracepoint(name) => Site::RawTracepoint(CString::new(name.as_str())?),
            AttachPoint::PerfEvent | AttachPoint::Unplaced => return Ok(Vec::new()),
            _ => Site::Typed(hook),
        }])
    }

    fn probes(&mut self, program: &str, point: &ProbePoint) -> Outcome<Vec<Site>> {
        let purpose = if point.inlines { Purpose::WithInlines } else { Purpose::WithoutInlines };
        let target = self.target(&point.target, purpose)?;
        let architecture = target.architecture();
        let event = point.event.as_deref().unwrap_or(program);
        let is_system_call = point.target == ProbeTarget::Kernel && point.probe.starts_with("sys_");
        let wrapper = Registers::of(architecture).filter(|_| is_system_call);
        let mut groups: Vec<Vec<ProbeDefinition>> = Vec::new();
        for mut place in places(target, point, event)? {
            for argument in &mut place.arguments {
                if let Some(fetch) =
                    wrapper.as_ref().and_then(|registers| registers.behind_wrapper(argument))
                {
                    *argument = fetch;
                }
            }
            // A global variable is found by its distance from the probe.
            let is_relative = place.arguments.iter().any(|argument| argument.contains("@+"));
            match groups
                .iter_mut()
                .find(|group| !is_relative && group[0].arguments == place.arguments)
            {
                Some(group) => group.push(place),
                None => groups.push(vec![place]),
            }
        }
        let site = |places| Site::Probe { event: event.to_owned(), places, architecture };
        Ok(groups.into_iter().map(site).collect())
    }

    fn target(&mut self, code: &ProbeTarget, purpose: Purpose) -> Outcome<&Target> {
        let mut known = self.targets.iter();
        let index = match known.position(|known| known.0 == *code && known.1 == purpose) {
            Some(index) => index,
            None => {
                self.targets.push((code.clone(), purpose, open_target(code, purpose)?));
                self.targets.len() - 1
            }
        };
        Ok(&self.targets[index].2)
    }
}

/// At least one.
pub(crate) fn tracepoints(tracefs: &Tracefs, system: &str, name: &str) -> Outcome<Vec<Tracepoint>> {
    let found = tracefs.matching(system, name)?;
    if found.is_empty() {
        Err(Error::NoSuchTracepoint { name: format!("{system}:{name}") })?;
    }
    Ok(found)
}

fn places(target: &Target, point: &ProbePoint, event: &str) -> Outcome<Vec<ProbeDefinition>> {
    let mut places = target.resolve(&point.probe.parse()?)?;
    places.iter_mut().for_each(|place| place.event = tracefs_name(event));
    Ok(places)
}

fn user_functions(target: &Target, point: &ProbePoint) -> Outcome<Site> {
    let (mut file, mut offsets) = (PathBuf::new(), Vec::new());
    for definition in target.resolve(&point.probe.parse()?)? {
        if let ProbePlace::User { path, offset, .. } = definition.place {
            file = path;
            offsets.push(offset);
        }
    }
    // Aliases would count a call twice.
    offsets.sort_unstable();
    offsets.dedup();
    Ok(Site::UserFunctions { file, offsets, is_return: point.probe.ends_with(RETURN) })
}

/// One function that ftrace cannot hook would fail the whole link.
fn kernel_functions(probe: &str) -> Outcome<Site> {
    let name = probe.trim_end_matches(RETURN);
    let pattern = glob::Pattern::new(name)?;
    let listed: HashSet<_> = Tracefs::find()?.traceable_functions()?.into_iter().collect();
    let symbols = KernelSymbols::read()?.0;
    // ftrace lists only one of a function's names, such as `__do_sys_sync` for `__x64_sys_sync`.
    let traceable = symbols.iter().filter(|symbol| listed.contains(&symbol.name));
    let traceable: HashSet<_> = traceable.map(|symbol| symbol.address).collect();
    let found = symbols.iter().filter(|symbol| pattern.matches(&symbol.name));
    let mut addresses: Vec<_> = found.map(|symbol| symbol.address).collect();
    addresses.retain(|address| traceable.contains(address));
    addresses.sort_unstable();
    addresses.dedup();
    if addresses.is_empty() {
        Err(Error::NotFound { kind: "traceable kernel function", name: name.to_owned() })?;
    }
    Ok(Site::KernelFunctions { addresses, is_return: probe.ends_with(RETURN) })
}

fn open_target(code: &ProbeTarget, purpose: Purpose) -> Outcome<Target> {
    let mut options = Options::default();
    options.no_inlines = purpose != Purpose::WithInlines;
    if purpose == Purpose::ManyPlaces {
        options.max_probes = MOST_FUNCTIONS;
    }
    if !matches!(code, ProbeTarget::User(_)) {
        let support = Tracefs::find()?.probe_support()?;
        support.require_kprobes()?;
        options.return_offsets = support.return_offsets;
    }
    let target = match code {
        ProbeTarget::Kernel => Target::kernel(&options)?,
        ProbeTarget::Module(name) => Target::module(name, &options)?,
        ProbeTarget::User(path) => Target::user(path, &options)?,
    };
    if !target.can_run_here() {
        Err(Error::ForeignCode { target: target.to_string() })?;
    }
    Ok(target)
}

/// A program's name may be one that tracefs refuses.
fn tracefs_name(event: &str) -> String {
    let characters =
        event.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
    characters.take(60).collect()
}
