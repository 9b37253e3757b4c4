//! Finds what to time, and plans its events.

use std::path::Path;

use event_spec::{CallGraph, Catalogue, Event, EventList};
use perf_events::Host;
use perf_record::{Options, Plan, RegisterSet};
use perf_session::printable_text;
use perfdata_format::AttrFlags;
use probe_resolver::{Probe, Target};
use tracefs::{ProbeDefinition, ProbeKind};

use super::LatencyError;
use super::span::Span;
use super::system_calls::SystemCalls;

/// Each call copies this much, so it is less than a sampled stack gets.
const STACK_BYTES: u32 = 8 << 10;

/// The functions to time. System calls, or the span between two tracepoints, can stand for them.
#[derive(Debug)]
pub struct Functions {
    pub(super) names: Vec<String>,
    pub(super) subject: Subject,
    pub(super) slowest: usize,
}

#[derive(Debug)]
pub(super) enum Subject {
    Probed {
        /// By function, the return probe at each of its copies.
        places: Vec<Vec<ProbeDefinition>>,
        is_user: bool,
    },
    SystemCalls(SystemCalls),
    Span(Span),
}

impl Functions {
    /// Looks for names or globs in a binary, or else in the kernel. The stacks of the `slowest`
    /// calls will be kept.
    pub fn find(
        binary: Option<&Path>,
        patterns: &[String],
        slowest: usize,
    ) -> Result<Self, LatencyError> {
        let (catalogue, mut options) =
            (Catalogue::of_this_machine(), probe_resolver::Options::default());
        if let Some(name) = patterns.iter().find(|name| is_tracepoint(&catalogue, name.trim())) {
            return Err(LatencyError::Tracepoint(name.trim().to_owned()));
        }
        let target = match binary {
            Some(binary) => Target::user(binary, &options)?,
            None => {
                let support = catalogue.tracefs()?.probe_support()?;
                support.require_kprobes().map_err(|_| LatencyError::NoKprobes)?;
                options.return_offsets = support.return_offsets;
                Target::kernel(&options)?
            }
        };
        if !target.can_run_here() {
            return Err(LatencyError::ForeignCode(target.to_string()));
        }
        let (mut names, mut places) = (Vec::new(), Vec::new());
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            for place in target.resolve(&pattern.parse::<Probe>()?.into_return())? {
                let description =
                    target.describe(&place).filter(|_| pattern.contains(['*', '?', '[']));
                let name = description.as_ref().and_then(|text| text.split("%return").next());
                // A C++ thunk that has its method's body is one more copy of the method.
                let name = name.and_then(|name| name.rsplit(" thunk to ").next());
                let name = printable_text(name.unwrap_or(pattern).as_bytes());
                add_place(&mut names, &mut places, name, place);
            }
        }
        Ok(Self { names, subject: Subject::Probed { places, is_user: binary.is_some() }, slowest })
    }

    /// Looks for names or globs among this machine's system calls, as strace spells them.
    pub fn system_calls(patterns: &[String], slowest: usize) -> Result<Self, LatencyError> {
        let found = SystemCalls::find(patterns)?;
        let names = found.calls.iter().map(|call| call.name.to_owned()).collect();
        Ok(Self { names, subject: Subject::SystemCalls(found), slowest })
    }

    /// Takes the time from a hit of one tracepoint or probe to the next of another as a call.
    ///
    /// The two are paired in each thread, or else where the fields of `pair_by` are equal. Each of
    /// those is a name that both have, or the two names with `=` between them.
    pub fn between(
        from: &str,
        to: &str,
        pair_by: &[String],
        slowest: usize,
    ) -> Result<Self, LatencyError> {
        let span = Span::find(from, to, pair_by)?;
        Ok(Self { names: vec![span.name()], subject: Subject::Span(span), slowest })
    }

    /// A function's entry is event `2 * N`, and its return the next. All system calls share the
    /// first two events.
    pub fn plan(&self, mut options: Options, host: Host) -> Result<Plan, LatencyError> {
        let mut events = match &self.subject {
            Subject::Probed { places, is_user } => {
                if *is_user {
                    options.user_registers = RegisterSet::stack_pointer();
                }
                probe_events(places)
            }
            Subject::SystemCalls(calls) => {
                // A register comes with its width, which tells a 32-bit program.
                options.user_registers = RegisterSet::stack_pointer();
                // At an entry, the kernel's frames are always the same.
                options.event_flags |= AttrFlags::EXCLUDE_CALLCHAIN_KERNEL;
                calls.events(Catalogue::of_this_machine())?
            }
            Subject::Span(span) => {
                span.warn(options.target == perf_record::Target::System);
                span.events.clone()
            }
        };
        for entry in events.iter_mut().step_by(2).filter(|_| self.slowest > 0) {
            entry.overrides.call_graph = Some(CallGraph::Dwarf { stack_size: STACK_BYTES });
        }
        let mut list = EventList::new(Catalogue::of_this_machine());
        events.into_iter().for_each(|event| list.push(event));
        options.no_bpf_events = true;
        Ok(Plan::new(list, options, host)?)
    }

    /// Whether the function at this position has a row even if it was never called.
    pub(super) fn is_always_shown(&self, position: usize) -> bool {
        match &self.subject {
            Subject::SystemCalls(found) => found.calls[position].is_named,
            _ => true,
        }
    }
}

fn probe_events(places: &[Vec<ProbeDefinition>]) -> Vec<Event> {
    let mut events = Vec::new();
    for (number, places) in places.iter().enumerate() {
        // The entries are made from the returns, as inlined copies have only the former.
        for (kind, name) in [(ProbeKind::Instruction, "entry"), (ProbeKind::Return, "return")] {
            let mut places = places.clone();
            for place in &mut places {
                (place.kind, place.event) = (kind, format!("{name}_{number}"));
            }
            let mut event = Event::of_probe(places[0].clone());
            event.probe = places;
            events.push(event);
        }
    }
    events
}

fn add_place(
    names: &mut Vec<String>,
    places: &mut Vec<Vec<ProbeDefinition>>,
    name: String,
    place: ProbeDefinition,
) {
    if places.iter().flatten().any(|known| known.place == place.place) {
        return;
    }
    match names.iter().position(|known| *known == name) {
        Some(position) => places[position].push(place),
        None => {
            names.push(name);
            places.push(vec![place]);
        }
    }
}

fn is_tracepoint(catalogue: &Catalogue, pattern: &str) -> bool {
    // A C++ or Rust path has two colons.
    let parts = pattern.split_once(':').filter(|(_, name)| !name.contains(':'));
    let Some(((system, name), tracefs)) = parts.zip(catalogue.tracefs().ok()) else { return false };
    tracefs.matching(system, name).is_ok_and(|found| !found.is_empty())
}
