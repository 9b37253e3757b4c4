//! A listing as perf's text and JSON.

use std::collections::BTreeSet;

use event_spec::Category;
use event_tables::{Event, Formula, FormulaError, Metric};
use perf_session::printable_text;
use serde_json::Value;

use super::listing::Listing;

const OTHER_FORMS: &str =
    "  rNNN                                               [Raw hardware event descriptor]
  cpu/t1=v1[,t2=v2,t3 ...]/modifier                  [Raw hardware event descriptor]
  mem:<addr>[/len][:access]                          [Hardware breakpoint]\n";
const MARKER_TYPE: &str = "SDT event";
const LINE_WIDTH: usize = 78;
const INDENT: &str = "       ";

/// How much to say of each event and metric.
#[derive(Clone, Copy, Debug)]
pub(super) struct Detail {
    pub(super) is_described: bool,
    pub(super) is_long: bool,
    pub(super) has_definitions: bool,
}

impl Listing<'_> {
    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<&str> =
            self.entries.iter().map(|(entry, _)| entry.name.as_str()).collect();
        names.extend(self.markers.iter().map(String::as_str));
        let of_vendors =
            self.vendor_events.values().flatten().map(|(_, event)| event.name.as_str());
        let metrics = self.metrics.values().filter(|_| self.shows_metrics);
        let others =
            of_vendors.chain(metrics.map(|metric| metric.name.as_str())).chain(self.groups());
        names.extend(others.collect::<BTreeSet<_>>());
        names.into_iter().map(printable).collect()
    }

    fn groups(&self) -> BTreeSet<&str> {
        let metrics = self.metrics.values().filter(|_| self.shows_groups);
        metrics.flat_map(|metric| &metric.groups).map(String::as_str).collect()
    }

    pub(super) fn text(&self, detail: Detail) -> String {
        let mut text = String::new();
        for (entry, definition) in &self.entries {
            text += &format!("{entry}\n");
            let shown = definition.iter().filter(|_| detail.has_definitions);
            text.extend(shown.map(|(pmu, terms)| format!("{INDENT} {pmu}/{terms}/\n")));
        }
        text.extend(self.markers.iter().map(|name| format!("  {name:<51}[{MARKER_TYPE}]\n")));
        if self.is_everything {
            text += OTHER_FORMS;
        }
        for (topic, events) in &self.vendor_events {
            text += &format!("\n{}:\n", printable(topic));
            text.extend(events.iter().map(|(pmu, event)| event_text(pmu, event, detail)));
        }
        if self.shows_groups {
            text += "\nMetric Groups:\n\n";
            text.extend(self.groups().into_iter().map(|group| printable(group) + "\n"));
        }
        if self.shows_metrics && !self.metrics.is_empty() {
            text += "\nMetrics:\n\n";
            // Each kind of core has the usual ratios.
            let mut texts: Vec<_> =
                self.metrics.values().map(|metric| metric_text(metric, detail)).collect();
            texts.dedup();
            text.extend(texts);
        }
        text
    }

    pub(super) fn json(&self) -> Value {
        let mut objects = Vec::new();
        for (entry, definition) in &self.entries {
            let (pmu, terms) = definition.clone().unwrap_or_default();
            let within_pmu =
                entry.name.split('/').nth(1).filter(|_| entry.category == Category::Pmu);
            let alias = within_pmu.map(|_| &entry.name).or(entry.alias.as_ref());
            objects.push(object([
                ("EventName", within_pmu.unwrap_or(&entry.name).to_owned()),
                ("EventAlias", alias.cloned().unwrap_or_default()),
                ("EventType", format!("{} event", entry.category)),
                ("Encoding", within_pmu.map(|_| format!("{pmu}/{terms}/")).unwrap_or_default()),
                ("Unit", pmu),
            ]));
        }
        for name in &self.markers {
            objects.push(object([("EventName", name.clone()), ("EventType", MARKER_TYPE.into())]));
        }
        for (pmu, event) in self.vendor_events.values().flatten() {
            let scale = event.scale.as_ref().map(|(scale, unit)| format!("{scale}{unit}"));
            objects.push(object([
                ("Unit", (*pmu).to_owned()),
                ("Topic", event.topic.clone()),
                ("EventName", event.name.clone()),
                ("ScaleUnit", scale.unwrap_or_default()),
                ("EventType", "Kernel PMU event".to_owned()),
                ("Deprecated", if event.is_deprecated { "1" } else { "" }.to_owned()),
                ("BriefDescription", event.description.clone()),
                ("PublicDescription", event.long_description.clone()),
                ("Encoding", encoding(pmu, event)),
            ]));
        }
        for ((_, pmu), metric) in &self.metrics {
            // As in perf, a metric is listed once for each of its groups.
            let ungrouped = metric.groups.is_empty().then_some(&metric.name);
            for group in metric.groups.iter().chain(ungrouped) {
                objects.push(object([
                    ("MetricGroup", group.clone()),
                    ("MetricName", metric.name.clone()),
                    ("MetricExpr", formula_text(&metric.formula)),
                    (
                        "MetricThreshold",
                        metric.threshold.as_ref().map(formula_text).unwrap_or_default(),
                    ),
                    ("ScaleUnit", format!("{}{}", metric.scale, metric.unit)),
                    ("BriefDescription", metric.description.clone()),
                    ("PublicDescription", metric.long_description.clone()),
                    ("Unit", pmu.clone()),
                ]));
            }
        }
        objects.into()
    }
}

