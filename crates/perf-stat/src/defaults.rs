//! The events that are counted when none is asked for.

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

/// Whether these generic names start with the default set's.
pub(crate) fn are_default<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let first: Vec<_> = names.take(4).collect();
    let starts = |target| default_events_for(&target).split(',').take(4).eq(first.iter().copied());
    starts(Target::Workload) || starts(Target::System)
}
