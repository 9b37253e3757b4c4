//! The settings that a decoder reads from `PERF_RECORD_AUXTRACE_INFO`.

use event_spec::Event;
use perf_events::{Pmu, TraceKind};
use perfdata_format::{Attr, AttrFlags, TimeConversion, TracePreamble};

use super::planning;
use crate::Plan;

const INTEL_PT: u32 = 1;
const ARM_SPE: u32 = 4;

/// Which records of context switches a recording has.
const NO_SWITCHES: u64 = 0;
const SWITCHES_OF_THREADS: u64 = 2;
const SWITCHES_OF_CPUS: u64 = 3;

pub(super) fn preamble(
    plan: &Plan,
    time_conversion: Option<TimeConversion>,
) -> Option<TracePreamble> {
    let event = planning::traces(plan).next()?;
    let pmu = event.pmu()?;
    if time_conversion.is_none() && planning::has_times(event) {
        log::warn!(
            "the kernel does not say how the clock of '{}' relates to its own, so the trace cannot \
             be matched with other records by time",
            event.name
        );
    }
    let (kind, settings) = match pmu.trace_kind()? {
        TraceKind::IntelPt => (INTEL_PT, intel_pt(plan, event, pmu, time_conversion)),
        // perf 6.1 misreads the later form, which describes each CPU.
        TraceKind::ArmSpe => (ARM_SPE, vec![pmu.kind.0.into(), (!plan.options.per_thread).into()]),
        TraceKind::Other => return None,
    };
    Some(TracePreamble { time_conversion, kind, settings })
}

fn intel_pt(plan: &Plan, event: &Event, pmu: &Pmu, time: Option<TimeConversion>) -> Vec<u64> {
    let bits_of = |term| {
        let mut attr = Attr::default();
        pmu.term(term).iter().for_each(|format| format.store(&mut attr, u64::MAX));
        attr.config
    };
    let number = |text: &str| text.parse().unwrap_or(0);
    let crystal_ratio = pmu.property("tsc_art_ratio").unwrap_or_default();
    let (numerator, denominator) = crystal_ratio.split_once(':').unwrap_or_default();
    let TimeConversion { time_shift, time_mult, time_zero, .. } = time.unwrap_or_default();
    let filter = event.filter.as_deref().unwrap_or_default();

    let mut words = vec![
        pmu.kind.0.into(),
        time_shift,
        time_mult,
        time_zero,
        time.is_some().into(),
        bits_of("tsc"),
        bits_of("noretcomp"),
        switches(plan),
        plan.options.snapshots.is_some().into(),
        (!plan.options.per_thread).into(),
        bits_of("mtc"),
        bits_of("mtc_period"),
        number(numerator),
        number(denominator),
        bits_of("cyc"),
        number(&pmu.property("max_nonturbo_ratio").unwrap_or_default()),
        filter.len() as u64,
    ];
    if !filter.is_empty() {
        let mut text = filter.as_bytes().to_vec();
        text.resize((filter.len() + 1).next_multiple_of(8), 0);
        words.extend(text.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)));
    }
    words.push(number(&pmu.capability("event_trace").unwrap_or_default()));
    words
}

fn switches(plan: &Plan) -> u64 {
    let is_recorded = |event: &Event| event.attr.flags.contains(AttrFlags::CONTEXT_SWITCH);
    if plan.options.per_thread || !plan.events().any(is_recorded) {
        NO_SWITCHES
    } else if plan.watches_cpus() {
        SWITCHES_OF_CPUS
    } else {
        SWITCHES_OF_THREADS
    }
}
