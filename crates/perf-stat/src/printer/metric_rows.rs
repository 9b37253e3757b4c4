//! Metrics without their counts: a column for each, and a row for each place.

use std::collections::BTreeMap;

use super::cells::{self, Stamp, csv_quoted, json_object, json_text};
use super::figure::Figure;
use crate::Metrics;
use crate::metrics::Value;
use crate::places::Place;
use crate::tally::Line;

const NARROWEST_COLUMN: usize = 20;

pub(super) struct MetricRows<'a> {
    labels: Vec<String>,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    /// One of its place's.
    line: &'a Line,
    /// By column. A kind of core has none for the metrics of another.
    values: Vec<Option<&'a Value<'a>>>,
}

impl<'a> MetricRows<'a> {
    pub(super) fn new(figures: &'a [Figure<'a>], metrics: &Metrics) -> Self {
        let values = || {
            figures
                .iter()
                .flat_map(|figure| figure.metrics.iter().map(move |value| (figure, value)))
        };
        let is_of = |value: &Value<'_>, metric| std::ptr::eq(value.metric, metric);
        let shown = metrics
            .planned
            .iter()
            .filter_map(|metric| values().find(|(_, value)| is_of(value, metric)));
        let columns: Vec<&Value<'_>> = shown.map(|(_, value)| value).collect();
        let mut rows = BTreeMap::new();
        for (Figure { line, .. }, value) in values() {
            let new_row = || Row { line, values: vec![None; columns.len()] };
            let row = rows.entry((&line.event.cgroup, &line.place)).or_insert_with(new_row);
            if let Some(column) = columns.iter().position(|column| is_of(value, column.metric)) {
                row.values[column] = Some(value);
            }
        }
        let labels = columns.iter().map(|value| value.label(&value.full_name())).collect();
        Self { labels, rows: rows.into_values().collect() }
    }

    pub(super) fn text(&self, stamp: Stamp<'_>, has_heading: bool, is_coloured: bool) -> String {
        let Some(first) = self.rows.first() else { return String::new() };
        let widths = self.labels.iter().map(|label| label.chars().count().max(NARROWEST_COLUMN));
        let start = |row: &Row<'_>| {
            let cgroup = row.line.event.cgroup.iter().map(|cgroup| format!("{cgroup:16} "));
            cells::text_start(stamp, row.line) + &cgroup.collect::<String>()
        };
        let mut text = String::new();
        if has_heading {
            let is_timed = matches!(stamp, Stamp::Time(_));
            let corner =
                if is_timed { cells::text_heading(&first.line.place) } else { String::new() };
            text += &format!("{corner:width$}", width = start(first).chars().count());
            let labels = self.labels.iter().zip(widths.clone());
            text.extend(labels.map(|(label, width)| format!(" {label:>width$}")));
            text += "\n";
        }
        for row in &self.rows {
            let cell = |(value, width): (&Option<&Value<'_>>, usize)| match value {
                Some(value) => format!(" {}", value.cell(width, is_coloured)),
                None => " ".repeat(width + 1),
            };
            text += &start(row);
            text.extend(row.values.iter().zip(widths.clone()).map(cell));
            text += "\n";
        }
        text
    }

    /// As in perf, each field ends with the separator.
    pub(super) fn csv(&self, stamp: Stamp<'_>, has_heading: bool, separator: &str) -> String {
        let line = |fields: Vec<String>| {
            fields.iter().map(|field| csv_quoted(field, separator) + separator).collect::<String>()
                + "\n"
        };
        let mut text = String::new();
        if let Some(first) = self.rows.first().filter(|_| has_heading) {
            let mut names = Vec::from_iter((!matches!(stamp, Stamp::None)).then_some("time"));
            match &first.line.place {
                Place::All => {}
                Place::Cpu(_) | Place::Core(_) => names.push("cpu"),
                Place::Thread { .. } => names.push("comm-pid"),
                Place::Domain(domain) => names.extend([domain.kind, "ctrs"]),
            }
            names.extend(first.line.event.cgroup.iter().map(|_| "cgroup"));
            text +=
                &line(names.into_iter().map(str::to_owned).chain(self.labels.clone()).collect());
        }
        for row in &self.rows {
            let mut fields = cells::csv_start(stamp, row.line);
            fields.extend(row.line.event.cgroup.clone());
            fields.extend(
                row.values.iter().map(|value| value.and_then(Value::number).unwrap_or_default()),
            );
            text += &line(fields);
        }
        text
    }

    pub(super) fn json(&self, stamp: Stamp<'_>) -> String {
        let object = |row: &Row<'_>| {
            let mut members = cells::json_start(stamp, row.line);
            members.extend(row.line.event.cgroup.iter().map(|cgroup| json_text("cgroup", cgroup)));
            for (label, value) in self.labels.iter().zip(&row.values) {
                members.push(json_text(
                    label,
                    value.and_then(Value::number).as_deref().unwrap_or("none"),
                ));
            }
            let notes = super::notes::of_values(row.values.iter().flatten().copied());
            if !notes.is_empty() {
                members.push(json_text("metric-note", &notes.join("; ")));
            }
            json_object(&members)
        };
        self.rows.iter().map(object).collect()
    }
}
