//! The metrics that need no tables: the usual ratios, and top-down as the architectures define it.

use crate::cpu_id::Model;
use crate::{CpuId, Event, Metric};

/// What the kernel says of the PMU of one kind of core.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CorePmu {
    /// The model of that core.
    pub cpu: Option<CpuId>,
    /// The events that it lists.
    pub events: Vec<String>,
    /// On Arm, how many operations it can issue in a cycle.
    pub slots: Option<u64>,
}

/// The group, name, formula, unit and description of each. The first event is its subject.
#[rustfmt::skip]
const RATIOS: [[&str; 5]; 15] = [
    ["Default", "CPUs_utilized", "CLOCK / (duration_time * 1e9)", "CPUs", "How many CPUs were busy"],
    ["Default", "cs_per_second", r"context\-switches * 1e9 / CLOCK", "cs/sec", "Context switches in a second of CPU time"],
    ["Default", "migrations_per_second", r"cpu\-migrations * 1e9 / CLOCK", "migrations/sec", "Moves to another CPU in a second of CPU time"],
    ["Default", "page_faults_per_second", r"page\-faults * 1e9 / CLOCK", "faults/sec", "Page faults in a second of CPU time"],
    ["Default", "cycles_frequency", r"cpu\-cycles / CLOCK", "GHz", "Cycles in a nanosecond of CPU time"],
    ["Default", "branch_frequency", "branches * 1e3 / CLOCK", "M/sec", "Branches in a microsecond of CPU time"],
    ["Default", "insn_per_cycle", r"instructions / cpu\-cycles", "instructions", "Instructions in a cycle"],
    ["Default", "frontend_cycles_idle", r"stalled\-cycles\-frontend / cpu\-cycles", "%", "Cycles in which the front end delivered nothing"],
    ["Default", "branch_miss_rate", r"branch\-misses / branches", "%", "Branches that were mispredicted"],
    ["Default2", "l1d_miss_rate", r"L1\-dcache\-load\-misses / L1\-dcache\-loads", "%", "Loads that missed the first data cache"],
    ["Default2", "llc_miss_rate", r"LLC\-load\-misses / LLC\-loads", "%", "Loads from the last cache that missed it"],
    ["Default3", "l1i_miss_rate", r"L1\-icache\-load\-misses / L1\-icache\-loads", "%", "Fetches that missed the instruction cache"],
    ["Default3", "dtlb_miss_rate", r"dTLB\-load\-misses / dTLB\-loads", "%", "Loads that missed the data TLB"],
    ["Default3", "itlb_miss_rate", r"iTLB\-load\-misses / iTLB\-loads", "%", "Fetches that missed the instruction TLB"],
    ["Default4", "l1_prefetch_miss_rate", r"L1\-dcache\-prefetch\-misses / L1\-dcache\-prefetches", "%", "Prefetches that missed the first data cache"],
];

const FRONT_END: &str = "Slots left empty because the front end delivered too little";
const BACK_END: &str = "Slots left empty because the back end could take no more";
const SPECULATION: &str = "Slots spent on work that was thrown away";
const RETIRING: &str = "Slots spent on work that was kept";

/// The ratios of generic events, which any machine may have.
pub fn usual_ratios() -> Vec<Metric> {
    RATIOS.into_iter().map(ratio).collect()
}

fn ratio([group, name, formula, unit, description]: [&str; 5]) -> Metric {
    let formula = formula.replace("CLOCK", r"(cpu\-clock if #target_cpu else task\-clock)");
    let mut metric = Metric::new(name, formula.parse(), description);
    metric.groups = vec![group.to_owned()];
    (metric.scale, metric.unit) = (if unit == "%" { 100.0 } else { 1.0 }, unit.to_owned());
    metric
}

/// The group `transaction`, for a core that lists the `events` of Intel's transactional memory.
#[doc(hidden)]
pub fn transaction_metrics(events: &[String]) -> Vec<Metric> {
    // The event that each needs, and its name, formula, unit and description.
    #[rustfmt::skip]
    let metrics = [
        ["cycles-t", "tsx_transactional_cycles", r"cycles\-t / cpu\-cycles", "%", "Cycles spent in transactions"],
        ["cycles-ct", "tsx_aborted_cycles", r"max(cycles\-t - cycles\-ct, 0) / cpu\-cycles", "%", "Cycles spent in transactions that aborted"],
        ["tx-start", "tsx_cycles_per_transaction", r"cycles\-t / tx\-start", "cycles / transaction", "Cycles in transactions, for each that began"],
        ["el-start", "tsx_cycles_per_elision", r"cycles\-t / el\-start", "cycles / elision", "Cycles in transactions, for each lock that was elided"],
    ];
    let listed =
        metrics.into_iter().filter(|[needed, ..]| events.iter().any(|event| event == needed));
    listed
        .map(|[_, name, formula, unit, description]| {
            ratio(["transaction", name, formula, unit, description])
        })
        .collect()
}

