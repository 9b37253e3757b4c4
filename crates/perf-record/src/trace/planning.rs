//! What a hardware trace changes in a plan, and what it cannot be combined with.

use event_spec::{CallGraph, Event, Rate};
use perf_events::{Pmu, TraceKind};
use perfdata_format::{AttrFlags, SampleType};

use super::{TraceObstacle, address_filter};
use crate::{BufferSize, Error, Options, Plan};

const LARGE_AREA: u64 = 4 << 20;
/// Leaves room for the other buffers in what any user may lock.
const SMALL_AREA: u64 = 128 << 10;
const LARGEST_AREA: u64 = 2 << 30;
/// The longest of the least intervals that Arm allows, for a PMU that does not state its own.
const SAFE_SPE_INTERVAL: u64 = 4096;

/// The events that trace. There are several if the CPUs have different PMUs for it.
pub(crate) fn traces(plan: &Plan) -> impl Iterator<Item = &Event> {
    plan.events().filter(|event| event.trace_kind().is_some())
}

pub(crate) fn conflict(how: &'static str, reason: &'static str) -> Error {
    TraceObstacle::Conflict { how, reason }.into()
}

/// Settles all about a trace that does not depend on the events' attributes.
pub(crate) fn prepare(plan: &mut Plan) -> Result<(), Error> {
    if !plan.has_trace() {
        return match plan.options {
            Options { snapshots: Some(_), .. } => Err(TraceObstacle::NoTrace("--snapshot").into()),
            Options { trace_buffer_size: Some(_), .. } => {
                Err(TraceObstacle::NoTrace("the second size of -m").into())
            }
            _ => Ok(()),
        };
    }
    check_events(plan)?;
    check_options(plan)?;
    // The kernel relates a trace's clock only to its own.
    plan.clock = None;
    // Only decoding would tell which files ran.
    plan.options.keeps_unsampled_files = true;
    plan.trace_pages = choose_pages(plan)?;
    let watches_cpus = plan.watches_cpus();
    for event in plan.placed.groups.iter_mut().flat_map(|group| &mut group.events) {
        if let (Some(_), Some(pmu), Some(text)) = (event.trace_kind(), event.pmu(), &event.filter) {
            event.filter = Some(address_filter::for_kernel(text, pmu, watches_cpus)?);
        }
    }
    Ok(())
}

fn check_events(plan: &Plan) -> Result<(), Error> {
    let is_trace = |event: &Event| event.trace_kind().is_some();
    let groups = plan.placed.groups.iter().filter(|group| group.events.iter().any(is_trace));
    let groups = Vec::from_iter(groups);
    for (position, group) in groups.iter().enumerate() {
        let [event] = &group.events[..] else {
            return Err(conflict("in a group", "it counts nothing; give it an -e of its own"));
        };
        if let (Some(TraceKind::Other), Some(pmu)) = (event.trace_kind(), event.pmu()) {
            return Err(TraceObstacle::UnknownKind(pmu.name.clone()).into());
        }
        if let Some(rival) = groups[..position].iter().find(|earlier| {
            plan.options.per_thread || !earlier.cpus.intersection(&group.cpus).is_empty()
        }) {
            let (first, second) = (rival.events[0].name.clone(), event.name.clone());
            return Err(TraceObstacle::TwoTraces(first, second).into());
        }
        let terms = &event.overrides;
        if terms.call_graph.is_some() || terms.branches.is_some() || event.sample_read {
            return Err(conflict("with stacks or counts of its own", "it writes no samples"));
        }
    }
    Ok(())
}

fn check_options(plan: &Plan) -> Result<(), Error> {
    let options = &plan.options;
    let unwinds = plan.events().any(|event| {
        matches!(event.overrides.call_graph.unwrap_or(options.call_graph), CallGraph::Unwind { .. })
    });
    let is_alone = traces(plan).count() == plan.events().count();
    let is_intel = traces(plan).any(|event| event.trace_kind() == Some(TraceKind::IntelPt));
    let has_rate = options.rate.is_some() && is_alone
        || traces(plan).any(|event| event.overrides.rate.is_some());
    let has_frequency = matches!(options.rate, Some(Rate::Frequency(_))) && is_alone
        || traces(plan).any(|event| matches!(event.overrides.rate, Some(Rate::Frequency(_))));
    let has_stacks = options.call_graph != CallGraph::default() || !options.branches.is_empty();
    let has_registers = options.user_registers.0 | options.interrupt_registers.0 != 0;
    let of_any_record =
        SampleType::TIME | SampleType::CPU | SampleType::IDENTIFIER | SampleType::CGROUP;
    let has_fields = is_intel && !of_any_record.contains(options.sample_fields);
    let lacks_times = plan.events().any(|event| event.overrides.time == Some(false));
    let conflicts = [
        (options.compression.is_some(), "with -z", "perf reads a trace only uncompressed"),
        (options.output.overwrite, "with --overwrite", "--snapshot keeps the latest of a trace"),
        (options.output.is_series(), "into a series of files", "it is decoded from its start"),
        (options.clock.is_some(), "with -k", "its times convert only to the kernel's own clock"),
        (options.off_cpu, "with --off-cpu", "that rewrites the records that decoding needs"),
        (unwinds, "with --call-graph unwind", "that rewrites the records that decoding needs"),
        (options.no_samples, "with --no-samples", "nothing would be traced"),
        (lacks_times, "with time=0", "decoding orders the mappings by their times"),
        (is_intel && has_rate, "at a rate", "Intel PT has every branch; leave out the rate"),
        (has_frequency, "at a frequency", "Arm SPE counts operations; give a period with -c"),
        (
            is_alone && (has_stacks || has_registers || has_fields),
            "with stacks, registers or other fields of samples",
            "it writes no samples; add an event that does, such as -e task-clock",
        ),
    ];
    let found = conflicts.into_iter().find(|(applies, ..)| *applies);
    found.map_or(Ok(()), |(_, how, reason)| Err(conflict(how, reason)))
}

