//! The events that are counted when none is asked for, and the figures derived from them.

use event_targets::Target;

const HARDWARE: &str = "branch-misses,branches,cpu-cycles,instructions,stalled-cycles-frontend";
/// What each `-d` adds.
const DETAILS: [&str; 3] = [
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
];

/// [`default_events_for`], with the recorder's type.
#[cfg(feature = "record")]
pub fn default_events(target: &perf_record::Target) -> String {
    default_events_for(&target.into())
}

/// The text of `-e` for perf's default set.
pub fn default_events_for(target: &Target) -> String {
    let software = match target {
        Target::System => "context-switches,cpu-clock,cpu-migrations,page-faults",
        _ => "context-switches,cpu-migrations,page-faults,task-clock",
    };
    [software, HARDWARE].join(",")
}

/// The text of `-e` for what `level` uses of perf's `-d` add.
pub fn detailed_events(level: u8) -> String {
    DETAILS[..DETAILS.len().min(level.into())].join(",")
}

/// Whether it is one of the default set that is left out where the machine lacks it. Cycles stay,
/// to say that there is no PMU.
pub(crate) fn is_optional(event: &str) -> bool {
    event != "cpu-cycles" && HARDWARE.split(',').any(|name| name == event)
}

/// An event's count divided by something, and multiplied by a factor.
pub(crate) struct Metric {
    pub(crate) divisor: Divisor,
    pub(crate) factor: f64,
    pub(crate) unit: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Divisor {
    /// The milliseconds that passed.
    Elapsed,
    /// The milliseconds on the CPU.
    Clock,
    Event(&'static str),
}

pub(crate) fn metric_of(event: &str) -> Option<Metric> {
    use Divisor::{Clock, Elapsed, Event};
    let (divisor, factor, unit) = match event {
        "task-clock" | "cpu-clock" => (Elapsed, 1.0, "CPUs  CPUs_utilized"),
        "context-switches" => (Clock, 1e3, "cs/sec  cs_per_second"),
        "cpu-migrations" => (Clock, 1e3, "migrations/sec  migrations_per_second"),
        "page-faults" => (Clock, 1e3, "faults/sec  page_faults_per_second"),
        "cpu-cycles" => (Clock, 1e-6, "GHz  cycles_frequency"),
        "branches" => (Clock, 1e-3, "M/sec  branch_frequency"),
        "instructions" => (Event("cpu-cycles"), 1.0, "instructions  insn_per_cycle"),
        "stalled-cycles-frontend" => (Event("cpu-cycles"), 100.0, "%  frontend_cycles_idle"),
        "branch-misses" => (Event("branches"), 100.0, "%  branch_miss_rate"),
        "L1-dcache-load-misses" => (Event("L1-dcache-loads"), 100.0, "%  l1d_miss_rate"),
        "LLC-load-misses" => (Event("LLC-loads"), 100.0, "%  llc_miss_rate"),
        "L1-icache-load-misses" => (Event("L1-icache-loads"), 100.0, "%  l1i_miss_rate"),
        "dTLB-load-misses" => (Event("dTLB-loads"), 100.0, "%  dtlb_miss_rate"),
        "iTLB-load-misses" => (Event("iTLB-loads"), 100.0, "%  itlb_miss_rate"),
        "L1-dcache-prefetch-misses" => {
            (Event("L1-dcache-prefetches"), 100.0, "%  l1_prefetch_miss_rate")
        }
        _ => return None,
    };
    Some(Metric { divisor, factor, unit })
}
