//! The usual ratios among whatever generic events were counted.

use std::collections::BTreeMap;

use event_tables::Machine;

use super::{Metrics, PlannedMetric, Source};
use crate::tally::CountedEvent;

/// All that these ratios ask is which clock there is.
struct Clocks {
    has_cpu_clock: bool,
}

impl Machine for Clocks {
    fn constant(&self, name: &str) -> Option<f64> {
        (name == "target_cpu").then_some(self.has_cpu_clock.into())
    }

    fn sources(&self, _: &str) -> usize {
        0
    }

    fn is_cpu(&self, _: &str) -> bool {
        false
    }
}

impl Metrics {
    /// One for each event that is the subject of such a ratio.
    pub(crate) fn usual_ratios(events: &[CountedEvent], merges_cores: bool) -> Self {
        let has_cpu_clock = events.iter().any(|event| event.generic_name() == "cpu-clock");
        let mut planned = Vec::new();
        for ratio in event_tables::usual_ratios() {
            let expanded =
                ratio.formula.and_then(|formula| formula.expand(&[], &Clocks { has_cpu_clock }));
            let Ok(formula) = expanded else { continue };
            let names = formula.names();
            let mut subjects: Vec<_> = (events.iter())
                .filter(|event| {
                    event.name_in_ratios() == names[0] && event.cgroup == events[0].cgroup
                })
                .map(|event| event.pmu.as_ref().filter(|_| !merges_cores))
                .collect();
            subjects.dedup();
            for pmu in subjects {
                let source = |name: &&str| {
                    let is_beside = |event: &CountedEvent| {
                        pmu.is_none() || event.pmu.as_ref().is_none_or(|own| Some(own) == pmu)
                    };
                    let event = events
                        .iter()
                        .find(|event| event.name_in_ratios() == *name && is_beside(event))?;
                    let pmu = event.pmu.clone().filter(|_| pmu.is_some());
                    Some(((*name).to_owned(), Source { origin: event.origin, pmu }))
                };
                planned.push(PlannedMetric {
                    name: ratio.name.clone(),
                    unit: ratio.unit.clone(),
                    core: pmu.cloned(),
                    is_share: false,
                    scale: ratio.scale,
                    sources: names.iter().filter_map(source).collect::<BTreeMap<_, _>>(),
                    formula: formula.clone(),
                    threshold: None,
                    node: None,
                });
            }
        }
        Self { planned, left_out: Vec::new() }
    }

    /// Those of the usual ratios whose events were all counted.
    pub(crate) fn whole_ratios(events: &[CountedEvent], merges_cores: bool) -> Self {
        let mut ratios = Self::usual_ratios(events, merges_cores);
        ratios.planned.retain(|ratio| {
            let is_known = |name: &str| name == "duration_time" || ratio.sources.contains_key(name);
            ratio.formula.names().into_iter().all(is_known)
        });
        ratios
    }
}

impl CountedEvent {
    /// `instructions`, for `instructions:u` or a hybrid machine's `cpu_core/instructions/`.
    pub(crate) fn generic_name(&self) -> &str {
        let name = self.name.split('/').nth(1).unwrap_or(&self.name);
        name.split(':').next().unwrap_or(name)
    }

    fn name_in_ratios(&self) -> &str {
        match self.generic_name() {
            "cycles" => "cpu-cycles",
            "cs" => "context-switches",
            "faults" => "page-faults",
            "migrations" => "cpu-migrations",
            "branch-instructions" => "branches",
            name => name,
        }
    }
}
