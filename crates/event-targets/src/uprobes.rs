//! Keeps the recorded uprobes from losing hits when a thread or child ends.

use perf_events::Counter;
use perfdata_format::AttrFlags;

use crate::Placement;

/// Idle events to keep for as long as the recording. Without them it still works as perf's does.
pub(crate) fn hold(placement: &Placement, threads: &[u32]) -> Vec<Counter> {
    let inherited =
        placement.events().filter(|event| event.attr.flags.contains(AttrFlags::INHERIT));
    let tracepoints: Vec<_> = inherited
        .filter_map(|event| Some((event.tracepoint.as_ref()?, event.attr.config)))
        .collect();
    if tracepoints.is_empty() {
        return Vec::new();
    }
    let probes =
        placement.catalogue().tracefs().and_then(|tracefs| tracefs.probes()).unwrap_or_default();
    let any_cpu = placement.host.online_cpus.iter().next().unwrap_or(0);
    let uprobes = tracepoints.into_iter().filter(|(event, _)| {
        probes.iter().any(|probe| probe.file().is_some() && probe.raises(event))
    });
    let held = uprobes.filter_map(|(event, id)| {
        let held = perf_events::hold_uprobe(id, threads, any_cpu);
        held.inspect_err(|error| {
            log::warn!("{event} may miss hits after a thread or child ends: {error}")
        })
        .ok()
    });
    held.flatten().collect()
}
