//! The kinds of recording that a decoder meets.

use super::{Buffers, Draining, Timing, TraceRecording};

/// Recordings that lose nothing, and between them use every other option. Each has a name.
pub fn kinds() -> Vec<(&'static str, TraceRecording)> {
    let (per_thread, per_cpu) = (TraceRecording::default(), TraceRecording::per_cpu());
    let cyc = TraceRecording { timing: Timing::Cyc, ..per_cpu };
    let overlapping = Draining::Snapshots { period: 500, size: 1200 };
    vec![
        ("timeless", per_thread),
        ("thread-tsc", TraceRecording { timing: Timing::Tsc, ..per_thread }),
        ("cpu-tsc", TraceRecording { timing: Timing::Tsc, buffers: Buffers::PerCpu, ..per_cpu }),
        ("cpu-mtc", per_cpu),
        ("cpu-cyc", cyc),
        ("plain-returns", TraceRecording { compresses_returns: false, ..per_cpu }),
        ("address-forms", TraceRecording { varies_addresses: true, ..per_thread }),
        ("long-tnt", TraceRecording { has_long_tnt: true, ..per_thread }),
        ("deferred", TraceRecording { defers_tips: true, ..per_cpu }),
        ("deferred-long", TraceRecording { defers_tips: true, has_long_tnt: true, ..per_cpu }),
        ("frequent-psb", TraceRecording { psb_period: 8, ..per_cpu }),
        ("rare-psb", TraceRecording { psb_period: 1 << 20, time_slice: 1 << 20, ..per_thread }),
        ("split-packets", TraceRecording { draining: Draining::SplitPackets(100), ..per_cpu }),
        ("bare-ptwrite", TraceRecording { locates_ptwrites: false, ..per_cpu }),
        ("power", TraceRecording { has_power_events: true, ..cyc }),
        ("transactions", TraceRecording { has_transactions: true, ..per_cpu }),
        ("snapshots", TraceRecording { draining: overlapping, ..per_cpu }),
        ("snapshots-timeless", TraceRecording { draining: overlapping, ..per_thread }),
    ]
}
