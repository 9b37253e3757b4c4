//! Applies the terms between an event's slashes.

use perf_events::{CpuList, Pmu, TermFormat};
use perfdata_format::{BranchSampleType, EventKind};

use crate::error::nearest;
use crate::syntax::{self, Term};
use crate::{Catalogue, Error, Event, Rate, call_graph, generic, parse_branch_filter};

const COMMON: [&str; 16] = [
    "config",
    "config1",
    "config2",
    "config3",
    "name",
    "period",
    "freq",
    "time",
    "call-graph",
    "stack-size",
    "max-stack",
    "branch_type",
    "inherit",
    "no-inherit",
    "cpu",
    "percore",
];
const UNSUPPORTED: [&str; 8] = [
    "overwrite",
    "no-overwrite",
    "aux-output",
    "aux-action",
    "aux-sample-size",
    "metric-id",
    "ratio-to-prev",
    "nr",
];

/// Applies terms to one event.
pub(crate) struct Terms<'a> {
    /// The event as it was written, for messages.
    pub(crate) text: &'a str,
    /// The PMU whose own terms and event names may be used.
    pub(crate) pmu: Option<&'a Pmu>,
    pub(crate) catalogue: &'a Catalogue,
}

impl Terms<'_> {
    pub(crate) fn apply(&self, event: &mut Event, terms: &[Term<'_>]) -> Result<(), Error> {
        // A named event comes first wherever it was written, so that the other terms refine it.
        let mut settings = Vec::new();
        for term in terms {
            if !self.select_named(event, term, terms)? {
                settings.push(term);
            }
        }
        let mut cpus: Option<CpuList> = None;
        for term in settings {
            if term.name.eq_ignore_ascii_case("cpu") && self.format(term.name).is_none() {
                cpus =
                    Some(self.cpus(term)?.iter().chain(cpus.unwrap_or_default().iter()).collect());
            } else {
                self.set(event, term)?;
            }
        }
        event.cpus = crate::grouping::common_cpus([&event.cpus, &cpus]);
        if cpus.is_some() {
            event.overrides.cpus = cpus;
        }
        Ok(())
    }

    /// Handles a term that names an event, as in `cpu/mem-loads/`, `cpu/cycles/` or `cpu/r1a8/`.
    fn select_named(&self, event: &mut Event, term: &Term, all: &[Term]) -> Result<bool, Error> {
        let name = match (term.name, term.value) {
            (name, None) if self.format(name).is_none() => name,
            ("event", Some(name)) if syntax::number(name).is_none() => name,
            _ => return Ok(false),
        };
        let Some(pmu) = self.pmu else { return Ok(false) };
        if let Some(definition) = pmu.event(name) {
            event.scale = pmu.event_scale(name);
            for part in syntax::terms(&definition) {
                if part.value != Some("?") {
                    self.set(event, &part)?;
                } else if !all.iter().any(|term| term.name.eq_ignore_ascii_case(part.name)) {
                    return Err(self.problem(&part, "a value, which the event leaves open"));
                }
            }
            return Ok(true);
        }
        match generic::find(name) {
            Some((EventKind::RAW, config)) => event.attr.config = config,
            Some((kind, config)) if kind == pmu.kind => event.attr.config = config,
            Some((kind @ (EventKind::HARDWARE | EventKind::HW_CACHE), config)) if pmu.is_core => {
                (event.attr.kind, event.attr.config) = (kind, config);
                self.tie_to_core(event, pmu);
            }
            _ => return self.select_from_tables(event, pmu, name),
        }
        Ok(true)
    }

    /// Has a generic event count on one kind of core, where there are several.
    fn tie_to_core(&self, event: &mut Event, pmu: &Pmu) {
        if !self.catalogue.is_hybrid() {
            return;
        }
        if self.catalogue.has_extended_types() {
            event.attr.config |= u64::from(pmu.kind.0) << 32;
        } else {
            // The kernel then picks the PMU by the CPU that the event is opened on.
            event.overrides.cpus.clone_from(&pmu.cpus);
        }
    }

    fn select_from_tables(&self, event: &mut Event, pmu: &Pmu, name: &str) -> Result<bool, Error> {
        if COMMON.iter().chain(&UNSUPPORTED).any(|term| term.eq_ignore_ascii_case(name)) {
            return Ok(false);
        }
        let Some(listed) = self.catalogue.vendor_event(pmu, name)? else { return Ok(false) };
        syntax::terms(&listed.terms).iter().try_for_each(|part| self.set(event, part))?;
        event.scale.clone_from(&listed.scale);
        (event.usual_period, event.counters) = (listed.period, listed.counters);
        Ok(true)
    }

    fn set(&self, event: &mut Event, term: &Term<'_>) -> Result<(), Error> {
        if let Some(format) = self.format(term.name) {
            format.store(&mut event.attr, self.number(term, 0, format.max_value())?);
            return Ok(());
        }
        let text =
            || term.value.filter(|value| !value.is_empty()).ok_or(self.problem(term, "a value"));
        let switch = || Ok::<_, Error>(self.number(term, 0, 1)? == 1);
        let rate = || self.number(term, 1, i64::MAX as u64);
        let overrides = &mut event.overrides;
        match term.name.to_ascii_lowercase().as_str() {
            "name" => (event.name, event.renamed) = (text()?.to_owned(), true),
            "period" => overrides.rate = Some(Rate::Period(rate()?)),
            "freq" => overrides.rate = Some(Rate::Frequency(rate()?)),
            "time" => overrides.time = Some(switch()?),
            "percore" => overrides.per_core = switch()?,
            "inherit" => overrides.inherit = Some(switch()?),
            "no-inherit" => overrides.inherit = Some(!switch()?),
            "call-graph" => overrides.call_graph = Some(text()?.parse()?),
            "stack-size" => overrides.stack_size = Some(call_graph::stack_size(text()?)?),
            "max-stack" => {
                overrides.max_stack = Some(self.number(term, 1, u16::MAX.into())? as u16)
            }
            "branch_type" if text()? == "no" => {
                overrides.branches = Some(BranchSampleType::empty())
            }
            "branch_type" => overrides.branches = Some(parse_branch_filter(text()?)?),
            name if UNSUPPORTED.contains(&name) || name.starts_with('@') => {
                return Err(Error::Unsupported(format!("the term '{name}'")));
            }
            _ => return Err(self.unknown(term)),
        }
        Ok(())
    }

    fn format(&self, name: &str) -> Option<TermFormat> {
        TermFormat::whole_word(name).or_else(|| self.pmu?.term(name))
    }

    /// A term without a value means 1.
    fn number(&self, term: &Term<'_>, least: u64, most: u64) -> Result<u64, Error> {
        let value = term.value.map_or(Some(1), syntax::number);
        value
            .filter(|value| (least..=most).contains(value))
            .ok_or_else(|| self.problem(term, &format!("a number from {least} to {most}")))
    }

    fn cpus(&self, term: &Term<'_>) -> Result<CpuList, Error> {
        let value = term.value.unwrap_or_default();
        let of_pmu = || self.catalogue.pmus().iter().find(|pmu| pmu.name == value)?.cpus.clone();
        let cpus = value.parse().ok().or_else(of_pmu).filter(|cpus: &CpuList| !cpus.is_empty());
        cpus.ok_or_else(|| self.problem(term, "a CPU, a range of CPUs, or a PMU that has its own"))
    }

    fn problem(&self, term: &Term<'_>, wanted: &str) -> Error {
        Error::syntax(self.text, format!("the term '{}' needs {wanted}", term.name))
    }

    fn unknown(&self, term: &Term<'_>) -> Error {
        let mut known = self.pmu.map(Pmu::term_names).unwrap_or_default();
        known.extend(COMMON.map(String::from));
        let events = self.pmu.map(Pmu::event_names).unwrap_or_default();
        Error::UnknownTerm {
            event: self.text.to_owned(),
            term: term.name.to_owned(),
            similar: nearest(term.name, known.iter().cloned().chain(events)),
            known,
        }
    }
}