/// The top of the top-down tree, if the core is one whose manual defines that.
pub fn builtin_metrics(core: &CorePmu) -> Vec<Metric> {
    let lists = |name: &str| core.events.iter().any(|event| event == name);
    let amd_width = core.cpu.as_ref().and_then(amd_dispatch_width);
    match (amd_width, core.slots.filter(|&slots| slots > 0)) {
        (Some(width), _) => amd(width),
        (_, Some(slots)) if lists("stall_slot") => arm(slots, core.cpu.as_ref()),
        _ if lists("stall_frontend") && lists("stall_backend") => arm_without_slots(),
        _ if lists("topdown-be-bound") => intel(lists("slots"), lists("topdown-mem-bound")),
        _ => Vec::new(),
    }
}

/// The events of [`builtin_metrics`] that the kernel does not list.
pub fn builtin_events(cpu: &CpuId) -> Vec<Event> {
    #[rustfmt::skip]
    let events = [
        ["ls_not_halted_cyc", "event=0x76", "Cycles in which the core was not halted"],
        ["ex_ret_ops", "event=0xc1", "Operations that retired"],
        ["de_src_op_disp.all", "event=0xaa,umask=0x7", "Operations that were dispatched"],
        ["de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x1", FRONT_END],
        ["de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e", BACK_END],
        ["de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60", "Slots that the core's other thread had"],
    ];
    let event = |[name, terms, description]: [&str; 3]| Event {
        name: name.to_owned(),
        terms: terms.to_owned(),
        topic: "core".to_owned(),
        description: description.to_owned(),
        ..Event::default()
    };
    amd_dispatch_width(cpu).map_or(Vec::new(), |_| events.map(event).into())
}

/// A share of all slots, which is notable above `limit`.
fn share(name: &str, formula: &str, limit: f64, locate_with: &str, description: &str) -> Metric {
    let mut metric = Metric::new(name, formula.parse(), description);
    (metric.scale, metric.unit) = (100.0, "%".to_owned());
    metric.threshold = Some(format!("{name} > {limit}").parse());
    metric.locate_with = vec![locate_with.to_owned()];
    metric
}

fn first_level(mut metrics: Vec<Metric>) -> Vec<Metric> {
    metrics.iter_mut().for_each(|metric| metric.place_in_tree(1, None));
    metrics
}

/// Intel's manual, volume 3B, "Performance Metrics". A large core's shares come from a register
/// that cannot be sampled, so general events stand in for those.
fn intel(is_large_core: bool, has_second_level: bool) -> Vec<Metric> {
    let all = r"(topdown\-fe\-bound + topdown\-bad\-spec + topdown\-retiring + topdown\-be\-bound)";
    let of_all = |part: &str| format!(r"topdown\-{} / {all}", part.replace('-', r"\-"));
    let (front, back) = if is_large_core {
        ("event=0x9c,umask=0x1", "event=0xa4,umask=0x2")
    } else {
        ("topdown-fe-bound", "topdown-be-bound")
    };
    let mut metrics = first_level(vec![
        share("tma_frontend_bound", &of_all("fe-bound"), 0.15, front, FRONT_END),
        share("tma_bad_speculation", &of_all("bad-spec"), 0.15, "branch-misses", SPECULATION),
        share("tma_backend_bound", &of_all("be-bound"), 0.2, back, BACK_END),
        share("tma_retiring", &of_all("retiring"), 0.7, "instructions", RETIRING),
    ]);
    #[rustfmt::skip]
    let splits = [
        ("tma_frontend_bound", "fetch-lat", [("tma_fetch_latency", 0.1, front), ("tma_fetch_bandwidth", 0.2, front)]),
        ("tma_bad_speculation", "br-mispredict", [("tma_branch_mispredicts", 0.1, "branch-misses"), ("tma_machine_clears", 0.1, "event=0xc3,umask=0x1,cmask=1,edge")]),
        ("tma_backend_bound", "mem-bound", [("tma_memory_bound", 0.2, "event=0xa4,umask=0x10"), ("tma_core_bound", 0.1, back)]),
        ("tma_retiring", "heavy-ops", [("tma_heavy_operations", 0.1, "event=0xc2,umask=0x1"), ("tma_light_operations", 0.6, "instructions")]),
    ];
    for (parent, counted, parts) in splits.into_iter().filter(|_| has_second_level) {
        let formulas = [of_all(counted), format!("max(0, {parent} - {})", parts[0].0)];
        for ((name, limit, locate_with), formula) in parts.into_iter().zip(formulas) {
            let description = format!("A part of {parent}");
            let mut metric = share(name, &formula, limit, locate_with, &description);
            metric.place_in_tree(2, Some(parent.to_owned()));
            metrics.push(metric);
        }
    }
    metrics
}