fn object<const N: usize>(members: [(&str, String); N]) -> Value {
    members.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn encoding(pmu: &str, event: &Event) -> String {
    let period = event.period.map(|period| format!(",period={period}")).unwrap_or_default();
    format!("{pmu}/{}{period}/", event.terms)
}

fn formula_text(formula: &Result<Formula, FormulaError>) -> String {
    formula.as_ref().map_or_else(ToString::to_string, ToString::to_string)
}

fn event_text(pmu: &str, event: &Event, detail: Detail) -> String {
    let mut text = format!("  {}\n", printable(&event.name));
    let description = detail.description(&event.description, &event.long_description);
    text.extend(
        description
            .map(|words| bracketed(&format!("{}. Unit: {pmu}", words.trim_end_matches('.')))),
    );
    if detail.has_definitions {
        text += &format!("{INDENT} {}\n", printable(&encoding(pmu, event)));
    }
    text
}

fn metric_text(metric: &Metric, detail: Detail) -> String {
    let mut text = format!("  {}\n", printable(&metric.name));
    text.extend(detail.description(&metric.description, &metric.long_description).map(bracketed));
    let formulas =
        [&metric.formula].into_iter().chain(&metric.threshold).filter(|_| detail.has_definitions);
    text.extend(formulas.map(|formula| bracketed(&formula_text(formula))));
    text
}

impl Detail {
    fn description<'a>(self, brief: &'a str, long: &'a str) -> Option<&'a str> {
        let has_long = !long.is_empty() && (self.is_long || brief.is_empty());
        (self.is_described || self.is_long).then_some(if has_long { long } else { brief })
    }
}

/// Indented, in brackets, and broken into lines.
fn bracketed(words: &str) -> String {
    let mut lines = vec![format!("{INDENT}[")];
    for (index, word) in words.split_whitespace().map(printable).enumerate() {
        let last = lines.len() - 1;
        if index == 0 {
            lines[last] += &word;
        } else if lines[last].len() + 1 + word.len() > LINE_WIDTH {
            lines.push(format!("{INDENT} {word}"));
        } else {
            lines[last] += &format!(" {word}");
        }
    }
    lines.join("\n") + "]\n"
}

/// Tables come from outside.
fn printable(text: &str) -> String {
    printable_text(text.as_bytes())
}
