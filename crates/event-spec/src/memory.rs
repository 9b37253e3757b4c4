//! The events that sample loads and stores, with their addresses and data sources.

use perf_events::{Pmu, TraceKind};

use crate::Catalogue;

/// The cycles that a sampled load must take on Intel, unless another number is asked for.
const USUAL_LEAST_LATENCY: u32 = 30;

/// An event that samples memory accesses on one PMU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryEvent {
    /// perf's name for its kind, such as `ldlat-loads`.
    pub name: &'static str,
    /// What to give [`EventList::add`](crate::EventList::add).
    pub text: String,
    /// Whether it samples loads.
    pub has_loads: bool,
    /// Whether it samples stores.
    pub has_stores: bool,
    /// Whether it can pass over quick loads.
    pub takes_latency: bool,
}

impl Catalogue {
    /// The machine's memory events, for each kind of core. Those that can sample only the loads
    /// of at least `least_latency` cycles do so.
    pub fn memory_events(&self, least_latency: Option<u32>) -> Vec<MemoryEvent> {
        let mut events = Vec::new();
        for pmu in self.pmus() {
            if pmu.name == "ibs_op" {
                events.push(any_operation(pmu, least_latency));
            } else if pmu.trace_kind() == Some(TraceKind::ArmSpe) {
                events.extend(statistical_profiles(pmu, least_latency));
            } else if pmu.is_core {
                events.extend(loads(pmu, least_latency).into_iter().chain(stores(pmu)));
            }
        }
        events
    }
}

/// Intel's events have a term for the latency, and must be precise. POWER's have and need neither.
fn is_intel(pmu: &Pmu) -> bool {
    pmu.term("ldlat").is_some()
}

fn loads(pmu: &Pmu, least_latency: Option<u32>) -> Option<MemoryEvent> {
    pmu.event("mem-loads")?;
    let (name, latency) = (&pmu.name, least_latency.unwrap_or(USUAL_LEAST_LATENCY));
    let text = if !is_intel(pmu) {
        format!("{name}/mem-loads/")
    } else if pmu.event("mem-loads-aux").is_some() {
        // These cores give a load's data source only in a group that this event leads.
        format!("{{{name}/mem-loads-aux/,{name}/mem-loads,ldlat={latency}/}}:P")
    } else {
        format!("{name}/mem-loads,ldlat={latency}/P")
    };
    let takes_latency = is_intel(pmu);
    Some(MemoryEvent {
        name: "ldlat-loads",
        text,
        has_loads: true,
        has_stores: false,
        takes_latency,
    })
}

fn stores(pmu: &Pmu) -> Option<MemoryEvent> {
    pmu.event("mem-stores")?;
    Some(MemoryEvent {
        name: "ldlat-stores",
        text: format!("{}/mem-stores/{}", pmu.name, if is_intel(pmu) { "P" } else { "" }),
        has_loads: false,
        has_stores: true,
        takes_latency: false,
    })
}

/// AMD samples operations of every kind, and says of each whether it was a load or a store.
fn any_operation(pmu: &Pmu, least_latency: Option<u32>) -> MemoryEvent {
    let takes_latency = pmu.capability("ldlat").is_some_and(|value| value == "1");
    let terms =
        if takes_latency { format!("ldlat={}", least_latency.unwrap_or(0)) } else { String::new() };
    let text = format!("{}/{terms}/", pmu.name);
    MemoryEvent { name: "mem-ldst", text, has_loads: true, has_stores: true, takes_latency }
}

/// Arm's SPE writes a trace, of which a CPU has only one. So one event has both loads and stores.
fn statistical_profiles(pmu: &Pmu, least_latency: Option<u32>) -> [MemoryEvent; 3] {
    let kinds = [("spe-load", true, false), ("spe-store", false, true), ("spe-ldst", true, true)];
    kinds.map(|(name, has_loads, has_stores)| {
        let mut terms = vec!["ts_enable=1".to_owned()];
        terms.extend(has_loads.then(|| "load_filter=1".to_owned()));
        terms.extend(has_stores.then(|| "store_filter=1".to_owned()));
        let latency = least_latency.filter(|_| has_loads);
        terms.extend(latency.map(|cycles| format!("min_latency={cycles}")));
        let text = format!("{}/{}/", pmu.name, terms.join(","));
        MemoryEvent { name, text, has_loads, has_stores, takes_latency: has_loads }
    })
}
