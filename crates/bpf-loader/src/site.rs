//! Finds the places on this machine that a section's name means.

use std::ffi::CString;

use probe_resolver::{Architecture, Options, ProbeDefinition, Target};
use tracefs::{Tracefs, Tracepoint};

use crate::error::Outcome;
use crate::instruction::Assembler;
use crate::linker::Linker;
use crate::program::ProgramKind;
use crate::prologue::{self, Registers};
use crate::{AttachPoint, Error, ProbePoint, ProbeTarget, ProgramInfo};

/// The places that one loaded copy of a program serves.
#[derive(Debug)]
pub(crate) enum Site {
    /// Places whose arguments are fetched alike. They are not in the kernel yet.
    Probe {
        event: String,
        places: Vec<ProbeDefinition>,
        architecture: Architecture,
    },
    Tracepoints(Vec<Tracepoint>),
    RawTracepoint(CString),
    /// The verifier is told the place.
    Typed(ProgramKind),
    PerfEvent,
}

impl Site {
    pub(crate) fn find(program: &ProgramInfo, linker: &mut Linker) -> Outcome<Vec<Self>> {
        let mut typed = |attach_type, name: &str, is_function| -> Outcome<Self> {
            let id = linker.kernel_type(name, is_function)?;
            let id = id.ok_or_else(|| Error::NoSuchKernelType { name: name.to_owned() })?;
            Ok(Self::Typed(ProgramKind::tracing(attach_type, id)))
        };
        Ok(vec![match &program.attach_point {
            AttachPoint::Probe(point) => return probes(&program.name, point),
            AttachPoint::Tracepoint { system, name } => {
                Self::Tracepoints(tracepoints(&Tracefs::find()?, system, name)?)
            }
            AttachPoint::RawTracepoint(name) => Self::RawTracepoint(CString::new(name.as_str())?),
            AttachPoint::BtfTracepoint(name) => {
                typed(ProgramKind::AT_TRACEPOINT, &format!("btf_trace_{name}"), false)?
            }
            AttachPoint::FunctionEntry(name) => typed(ProgramKind::AT_ENTRY, name, true)?,
            AttachPoint::FunctionExit(name) => typed(ProgramKind::AT_EXIT, name, true)?,
            AttachPoint::PerfEvent => Self::PerfEvent,
        }])
    }

    pub(crate) fn kind(&self) -> ProgramKind {
        match self {
            Self::Probe { .. } => ProgramKind::PROBE,
            Self::Tracepoints(_) => ProgramKind::TRACEPOINT,
            Self::RawTracepoint(_) => ProgramKind::RAW_TRACEPOINT,
            Self::Typed(kind) => *kind,
            Self::PerfEvent => ProgramKind::PERF_EVENT,
        }
    }

    /// What a program returns for a task outside the scope, so that other tracers see the hit.
    /// A `perf_event` program has its event's scope.
    pub(crate) fn neutral_result(&self) -> Option<i32> {
        match self {
            Self::Probe { .. } | Self::Tracepoints(_) => Some(1),
            Self::RawTracepoint(_) | Self::Typed(_) => Some(0),
            Self::PerfEvent => None,
        }
    }

    pub(crate) fn fetch_arguments(&self, code: &mut Assembler) -> Result<(), Error> {
        let Self::Probe { places, architecture, .. } = self else { return Ok(()) };
        prologue::fetch_arguments(code, &places[0], Registers::of(*architecture).as_ref())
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

fn probes(program: &str, point: &ProbePoint) -> Outcome<Vec<Site>> {
    let target = target(point)?;
    let architecture = target.architecture();
    let event = point.event.as_deref().unwrap_or(program);
    let is_system_call = point.target == ProbeTarget::Kernel && point.probe.starts_with("sys_");
    let wrapper = Registers::of(architecture).filter(|_| is_system_call);
    let mut groups: Vec<Vec<ProbeDefinition>> = Vec::new();
    for mut place in target.resolve(&point.probe.parse()?)? {
        place.event = tracefs_name(event);
        for argument in &mut place.arguments {
            if let Some(fetch) =
                wrapper.as_ref().and_then(|registers| registers.behind_wrapper(argument))
            {
                *argument = fetch;
            }
        }
        // A global variable is found by its distance from the probe.
        let is_relative = place.arguments.iter().any(|argument| argument.contains("@+"));
        match groups.iter_mut().find(|group| !is_relative && group[0].arguments == place.arguments)
        {
            Some(group) => group.push(place),
            None => groups.push(vec![place]),
        }
    }
    let site = |places| Site::Probe { event: event.to_owned(), places, architecture };
    Ok(groups.into_iter().map(site).collect())
}

fn target(point: &ProbePoint) -> Outcome<Target> {
    let support = Tracefs::find()?.probe_support()?;
    let mut options = Options::default();
    options.no_inlines = !point.inlines;
    if !matches!(point.target, ProbeTarget::User(_)) {
        support.require_kprobes()?;
        options.return_offsets = support.return_offsets;
    }
    let target = match &point.target {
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
