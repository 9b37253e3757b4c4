//! Chooses metrics, and adds the events that they need to a list.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use event_spec::{Event, EventList};
use event_tables::{Formula, Metric};
use perfdata_format::EventKind;

use super::machine::CoreView;
use super::packing::{Capacity, Members, Packing};
use super::{MetricError, MetricRequest, Metrics, PlannedMetric, Source, bottleneck};

/// A metric whose events are known, and not yet in the list.
struct Draft {
    metric: PlannedMetric,
    /// By name, places among [`Drafts::events`].
    needs: BTreeMap<String, usize>,
}

/// The metrics of one kind of core.
struct Drafts {
    drafts: Vec<Draft>,
    /// The distinct events, each on all of its PMUs.
    events: Vec<Vec<Event>>,
    capacity: Capacity,
}

impl Metrics {
    /// Adds to `events` what the metrics need, each event as few times as the counters allow.
    ///
    /// On a hybrid machine a metric is measured for each kind of core that has it. One that cannot
    /// be measured is an error if it was named itself, and otherwise is noted in the output.
    pub fn plan(events: &mut EventList, request: &MetricRequest) -> Result<Self, MetricError> {
        let mut metrics = Self::default();
        let cores = events.catalogue().cores()?;
        let known = cores.iter().map(|core| core.metrics()).collect::<Result<Vec<_>, _>>()?;
        check_request(request, &known)?;
        let mut by_core: Vec<Drafts> = Vec::new();
        for (core, known) in cores.iter().zip(&known) {
            let view = CoreView::new(events, core, request.is_for_cpus);
            let capacity = Capacity::of(core.pmu.as_ref(), view.has_watchdog());
            let mut drafts = Drafts { drafts: Vec::new(), events: Vec::new(), capacity };
            for metric in chosen(known, request) {
                // What needs no core's events is the same for every kind.
                let mut earlier = by_core.iter().flat_map(|other| &other.drafts);
                if earlier
                    .any(|draft| draft.metric.name == metric.name && draft.metric.core.is_none())
                {
                    continue;
                }
                if let Err(reason) = drafts.add(metric, known, &view, request) {
                    metrics.left_out.push((metric.name.clone(), reason));
                }
            }
            by_core.push(drafts);
        }
        for drafts in by_core {
            metrics.planned.extend(drafts.push_events(events, request));
        }
        metrics.check_left_out(request)?;
        Ok(metrics)
    }

    fn check_left_out(&mut self, request: &MetricRequest) -> Result<(), MetricError> {
        self.left_out.sort();
        self.left_out.dedup();
        let is_planned = |name: &String| self.planned.iter().any(|metric| metric.name == *name);
        let is_named =
            |name: &String| request.names.iter().any(|word| word.eq_ignore_ascii_case(name));
        let is_fatal = |name| self.planned.is_empty() || is_named(name) && !is_planned(name);
        match self.left_out.iter().find(|(name, _)| is_fatal(name)).cloned() {
            Some((name, reason)) => Err(MetricError::Unmeasurable { name, reason }),
            None => Ok(()),
        }
    }
}

fn check_request(request: &MetricRequest, known: &[Vec<Metric>]) -> Result<(), MetricError> {
    let all = || known.iter().flatten();
    if let Some(name) =
        request.names.iter().find(|word| !all().any(|metric| metric.answers_to(word)))
    {
        let names = all().flat_map(|metric| [&metric.name].into_iter().chain(&metric.groups));
        let similar = event_spec::nearest(name, names.cloned());
        return Err(MetricError::Unknown { name: name.clone(), similar });
    }
    let deepest = all().filter_map(|metric| metric.level).max().unwrap_or(0);
    match request.top_down_level {
        Some(level) if level == 0 || level > deepest => {
            Err(MetricError::NoSuchLevel { level, deepest })
        }
        _ => Ok(()),
    }
}

/// In the order in which they were asked for.
fn chosen<'m>(known: &'m [Metric], request: &MetricRequest) -> Vec<&'m Metric> {
    let of_level = known.iter().filter(|metric| is_of_level(metric, request));
    let named = |word| known.iter().filter(move |metric: &&Metric| metric.answers_to(word));
    let mut metrics: Vec<&Metric> = Vec::new();
    for metric in of_level.chain(request.names.iter().map(String::as_str).flat_map(named)) {
        if metrics.iter().all(|earlier| earlier.name != metric.name) {
            metrics.push(metric);
        }
    }
    metrics
}

fn is_of_level(metric: &Metric, request: &MetricRequest) -> bool {
    metric.level.is_some() && metric.level == request.top_down_level
}

