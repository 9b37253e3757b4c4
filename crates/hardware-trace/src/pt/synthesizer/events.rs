//! The events that the options ask of a trace, in perf's order.

use perfdata_format::{EventKind, Metadata, SampleType};

use crate::pt::settings::Settings;
use crate::records::{EventId, Events};
use crate::{BranchFlags, ExactCount, SYNTHESIZED, SynthesizedEvent, TraceOptions};

const CYCLES: (EventKind, u64) = (EventKind::HARDWARE, 0);
const INSTRUCTIONS: (EventKind, u64) = (EventKind::HARDWARE, 1);
const BRANCHES: (EventKind, u64) = (EventKind::HARDWARE, 4);
/// The bit of the traced event's `config` that turns on the packets about sleep.
const POWER_EVENTS: u64 = 1 << 4;

pub(super) struct PtEvents {
    pub(super) branches: Option<EventId>,
    /// A branch is a sample if it has any of these.
    pub(super) branch_kinds: BranchFlags,
    pub(super) instructions: Option<EventId>,
    pub(super) cycles: Option<EventId>,
    pub(super) transactions: Option<EventId>,
    /// By the number of the [`SynthesizedEvent`].
    pub(super) others: [Option<EventId>; SynthesizedEvent::ALL.len()],
    pub(super) exact_instructions: Option<EventId>,
    pub(super) exact_calls: Option<EventId>,
}

impl PtEvents {
    pub(super) fn new(settings: &Settings, options: &TraceOptions) -> (Self, Metadata) {
        let mut events =
            Events::new(&settings.traced, settings.clock.is_some(), settings.is_per_cpu);
        let mut history = SampleType::ADDR;
        history.set(SampleType::CALLCHAIN, options.call_chain.is_some());
        history.set(SampleType::BRANCH_STACK, options.last_branches.is_some());
        let mut add = |is_wanted: bool, name, identity, more| {
            is_wanted.then(|| events.add(name, identity, more))
        };

        let mut branch_kinds = BranchFlags::empty();
        branch_kinds
            .set(BranchFlags::CALL | BranchFlags::ASYNC | BranchFlags::TRACE_END, options.calls);
        branch_kinds.set(BranchFlags::RETURN | BranchFlags::TRACE_BEGIN, options.returns);
        if branch_kinds.is_empty() {
            branch_kinds = BranchFlags::all();
        }
        let is_exact = |count| options.exact == Some(count);
        let chosen = Self {
            branches: add(options.has_branches(), None, BRANCHES, SampleType::ADDR),
            branch_kinds,
            instructions: add(options.instructions, None, INSTRUCTIONS, history),
            cycles: add(options.cycles, None, CYCLES, history),
            transactions: add(options.transactions, Some("transactions"), INSTRUCTIONS, history),
            others: Default::default(),
            exact_instructions: add(
                is_exact(ExactCount::Instructions),
                Some("instructions"),
                INSTRUCTIONS,
                SampleType::CALLCHAIN,
            ),
            exact_calls: add(
                is_exact(ExactCount::Calls),
                Some("calls"),
                INSTRUCTIONS,
                SampleType::CALLCHAIN,
            ),
        };
        let others = SynthesizedEvent::ALL.map(|event| {
            let is_wanted = match event {
                SynthesizedEvent::Ptwrite => options.ptwrites,
                SynthesizedEvent::CoreBusRatio | SynthesizedEvent::Synchronisation => {
                    options.power_events
                }
                _ => options.power_events && settings.traced.config & POWER_EVENTS != 0,
            };
            add(
                is_wanted,
                Some(event.name()),
                (SYNTHESIZED, event as u64),
                history | SampleType::RAW,
            )
        });
        (Self { others, ..chosen }, events.metadata)
    }
}
