//! What a recording says about its events and its machine.

use perf_events::CpuList;
use perfdata_format::{
    ClockReference, Compression, CpuCount, Event, FeatureId, Features, Group, HybridPmu, Metadata,
    PmuMapping,
};
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};
use tracepoint_format::TracingDataBuilder;

use crate::counters::Counters;
use crate::{Error, Plan, procfs};

pub(crate) fn metadata(plan: &Plan, counters: &Counters) -> Result<Metadata, Error> {
    let mut metadata = Metadata::default();
    for (index, event) in plan.events().enumerate() {
        metadata.events.push(Event::new(&event.name, event.attr.clone(), counters.ids(index)));
    }
    let features = &mut metadata.features;
    describe_machine(plan, features);
    features.version = Some(env!("CARGO_PKG_VERSION").to_owned());
    features.command_line = non_empty(plan.options.command_line.clone());
    features.compression = plan.options.compression.map(Compression::zstd);
    features.groups = non_empty(groups(plan));
    features.tracing_data = tracing_data(plan)?;
    if !plan.options.branches.is_empty() {
        features.other.insert(FeatureId::BRANCH_STACK, Vec::new());
    }
    if let Some(clock) = plan.clock {
        let nanoseconds = |time: Timespec| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64;
        features.clock_resolution = Some(nanoseconds(clock_getres(clock.0)));
        features.clock_reference = Some(ClockReference {
            version: 1,
            clockid: clock.0 as u32,
            wall_time: nanoseconds(clock_gettime(ClockId::Realtime)),
            clock_time: nanoseconds(clock_gettime(clock.0)),
        });
    }
    Ok(metadata)
}

fn describe_machine(plan: &Plan, features: &mut Features) {
    let system = rustix::system::uname();
    let text = |name: &std::ffi::CStr| Some(name.to_string_lossy().into_owned());
    features.hostname = text(system.nodename());
    features.os_release = text(system.release());
    features.arch = text(system.machine());

    let online = &plan.host.online_cpus;
    let present: CpuList =
        procfs::text("/sys/devices/system/cpu/present").parse().unwrap_or_default();
    let available = present.iter().chain(online.iter()).max().map_or(0, |last| last + 1);
    features.cpu_count = Some(CpuCount { available, online: online.iter().len() as u32 });
    features.cpu_description =
        procfs::field(&procfs::text("/proc/cpuinfo"), "model name").map(str::to_owned);
    features.total_memory = procfs::field(&procfs::text("/proc/meminfo"), "MemTotal")
        .and_then(|total| total.trim_end_matches(" kB").parse().ok());

    let pmus = plan.catalogue().pmus();
    let mappings = pmus.iter().map(|pmu| PmuMapping { kind: pmu.kind.0, name: pmu.name.clone() });
    features.pmu_mappings = non_empty(mappings.collect());
    let cores = pmus.iter().filter(|pmu| pmu.is_core).filter_map(|pmu| {
        Some(HybridPmu { pmu: pmu.name.clone(), cpus: pmu.cpus.as_ref()?.to_string() })
    });
    features.hybrid_pmus = Some(cores.collect::<Vec<_>>()).filter(|cores| cores.len() > 1);
}

fn groups(plan: &Plan) -> Vec<Group> {
    let (mut groups, mut leader) = (Vec::new(), 0);
    for group in &plan.groups {
        let members = group.events.len() as u32;
        if members > 1 {
            let name = group.name.as_deref().unwrap_or("{anon_group}").to_owned();
            groups.push(Group { name, leader, members });
        }
        leader += members;
    }
    groups
}

fn tracing_data(plan: &Plan) -> Result<Option<Vec<u8>>, Error> {
    let mut tracepoints = plan.events().filter_map(|event| event.tracepoint.as_ref()).peekable();
    if tracepoints.peek().is_none() {
        return Ok(None);
    }
    let tracefs = plan.catalogue().tracefs()?;
    let shared = tracefs.shared_formats()?;
    let mut builder = TracingDataBuilder::new(plan.host.page_size as u32);
    builder.header_page(&shared.header_page).header_event(&shared.header_event);
    builder.printk_formats(&shared.printk_formats);
    for tracepoint in tracepoints {
        builder.add_format(&tracepoint.system, &tracefs.format(tracepoint)?);
    }
    Ok(Some(builder.build()))
}

fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    Some(items).filter(|items| !items.is_empty())
}
