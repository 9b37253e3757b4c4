//! What a recording says about how its trace was made.

use perfdata_format::{
    Attr, AttrFlags, CpuCount, Event, EventKind, Metadata, PmuMapping, SampleType,
};

use super::clock::{MTC_BIT, NOMINAL_RATIO, TIME_MULTIPLIER, TIME_SHIFT, TIME_ZERO, TSC_PER_CTC};
use super::{Buffers, CPUS, Draining, Timing, TraceRecording};
use crate::SteppedRun;
use crate::steps::Mapping;

/// The positions of the events.
pub(super) const TRACE_EVENT: usize = 0;
pub(super) const TRACKING_EVENT: usize = 1;

const PMU_TYPE: u32 = 8;
const DUMMY_CONFIG: u64 = 9;

/// The bits of the event's `config`, which are those of the register `IA32_RTIT_CTL`.
const TRACE_ENABLE: u64 = 1 << 0;
const CYC_ENABLE: u64 = 1 << 1;
const POWER_EVENT_ENABLE: u64 = 1 << 4;
const FUP_ON_PTW: u64 = 1 << 5;
const MTC_ENABLE: u64 = 1 << 9;
const TSC_ENABLE: u64 = 1 << 10;
const DISABLE_RETURN_COMPRESSION: u64 = 1 << 11;
const PTW_ENABLE: u64 = 1 << 12;
const BRANCH_ENABLE: u64 = 1 << 13;
const MTC_FREQUENCY_SHIFT: u64 = 14;

pub(super) fn event_id(event: usize, buffer: usize) -> u64 {
    (100 * (event + 1) + buffer) as u64
}

pub(super) fn metadata(options: &TraceRecording, run: &SteppedRun, buffers: usize) -> Metadata {
    let is_per_cpu = options.buffers != Buffers::PerThread;
    let mut trace = Attr::default();
    (trace.kind, trace.config, trace.sample_period) = (EventKind(PMU_TYPE), config(options), 1);
    trace.flags = AttrFlags::SAMPLE_ID_ALL | AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
    trace.sample_type = SampleType::IP | SampleType::TID | SampleType::IDENTIFIER;
    trace.sample_type.set(SampleType::TIME, options.timing != Timing::Timeless);
    trace.sample_type.set(SampleType::CPU, is_per_cpu);

    let mut tracking = trace.clone();
    (tracking.kind, tracking.config) = (EventKind::SOFTWARE, DUMMY_CONFIG);
    tracking.flags |= AttrFlags::MMAP | AttrFlags::MMAP2 | AttrFlags::COMM | AttrFlags::TASK;
    tracking.flags.set(AttrFlags::CONTEXT_SWITCH, is_per_cpu);

    let ids = |event| (0..buffers).map(|buffer| event_id(event, buffer)).collect();
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("intel_pt//u", trace, ids(TRACE_EVENT)));
    metadata.events.push(Event::new("dummy:u", tracking, ids(TRACKING_EVENT)));

    let features = &mut metadata.features;
    features.arch = Some("x86_64".into());
    // This tells a reader that its own vDSO is the one that ran.
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    features.os_release = Some(release.trim().into());
    features.cpu_id = Some("GenuineIntel,6,78,3".into());
    let mut cpus = CpuCount::default();
    (cpus.available, cpus.online) = (CPUS as u32, CPUS as u32);
    features.cpu_count = Some(cpus);
    let mut pmu = PmuMapping::default();
    (pmu.kind, pmu.name) = (PMU_TYPE, "intel_pt".into());
    features.pmu_mappings = Some(vec![pmu]);
    features.build_ids = Some(run.mappings.iter().filter_map(Mapping::build_id_entry).collect());
    metadata
}

fn config(options: &TraceRecording) -> u64 {
    let choices = [
        (options.timing >= Timing::Tsc, TSC_ENABLE),
        (options.timing >= Timing::Mtc, MTC_ENABLE | MTC_BIT << MTC_FREQUENCY_SHIFT),
        (options.timing >= Timing::Cyc, CYC_ENABLE),
        (!options.compresses_returns, DISABLE_RETURN_COMPRESSION),
        (options.has_power_events, POWER_EVENT_ENABLE),
        (options.locates_ptwrites, FUP_ON_PTW),
    ];
    let chosen = choices.iter().filter(|(is_chosen, _)| *is_chosen).map(|(_, bits)| bits);
    TRACE_ENABLE | BRANCH_ENABLE | PTW_ENABLE | chosen.sum::<u64>()
}

/// The body of the `TIME_CONV` record.
pub(super) fn time_conversion() -> [u64; 3] {
    [TIME_SHIFT, TIME_MULTIPLIER, TIME_ZERO]
}

/// The body of the `AUXTRACE_INFO` record, in the order in which `perf report -D` lists it.
pub(super) fn trace_info(options: &TraceRecording) -> [u64; 18] {
    let (intel_pt, has_time_zero, filter_length) = (1, 1, 0);
    let switch_records = match options.buffers {
        Buffers::PerThread => 0,
        Buffers::PerCpu => 2,
        Buffers::PerCpuWithAllSwitches => 3,
    };
    let (tsc_numerator, ctc_denominator) = (2 * TSC_PER_CTC, 2);
    [
        intel_pt,
        PMU_TYPE.into(),
        TIME_SHIFT,
        TIME_MULTIPLIER,
        TIME_ZERO,
        has_time_zero,
        TSC_ENABLE,
        DISABLE_RETURN_COMPRESSION,
        switch_records,
        matches!(options.draining, Draining::Snapshots { .. }).into(),
        (options.buffers != Buffers::PerThread).into(),
        MTC_ENABLE,
        0xf << MTC_FREQUENCY_SHIFT,
        tsc_numerator,
        ctc_denominator,
        CYC_ENABLE,
        NOMINAL_RATIO.into(),
        filter_length,
    ]
}
