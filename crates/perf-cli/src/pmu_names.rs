//! The PMU that `--cputype` or `--pmu-filter` names.

use anyhow::Context;
use event_spec::Catalogue;
use perf_events::Pmu;

/// A kind of core, by the whole name of its PMU or by the end of that, as in `atom`.
pub(crate) fn core_type<'c>(catalogue: &'c Catalogue, name: &str) -> anyhow::Result<&'c Pmu> {
    let cores = || catalogue.pmus().iter().filter(|pmu| pmu.is_core);
    let is_named = |pmu: &&Pmu| pmu.name == name || pmu.name.ends_with(&format!("_{name}"));
    cores().find(is_named).with_context(|| {
        match Vec::from_iter(cores().map(|pmu| pmu.name.as_str())).join(" or ").as_str() {
            "" => "this machine has no PMU for its cores; leave out --cputype".to_owned(),
            names => format!("this machine has no cores of the type {name:?}; give {names}"),
        }
    })
}

pub(crate) fn any<'c>(catalogue: &'c Catalogue, name: &str) -> anyhow::Result<&'c Pmu> {
    let is_named =
        |pmu: &&Pmu| [&pmu.name[..], pmu.name.trim_start_matches("uncore_")].contains(&name);
    catalogue.pmus().iter().find(is_named).with_context(|| {
        format!("this machine has no PMU {name:?}; /sys/bus/event_source/devices has their names")
    })
}
