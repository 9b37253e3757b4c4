//! Settles, once, which handler each event goes to and what that is given.

use perf_session::{Architecture, Event, Recording, printable_text};
use perfdata_format::{EventKind, RecordKind, SampleType};

use super::Script;
use super::handlers::{Handlers, Signature};
use super::tracepoint::{COMMON_PARAMETERS, Tracepoint};
use crate::plan::{architecture_of, default_max_stack};
use crate::registers;

/// The handlers of records other than samples.
const SIDE_HANDLERS: [(&str, RecordKind); 5] = [
    ("auxtrace_error", RecordKind::AUXTRACE_ERROR),
    ("context_switch", RecordKind::SWITCH),
    ("context_switch", RecordKind::SWITCH_CPU_WIDE),
    ("throttle", RecordKind::THROTTLE),
    ("unthrottle", RecordKind::UNTHROTTLE),
];

pub(super) struct Plan<'r> {
    pub(super) events: Vec<EventPlan<'r>>,
    pub(super) handlers: &'r Handlers,
    pub(super) register_names: Vec<String>,
    pub(super) is_x86: bool,
}

pub(super) struct EventPlan<'r> {
    pub(super) tracepoint: Option<Tracepoint<'r>>,
    /// `None` if the script does not take the event.
    pub(super) call: Option<Call>,
    pub(super) max_stack: usize,
    /// Whether its stacks are unwound here. perf gives those frames as call sites.
    pub(super) is_unwound: bool,
    /// Whether its stacks have inlined functions and source lines.
    pub(super) has_source: bool,
    pub(super) ids: &'r [u64],
}

pub(super) enum Call {
    ProcessEvent,
    /// A tracepoint's own handler.
    Handler {
        name: String,
        takes_callchain: bool,
        takes_sample: bool,
    },
    Unhandled {
        takes_sample: bool,
    },
}

impl<'r> Plan<'r> {
    pub(super) fn new(recording: &'r Recording, script: &Script, handlers: &'r Handlers) -> Self {
        let plan_event = |event: &Event| {
            let tracepoint = Tracepoint::of(event, recording);
            let call = match &tracepoint {
                Some(tracepoint) => tracepoint_call(tracepoint, handlers),
                None if event.attr.kind == EventKind::TRACEPOINT => {
                    let name = printable_text(event.name.as_bytes());
                    log::warn!("the script gets no {name}: the recording lacks its description");
                    None
                }
                None => handlers.get("process_event").map(|_| Call::ProcessEvent),
            };
            let is_unwound = event.attr.sample_type.contains(SampleType::STACK_USER);
            EventPlan {
                tracepoint,
                call,
                max_stack: script.max_stack.unwrap_or(default_max_stack(event)),
                is_unwound,
                has_source: !script.no_inline,
                ids: &recording.metadata.events[event.index].ids,
            }
        };
        let architecture = architecture_of(recording);
        let plan = Self {
            events: recording.events.iter().map(plan_event).collect(),
            handlers,
            register_names: registers::names(architecture),
            is_x86: matches!(architecture, Architecture::X86_64 | Architecture::X86),
        };
        plan.warn_if_idle(recording);
        plan
    }

    pub(super) fn side_records(&self) -> Vec<RecordKind> {
        let handled = SIDE_HANDLERS.iter().filter(|(name, _)| self.handlers.get(name).is_some());
        handled.map(|&(_, kind)| kind).collect()
    }

    /// An empty report would look like an answer.
    fn warn_if_idle(&self, recording: &Recording) {
        let sampled = || recording.events.iter().filter(|event| !event.is_dummy());
        let is_taken = |event: &Event| self.events[event.index].call.is_some();
        if !sampled().any(is_taken) && self.side_records().is_empty() {
            let names: Vec<_> =
                sampled().map(|event| printable_text(event.name.as_bytes())).collect();
            log::warn!("the script has no handler for any recorded event: {}", names.join(", "));
        }
    }
}

fn tracepoint_call(tracepoint: &Tracepoint<'_>, handlers: &Handlers) -> Option<Call> {
    let names = [tracepoint.name.clone(), tracepoint.handler_name()];
    let own = names.into_iter().find_map(|name| Some((handlers.get(&name)?, name)));
    let Some((Signature { parameters, .. }, name)) = own else {
        let unhandled = handlers.get("trace_unhandled")?;
        return Some(Call::Unhandled { takes_sample: unhandled.parameters.len() == 4 });
    };
    // perf's manual still shows handlers from before there was a `common_callchain`.
    let after_comm = parameters.get(COMMON_PARAMETERS.len() - 1..);
    let field_names = tracepoint.fields.iter().map(|field| field.name());
    let is_old = after_comm.is_some_and(|names| names.iter().eq(field_names));
    let takes_sample = parameters.len() == COMMON_PARAMETERS.len() + tracepoint.fields.len() + 1;
    Some(Call::Handler { name, takes_callchain: !is_old, takes_sample })
}