impl Drafts {
    /// Gives the reason if the metric cannot be measured.
    fn add(
        &mut self,
        metric: &Metric,
        known: &[Metric],
        view: &CoreView<'_>,
        request: &MetricRequest,
    ) -> Result<(), String> {
        let written = metric.formula.as_ref().map_err(ToString::to_string)?;
        let formula = written.expand(known, view).map_err(|error| error.to_string())?;
        let mut needs = self.needs_of(&formula, view)?;
        let is_of_core = needs.values().any(|&position| is_on_core(&self.events[position]));
        // A threshold that cannot be had costs only the verdict.
        let threshold = metric.threshold.as_ref().and_then(|threshold| threshold.as_ref().ok());
        let threshold = threshold.and_then(|threshold| threshold.expand(known, view).ok());
        if let Some(threshold) = threshold.as_ref().filter(|_| !request.no_thresholds) {
            needs.extend(self.needs_of(threshold, view).unwrap_or_default());
        }
        // Every metric is shown beside some count.
        if formula.names().is_empty() {
            needs.insert(String::new(), self.position_of("duration_time", view)?);
        }
        let metric = PlannedMetric {
            name: metric.name.clone(),
            unit: metric.unit.clone(),
            core: view.hybrid_pmu().filter(|_| is_of_core).map(str::to_owned),
            is_share: metric.level.is_some_and(|level| level <= 2) && metric.unit.starts_with('%'),
            scale: metric.scale,
            formula,
            threshold,
            sources: BTreeMap::new(),
            node: is_of_level(metric, request).then(|| bottleneck::node_of(metric, known, view)),
        };
        self.drafts.push(Draft { metric, needs });
        Ok(())
    }

    fn needs_of(
        &mut self,
        formula: &Formula,
        view: &CoreView<'_>,
    ) -> Result<BTreeMap<String, usize>, String> {
        let mut needs = BTreeMap::new();
        for name in formula.names() {
            let position = self.position_of(name, view)?;
            needs.insert(name.to_owned(), position);
            if self.events[position][0].is_share_of_slots() {
                needs.insert("slots".to_owned(), self.position_of("slots", view)?);
            }
        }
        Ok(needs)
    }

    fn position_of(&mut self, name: &str, view: &CoreView<'_>) -> Result<usize, String> {
        let lacking = || format!("this machine lacks the event {name}");
        let events = match view.look_up(name) {
            Ok(events) if !events.is_empty() => events,
            Ok(_) | Err(event_spec::Error::Unknown { .. }) => return Err(lacking()),
            Err(error) => return Err(error.to_string()),
        };
        let is_same = |other: &Vec<Event>| {
            other
                .iter()
                .map(|event| (&event.attr, event.time))
                .eq(events.iter().map(|event| (&event.attr, event.time)))
        };
        Ok(self.events.iter().position(is_same).unwrap_or_else(|| {
            self.events.push(events);
            self.events.len() - 1
        }))
    }

    fn push_events(mut self, list: &mut EventList, request: &MetricRequest) -> Vec<PlannedMetric> {
        let on_core = |draft: &Draft| -> Members {
            draft
                .needs
                .values()
                .copied()
                .filter(|&member| is_on_core(&self.events[member]))
                .collect()
        };
        let wanted: Vec<Members> = self.drafts.iter().map(on_core).collect();
        let mut order: Vec<usize> = (0..wanted.len()).collect();
        order.sort_by_key(|&draft| Reverse(wanted[draft].len()));
        let firsts = self.events.iter().map(|events| &events[0]).collect();
        let mut packing = Packing::new(firsts, self.capacity, request);
        let mut group_of = BTreeMap::new();
        for draft in order {
            let placed = packing.place(&wanted[draft]).into_iter();
            group_of.extend(placed.map(|(member, group)| ((draft, member), group)));
        }

        // By group, or by none for what needs no counter of the core's.
        let mut origins = BTreeMap::new();
        for (group, members) in packing.groups.iter().enumerate() {
            let mut events: Vec<_> =
                members.iter().map(|&member| self.events[member].clone()).collect();
            // The kernel knows best what fits.
            events.iter_mut().flatten().for_each(|event| event.weak_group = true);
            let keys = members.iter().map(|&member| (Some(group), member));
            origins.extend(keys.zip(list.push_group(events)));
        }
        for (index, Draft { metric, needs }) in self.drafts.iter_mut().enumerate() {
            for (name, &member) in &*needs {
                let key = (group_of.get(&(index, member)).copied(), member);
                let push_alone = || list.push_group(vec![self.events[member].clone()])[0];
                let origin = *origins.entry(key).or_insert_with(push_alone);
                metric.sources.insert(name.clone(), Source { origin, pmu: None });
            }
        }
        self.drafts.into_iter().map(|draft| draft.metric).collect()
    }
}

fn is_on_core(events: &[Event]) -> bool {
    let generic = [EventKind::HARDWARE, EventKind::HW_CACHE, EventKind::RAW];
    events
        .iter()
        .any(|event| event.pmu().map_or(generic.contains(&event.attr.kind), |pmu| pmu.is_core))
}
