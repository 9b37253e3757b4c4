//! Chooses the events and metrics to list.

use std::collections::{BTreeMap, BTreeSet};

use event_spec::{Catalogue, Category, Entry, name_matches};
use event_tables::Metric;
use perf_events::pmu_family;

/// What the words after `list` ask for.
#[derive(Debug, Default)]
pub(super) struct Wanted<'a> {
    categories: Vec<Category>,
    has_metrics: bool,
    has_groups: bool,
    has_markers: bool,
    patterns: Vec<&'a str>,
    unit: Option<&'a str>,
    has_deprecated: bool,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(words: &'a [String], unit: Option<&'a str>, has_deprecated: bool) -> Self {
        let mut wanted = Self { unit, has_deprecated, ..Self::default() };
        for word in words {
            match (word.to_ascii_lowercase().as_str(), Category::named(word)) {
                (_, Some(category)) => wanted.categories.push(category),
                ("metric" | "metrics", _) => wanted.has_metrics = true,
                ("metricgroup" | "metricgroups", _) => wanted.has_groups = true,
                ("sdt", _) => wanted.has_markers = true,
                _ => wanted.patterns.push(word),
            }
        }
        wanted
    }

    /// Finding markers means opening every cached program, so they are listed only on request.
    pub(super) fn asks_for_markers(&self) -> bool {
        let is_named = self.patterns.iter().any(|pattern| pattern.starts_with("sdt_"));
        self.unit.is_none() && (self.has_markers || is_named)
    }

    /// Those of `names` that match the patterns, if there are any.
    pub(super) fn choose_markers(&self, mut names: BTreeSet<String>) -> BTreeSet<String> {
        names.retain(|name| self.patterns.is_empty() || self.matches([name].into_iter()));
        names
    }

    fn is_everything(&self) -> bool {
        self.categories.is_empty()
            && self.patterns.is_empty()
            && !self.has_metrics
            && !self.has_groups
            && !self.has_markers
    }

    fn matches<'n>(&self, mut names: impl Iterator<Item = &'n String>) -> bool {
        names.any(|name| self.patterns.iter().any(|pattern| name_matches(pattern, name)))
    }

    fn is_of_unit(&self, pmu: &str) -> bool {
        let spellings = [pmu, pmu_family(pmu), pmu_family(pmu).trim_start_matches("uncore_")];
        self.unit.is_none_or(|unit| spellings.iter().any(|name| name.eq_ignore_ascii_case(unit)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Listing<'c> {
    /// The kernel's events; those of a PMU with its name and their terms.
    pub(super) entries: Vec<(Entry, Option<(String, String)>)>,
    /// The events of SDT markers.
    pub(super) markers: BTreeSet<String>,
    /// By topic, each after its PMU.
    pub(super) vendor_events: BTreeMap<&'c str, Vec<(&'c str, &'c event_tables::Event)>>,
    /// By name and PMU.
    pub(super) metrics: BTreeMap<(String, String), Metric>,
    /// Whether to list the metrics themselves, and the names of their groups.
    pub(super) shows_metrics: bool,
    pub(super) shows_groups: bool,
    pub(super) is_everything: bool,
}

impl<'c> Listing<'c> {
    pub(super) fn new(catalogue: &'c Catalogue, wanted: &Wanted<'_>) -> anyhow::Result<Self> {
        let is_searched = wanted.is_everything() || !wanted.patterns.is_empty();
        let mut listing = Self {
            shows_metrics: is_searched || wanted.has_metrics,
            shows_groups: wanted.has_groups,
            is_everything: wanted.is_everything() && wanted.unit.is_none(),
            ..Self::default()
        };
        for &category in Category::ALL {
            if is_searched || wanted.categories.contains(&category) {
                listing.add_entries(catalogue, category, wanted)?;
            }
        }
        let has_all_events = wanted.is_everything() || wanted.categories.contains(&Category::Pmu);
        if is_searched || has_all_events {
            for (pmu, event) in catalogue.vendor_events()? {
                let is_chosen = has_all_events || wanted.matches([&event.name].into_iter());
                if is_chosen
                    && wanted.is_of_unit(pmu)
                    && (wanted.has_deprecated || !event.is_deprecated)
                {
                    listing.vendor_events.entry(&event.topic).or_default().push((pmu, event));
                }
            }
        }
        if listing.shows_metrics || listing.shows_groups {
            listing.add_metrics(catalogue, wanted)?;
        }
        Ok(listing)
    }

    fn add_entries(
        &mut self,
        catalogue: &Catalogue,
        category: Category,
        wanted: &Wanted<'_>,
    ) -> anyhow::Result<()> {
        if wanted.unit.is_some() && category != Category::Pmu {
            return Ok(());
        }
        let is_named = wanted.categories.contains(&category);
        let entries = match catalogue.entries(category) {
            Ok(entries) => entries,
            Err(error) if is_named => return Err(error.into()),
            Err(error) => {
                log::warn!("tracepoints are left out: {error}");
                return Ok(());
            }
        };
        for entry in entries {
            let is_matched = wanted.patterns.iter().any(|pattern| entry.matches(pattern));
            if !(is_named || is_matched || wanted.is_everything()) {
                continue;
            }
            let definition =
                entry.name.trim_end_matches('/').split_once('/').and_then(|(name, event)| {
                    let pmu = catalogue.pmus().iter().find(|pmu| pmu.name == name)?;
                    Some((pmu.name.clone(), pmu.event(event)?))
                });
            if definition.as_ref().is_none_or(|(pmu, _)| wanted.is_of_unit(pmu)) {
                self.entries.push((entry, definition));
            }
        }
        Ok(())
    }

    fn add_metrics(&mut self, catalogue: &Catalogue, wanted: &Wanted<'_>) -> anyhow::Result<()> {
        let has_all = wanted.is_everything() || wanted.has_metrics || wanted.has_groups;
        for core in catalogue.cores()? {
            let pmu = core.pmu.as_ref().map_or("cpu", |pmu| &pmu.name);
            for metric in core.metrics()? {
                let is_chosen =
                    has_all || wanted.matches([&metric.name].into_iter().chain(&metric.groups));
                if is_chosen && wanted.is_of_unit(pmu) {
                    self.metrics.insert((metric.name.clone(), pmu.to_owned()), metric);
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
            && self.markers.is_empty()
            && self.vendor_events.is_empty()
            && self.metrics.is_empty()
    }
}