fn choose_pages(plan: &Plan) -> Result<usize, TraceObstacle> {
    let page_size = plan.placed.host.page_size.max(1) as u64;
    let snapshot_size = plan.options.snapshots.and_then(|snapshots| snapshots.size);
    let bytes = match (plan.options.trace_buffer_size, snapshot_size) {
        (Some(BufferSize::Pages(pages)), _) => pages.saturating_mul(page_size),
        (Some(BufferSize::Bytes(bytes)), _) | (None, Some(bytes)) => bytes,
        (None, None) if plan.placed.host.unlimited_buffers => LARGE_AREA,
        (None, None) => SMALL_AREA,
    };
    // One page is drained while the other fills.
    let is_too_small = bytes <= page_size && plan.options.snapshots.is_none();
    if is_too_small || bytes > LARGEST_AREA {
        return Err(TraceObstacle::BufferSize);
    }
    let pages = bytes.div_ceil(page_size).next_power_of_two();
    if snapshot_size.is_some_and(|size| size > pages * page_size) {
        return Err(TraceObstacle::SnapshotTooLarge);
    }
    Ok(pages as usize)
}

/// Fills in the attribute of an event that traces.
pub(crate) fn configure(plan: &Plan, event: &mut Event) {
    let Some(pmu) = event.pmu().cloned() else { return };
    let (options, attr) = (&plan.options, &mut event.attr);
    attr.flags |= options.event_flags;
    attr.sample_type |= SampleType::IDENTIFIER;
    attr.sample_period = 1;
    if options.snapshots.is_none() {
        // Waking at a quarter leaves three for the time that the recorder takes to come.
        attr.aux_watermark = (plan.trace_pages * plan.placed.host.page_size / 4) as u32;
    }
    if pmu.trace_kind() != Some(TraceKind::ArmSpe) {
        return;
    }
    attr.sample_period = match (event.overrides.rate, options.rate) {
        (Some(Rate::Period(period)), _) | (None, Some(Rate::Period(period))) => period,
        _ => least_interval(&pmu),
    };
    // The samples that are made of the trace take their fields from these.
    attr.sample_type |= SampleType::DATA_SRC | options.sample_fields;
    let mut turn_on = |term| pmu.term(term).iter().for_each(|format| format.store(attr, 1));
    if !options.per_thread {
        turn_on("ts_enable");
    }
    if options.sample_fields.contains(SampleType::PHYS_ADDR) {
        turn_on("pa_enable");
    }
    if pmu.term("pa_enable").is_some_and(|format| format.load(attr) == 1) {
        attr.sample_type |= SampleType::PHYS_ADDR;
    }
}

fn least_interval(pmu: &Pmu) -> u64 {
    let stated = pmu.capability("min_interval").and_then(|text| text.parse().ok());
    stated.unwrap_or(SAFE_SPE_INTERVAL)
}

/// Whether the trace has times of its own.
pub(super) fn has_times(event: &Event) -> bool {
    let term = event.pmu().and_then(|pmu| pmu.term("tsc").or_else(|| pmu.term("ts_enable")));
    term.is_some_and(|format| format.load(&event.attr) == 1)
}

/// The further kinds of record that decoding this event needs.
pub(crate) fn tracking_flags(plan: &Plan, event: &Event) -> AttrFlags {
    let mut flags = AttrFlags::empty();
    if event.trace_kind().is_none() {
        return flags;
    }
    flags.set(AttrFlags::CONTEXT_SWITCH, !plan.options.per_thread && has_times(event));
    // Changes to the kernel's code are told only to those who watch the thread that makes them.
    let follows_kernel = event.trace_kind() == Some(TraceKind::IntelPt)
        && !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL);
    // They came three releases before build IDs.
    let is_told = plan.watches_cpus() && plan.placed.host.features.build_ids;
    flags.set(AttrFlags::TEXT_POKE, follows_kernel && is_told);
    flags
}
