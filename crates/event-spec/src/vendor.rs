//! The events and metrics that the makers of a machine's processors define.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use event_tables::{CorePmu, CpuId, Metric, Tables};
use perf_events::{Pmu, Processor};

use crate::{Catalogue, Error};

/// Where `perf-cli list --download` keeps tables, if the user has a folder for caches.
#[doc(hidden)]
pub fn table_cache() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    let caches = chosen.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(caches.join("perf-cli/event-tables"))
}

/// The folders to look in, in order.
pub(crate) fn table_folders() -> Vec<PathBuf> {
    let chosen = env::var_os("PERF_EVENT_TABLES").filter(|path| !path.is_empty());
    let cache = table_cache().filter(|folder| folder.is_dir());
    chosen.map(PathBuf::from).into_iter().chain(cache).collect()
}

/// One kind of core. A machine that shows no PMU for its cores still has one of these.
#[derive(Debug)]
#[doc(hidden)]
pub struct Core {
    pub pmu: Option<Pmu>,
    pub cpu: Option<CpuId>,
    /// The cores of a hybrid Intel processor share theirs.
    pub tables: Option<Arc<Tables>>,
    builtin_events: Vec<event_tables::Event>,
}

pub(crate) fn find_cores(
    pmus: &[Pmu],
    processor: Option<&Processor>,
    folders: &[PathBuf],
) -> Result<Vec<Core>, Error> {
    let mut of_cores: Vec<_> = pmus.iter().filter(|pmu| pmu.is_core).map(Some).collect();
    if of_cores.is_empty() {
        of_cores.push(None);
    }
    let mut cores: Vec<Core> = Vec::new();
    for pmu in of_cores {
        let first_cpu = pmu.and_then(|pmu| pmu.cpus.as_ref()?.iter().next()).unwrap_or(0);
        let id = processor.and_then(|processor| processor.table_id(first_cpu));
        let cpu = id.map(|id| id.parse::<CpuId>()).transpose()?;
        let tables = match (&cpu, cores.iter().find(|other| other.cpu == cpu)) {
            (_, Some(twin)) => twin.tables.clone(),
            (Some(cpu), None) => {
                let mut found =
                    folders.iter().filter_map(|path| Tables::find(path, cpu).transpose());
                found.next().transpose()?.map(Arc::new)
            }
            (None, None) => None,
        };
        let builtin_events = cpu.as_ref().map(event_tables::builtin_events).unwrap_or_default();
        cores.push(Core { pmu: pmu.cloned(), cpu, tables, builtin_events });
    }
    Ok(cores)
}

#[doc(hidden)]
impl Core {
    /// Those of its tables, and then the built-in ones that those lack.
    pub fn metrics(&self) -> Result<Vec<Metric>, Error> {
        let own_name = self.pmu.as_ref().map(|pmu| pmu.name.as_str());
        let mut metrics = Vec::new();
        if let Some(tables) = &self.tables {
            let is_own =
                |metric: &&Metric| metric.pmu.is_none() || metric.pmu.as_deref() == own_name;
            metrics.extend(tables.metrics()?.into_iter().filter(is_own).cloned());
        }
        let mut builtin = event_tables::usual_ratios();
        let listed = self.pmu.as_ref().map(Pmu::event_names).unwrap_or_default();
        builtin.extend(event_tables::transaction_metrics(&listed));
        // Two trees would not add up.
        if self.pmu.is_some() && metrics.iter().all(|metric| metric.level.is_none()) {
            let mut facts = CorePmu::default();
            (facts.cpu, facts.events) = (self.cpu.clone(), listed);
            facts.slots = self.slots();
            builtin.extend(event_tables::builtin_metrics(&facts));
        }
        builtin.retain(|ours| metrics.iter().all(|theirs| theirs.name != ours.name));
        metrics.extend(builtin);
        Ok(metrics)
    }

    /// On Arm, how many operations it can issue in a cycle.
    pub fn slots(&self) -> Option<u64> {
        crate::syntax::number(&self.pmu.as_ref()?.capability("slots")?)
    }

    /// Whether `pmu` counts an event of this core's tables.
    fn is_counted_by(&self, event: &event_tables::Event, pmu: &Pmu) -> bool {
        let Some(wanted) = &event.pmu else {
            return self.pmu.as_ref().is_some_and(|own| own.name == pmu.name);
        };
        // Only Intel's PMUs have that prefix in their names.
        let mut spellings = [wanted.as_str(), wanted.trim_start_matches("uncore_")].into_iter();
        spellings.any(|spelling| spelling == pmu.name || spelling == pmu.family())
    }
}

#[doc(hidden)]
impl Catalogue {
    /// What the tables, or else the architecture, say of the event of this name on one PMU.
    pub(crate) fn vendor_event(
        &self,
        pmu: &Pmu,
        name: &str,
    ) -> Result<Option<&event_tables::Event>, Error> {
        let found = self.vendor_events_named(name)?.into_iter();
        Ok(found.filter(|(other, _)| other.name == pmu.name).map(|(_, event)| event).next())
    }

    /// Each PMU that has an event of this name, with that event.
    pub(crate) fn vendor_events_named(
        &self,
        name: &str,
    ) -> Result<Vec<(&Pmu, &event_tables::Event)>, Error> {
        let mut candidates = Vec::new();
        for core in self.cores()? {
            let listed =
                core.tables.as_ref().map(|tables| tables.events_named(name)).transpose()?;
            let builtin =
                core.builtin_events.iter().filter(|event| event.name.eq_ignore_ascii_case(name));
            candidates
                .extend(listed.into_iter().flatten().chain(builtin).map(|event| (core, event)));
        }
        let own = |pmu| {
            let (_, event) =
                candidates.iter().find(|(core, event)| core.is_counted_by(event, pmu))?;
            Some((pmu, *event))
        };
        Ok(self.pmus().iter().filter_map(own).collect())
    }

    /// Every such event that this machine has a PMU for, after the name of that PMU or its family.
    pub fn vendor_events(&self) -> Result<Vec<(&str, &event_tables::Event)>, Error> {
        let mut all = Vec::new();
        for core in self.cores()? {
            let listed = core.tables.as_ref().map(|tables| tables.events()).transpose()?;
            for event in listed.into_iter().flatten().chain(&core.builtin_events) {
                if let Some(pmu) = self.pmus().iter().find(|pmu| core.is_counted_by(event, pmu)) {
                    let is_one_instance = event.pmu.as_ref() == Some(&pmu.name);
                    all.push((if is_one_instance { &pmu.name } else { pmu.family() }, event));
                }
            }
        }
        all.sort_by_key(|&(pmu, event)| (pmu, &event.name));
        all.dedup_by_key(|&mut (pmu, event)| (pmu, &event.name));
        Ok(all)
    }
}
