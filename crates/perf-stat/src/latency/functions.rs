//! Finds the functions, and plans their probes.

use std::path::Path;

use event_spec::{CallGraph, Catalogue, Event, EventList};
use perf_events::Host;
use perf_record::{Options, Plan, RegisterSet};
use perf_session::printable_text;
use probe_resolver::{Probe, Target};
use tracefs::{ProbeDefinition, ProbeKind};

use super::LatencyError;

/// Each call copies this much, so it is less than a sampled stack gets.
const STACK_BYTES: u32 = 8 << 10;

/// The functions to time.
#[derive(Debug)]
pub struct Functions {
    pub(super) names: Vec<String>,
    /// By function, the return probe at each of its copies.
    places: Vec<Vec<ProbeDefinition>>,
    is_user: bool,
    pub(super) slowest: usize,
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
        let mut functions =
            Self { names: Vec::new(), places: Vec::new(), is_user: binary.is_some(), slowest };
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            for place in target.resolve(&pattern.parse::<Probe>()?.into_return())? {
                let description =
                    target.describe(&place).filter(|_| pattern.contains(['*', '?', '[']));
                let name = description.as_ref().and_then(|text| text.split("%return").next());
                // A C++ thunk that has its method's body is one more copy of the method.
                let name = name.and_then(|name| name.rsplit(" thunk to ").next());
                functions.add(printable_text(name.unwrap_or(pattern).as_bytes()), place);
            }
        }
        Ok(functions)
    }

    /// A function's entry is event `2 * N`, and its return the next.
    pub fn plan(&self, mut options: Options, host: Host) -> Result<Plan, LatencyError> {
        let mut events = EventList::new(Catalogue::of_this_machine());
        for (number, places) in self.places.iter().enumerate() {
            // The entries are made from the returns, as inlined copies have only the former.
            for (kind, name) in [(ProbeKind::Instruction, "entry"), (ProbeKind::Return, "return")] {
                let mut places = places.clone();
                for place in &mut places {
                    (place.kind, place.event) = (kind, format!("{name}_{number}"));
                }
                let mut event = Event::of_probe(places[0].clone());
                event.probe = places;
                if self.slowest > 0 && kind == ProbeKind::Instruction {
                    event.overrides.call_graph = Some(CallGraph::Dwarf { stack_size: STACK_BYTES });
                }
                events.push(event);
            }
        }
        if self.is_user {
            options.user_registers = RegisterSet::stack_pointer();
        }
        options.no_bpf_events = true;
        Ok(Plan::new(events, options, host)?)
    }

    fn add(&mut self, name: String, place: ProbeDefinition) {
        if self.places.iter().flatten().any(|known| known.place == place.place) {
            return;
        }
        match self.names.iter().position(|known| *known == name) {
            Some(position) => self.places[position].push(place),
            None => {
                self.names.push(name);
                self.places.push(vec![place]);
            }
        }
    }
}

fn is_tracepoint(catalogue: &Catalogue, pattern: &str) -> bool {
    // A C++ or Rust path has two colons.
    let parts = pattern.split_once(':').filter(|(_, name)| !name.contains(':'));
    let Some(((system, name), tracefs)) = parts.zip(catalogue.tracefs().ok()) else { return false };
    tracefs.matching(system, name).is_ok_and(|found| !found.is_empty())
}
