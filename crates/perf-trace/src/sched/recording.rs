//! What to record for the views, which is what `perf sched record` does.

use event_spec::{CallGraph, EventList};
use perf_record::Options;
use perfdata_format::SampleType;

/// The views show the stacks of these.
const WITH_STACKS: [&str; 3] = ["sched_switch", "sched_waking", "sched_wakeup_new"];

const OTHERS: [&str; 3] = ["sched_stat_runtime", "sched_process_fork", "sched_migrate_task"];

/// Only kernels built with `CONFIG_SCHEDSTATS` have these, and no view needs them.
const STATISTICS: [&str; 3] = ["sched_stat_wait", "sched_stat_sleep", "sched_stat_iowait"];

/// Adds the scheduler's tracepoints to a recording, with what the views need of each sample. The
/// recording should be of the whole system.
pub fn prepare_recording(
    events: &mut EventList,
    options: &mut Options,
) -> Result<(), event_spec::Error> {
    let copies_stacks =
        matches!(options.call_graph, CallGraph::Dwarf { .. } | CallGraph::Unwind { .. });
    let present = events.catalogue().tracefs()?.matching("sched", "sched_stat_*")?;
    let is_present = |name: &&str| present.iter().any(|tracepoint| tracepoint.name == *name);
    for name in
        WITH_STACKS.into_iter().chain(OTHERS).chain(STATISTICS.into_iter().filter(is_present))
    {
        for mut event in events.look_up(&format!("sched:{name}"))? {
            // Chains are cheap, and perf 6.1 shows them only if every event has them.
            if copies_stacks && !WITH_STACKS.contains(&name) {
                event.overrides.call_graph = Some(CallGraph::None);
            }
            events.push(event);
        }
    }
    // Without a period, `sched_stat_runtime` gives a sample for each nanosecond that it counts.
    options.sample_fields |= SampleType::TIME | SampleType::CPU | SampleType::PERIOD;
    Ok(())
}