/// Zen 4 and Zen 5. Earlier cores do not count their empty slots.
fn amd_dispatch_width(cpu: &CpuId) -> Option<u64> {
    match cpu.0 {
        _ if !cpu.is_made_by("AuthenticAMD") => None,
        Model::X86 { family: 0x19, model: 0x10..=0x1f | 0x60..=0xaf, .. } => Some(6),
        Model::X86 { family: 0x1a, .. } => Some(8),
        _ => None,
    }
}

/// AMD's Processor Programming Reference, "Pipeline Utilization".
fn amd(width: u64) -> Vec<Metric> {
    let of_all = |part: &str| format!("({part}) / ({width} * ls_not_halted_cyc)");
    let empty = |name, cause, limit, description| {
        let event = format!("de_no_dispatch_per_slot.{cause}");
        share(name, &of_all(&event), limit, &event, description)
    };
    let wasted = of_all("de_src_op_disp.all - ex_ret_ops");
    let mut metrics = first_level(vec![
        empty("frontend_bound", "no_ops_from_frontend", 0.15, FRONT_END),
        share("bad_speculation", &wasted, 0.15, "branch-misses", SPECULATION),
        empty("backend_bound", "backend_stalls", 0.2, BACK_END),
        empty("smt_contention", "smt_contention", 0.2, "Slots that the core's other thread had"),
        share("retiring", &of_all("ex_ret_ops"), 0.7, "ex_ret_ops", RETIRING),
    ]);
    metrics.iter_mut().for_each(|metric| metric.groups.push("PipelineL1".to_owned()));
    metrics
}

/// The common events of the Arm Architecture Reference Manual, "The Performance Monitors Extension".
fn arm(slots: u64, cpu: Option<&CpuId>) -> Vec<Metric> {
    // Before r0p3, Neoverse N2 counts one slot too many in each cycle, as stalled in the front end.
    let overcounts = cpu.is_some_and(|cpu| cpu.matches("0x410fd490") && !cpu.matches("0x410fd493"));
    let excess = if overcounts { " - cpu_cycles" } else { "" };
    let of_all = |part: &str, excess: &str| format!("({part}{excess}) / ({slots} * cpu_cycles)");
    let (front, back) = (of_all("stall_slot_frontend", excess), of_all("stall_slot_backend", ""));
    let used = format!("(1 - {})", of_all("stall_slot", excess));
    let wasted = format!("(1 - op_retired / op_spec) * {used}");
    first_level(vec![
        share("frontend_bound", &front, 0.15, "stall_slot_frontend", FRONT_END),
        share("bad_speculation", &wasted, 0.15, "branch-misses", SPECULATION),
        share("backend_bound", &back, 0.2, "stall_slot_backend", BACK_END),
        share("retiring", &format!("op_retired / op_spec * {used}"), 0.7, "op_retired", RETIRING),
    ])
}

/// Neoverse N1 and its like count stalled cycles, and not slots.
fn arm_without_slots() -> Vec<Metric> {
    let stalled = |end: &str, limit| {
        let (name, event) = (format!("{end}_stalled_cycles"), format!("stall_{end}"));
        let description = format!("Cycles in which the {end} was stalled");
        share(&name, &format!("{event} / cpu_cycles"), limit, &event, &description)
    };
    first_level(vec![stalled("frontend", 0.15), stalled("backend", 0.2)])
}
