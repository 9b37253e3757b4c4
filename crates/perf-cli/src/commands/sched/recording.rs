//! What `sched record` and the views that record for themselves have in common.

use anyhow::{anyhow, ensure};
use event_spec::{EventList, Rate};
use perf_record::{Options, Target};
use perf_trace::sched;

/// Adds the scheduler's events to a recording, and widens it to the whole system.
pub(super) fn prepare(events: &mut EventList, options: &mut Options) -> anyhow::Result<()> {
    ensure!(
        matches!(options.rate, None | Some(Rate::Period(1))),
        "every switch must be recorded, so leave out -F and -c. Another event can have a rate of \
         its own, as in -e cpu-clock/freq=99/"
    );
    if options.target == Target::Workload {
        options.target = Target::System;
    } else if options.target != Target::System {
        log::warn!(
            "a thread is woken and given a CPU in other threads, so with -p or -t its delays are \
             not recorded. Leave that out, and give it to `sched timehist` or `sched latency`"
        );
    }
    Ok(sched::prepare_recording(events, options)?)
}

/// The usual advice for want of privilege is to record one's own program, which does not help here.
pub(super) fn explain(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(cause @ perf_record::Error::CpusForbidden { .. }) => {
            anyhow!("{cause}, and the scheduler is recorded on every CPU; use sudo")
        }
        _ => error,
    }
}
