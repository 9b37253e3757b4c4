//! One count and the metrics beside it, as text, CSV or JSON. Further metrics get lines without a
//! count.

use super::Printer;
use super::cells::{self, Members, Stamp, csv_quoted, decimal, json_object, json_text};
use super::figure::Figure;
use crate::metrics::Value;

impl Figure<'_> {
    pub(super) fn text(&self, stamp: Stamp<'_>, unit_width: usize, printer: &Printer) -> String {
        let (line, start) = (&self.line, cells::text_start(stamp, &self.line));
        let count = cells::with_thousands(&self.count(), &printer.thousands_separator);
        let mut columns = format!("{count:>18} {:unit_width$} {:32}", line.event.unit, line.name);
        columns.extend(line.event.cgroup.iter().map(|cgroup| format!(" {cgroup:16}")));
        let metric = |value: &Value<'_>| {
            format!(
                " # {} {:26}",
                value.cell(8, printer.is_coloured),
                value.label(&value.metric.name)
            )
        };
        let share = |coverage: f64| {
            if coverage < 100.0 { format!("  ({coverage:.2}%)") } else { String::new() }
        };

        let mut text = format!("{start}{columns}");
        text += &self.metrics.first().map_or(" ".repeat(38), metric);
        let spread = self.spread.filter(|&spread| spread > 0.0);
        text.extend(spread.map(|spread| format!("  ( +-{spread:6.2}% )")));
        text += &(share(line.coverage()) + "\n");
        for value in self.metrics.iter().skip(1) {
            let blank = " ".repeat(columns.chars().count());
            text += &format!("{start}{blank}{}{}\n", metric(value), share(value.coverage));
        }
        text
    }

    pub(super) fn csv(&self, stamp: Stamp<'_>, separator: &str) -> String {
        let (line, quoted) = (&self.line, |field: &str| csv_quoted(field, separator));
        let mut own = vec![self.count(), quoted(&line.event.unit), quoted(&line.name)];
        own.extend(line.event.cgroup.as_deref().map(quoted));
        own.extend(self.spread.map(|spread| format!("{spread:.2}%")));
        own.extend([line.sum.running.to_string(), format!("{:.2}", line.coverage())]);
        let row = |own: &[String], value: Option<&Value<'_>>| {
            let mut fields: Vec<_> =
                cells::csv_start(stamp, line).iter().map(|field| quoted(field)).collect();
            fields.extend_from_slice(own);
            fields.push(value.and_then(Value::number).unwrap_or_default());
            fields.push(
                value.map(|value| quoted(&value.label(&value.metric.name))).unwrap_or_default(),
            );
            fields.join(separator) + "\n"
        };
        let blank = vec![String::new(); own.len()];
        let further = self.metrics.iter().skip(1).map(|value| row(&blank, Some(value)));
        [row(&own, self.metrics.first())].into_iter().chain(further).collect()
    }

    pub(super) fn json(&self, stamp: Stamp<'_>, tells_doubts: bool) -> String {
        let line = &self.line;
        let count = match line.absence() {
            Some(absence) => absence.to_owned(),
            None if line.event.scale == 1.0 => format!("{}.000000", line.sum.count),
            None => decimal(line.value(), 6),
        };
        let mut own = vec![
            json_text("counter-value", &count),
            json_text("unit", &line.event.unit),
            json_text("event", &line.name),
        ];
        own.extend(line.event.cgroup.iter().map(|cgroup| json_text("cgroup", cgroup)));
        own.extend(self.spread.map(|spread| ("variance".into(), decimal(spread, 2))));
        own.push(("event-runtime".into(), line.sum.running.to_string()));
        own.push(("pcnt-running".into(), decimal(line.coverage(), 2)));
        let object = |own: Members, value: Option<&Value<'_>>| {
            let metric = value.map(|value| value.json(tells_doubts)).unwrap_or_default();
            json_object(&[cells::json_start(stamp, line), own, metric].concat())
        };
        let further = self.metrics.iter().skip(1).map(|value| object(Members::new(), Some(value)));
        [object(own, self.metrics.first())].into_iter().chain(further).collect()
    }

    fn count(&self) -> String {
        match self.line.absence() {
            Some(absence) => absence.to_owned(),
            None if self.line.event.scale == 1.0 => self.line.sum.count.to_string(),
            None => decimal(self.line.value(), 2),
        }
    }
}

impl Value<'_> {
    fn json(&self, tells_doubts: bool) -> Members {
        let figure = self.figure.as_ref().copied().unwrap_or(f64::NAN);
        let mut members = vec![
            json_text("metric-value", &decimal(figure, 6)),
            json_text("metric-unit", &self.label(&self.metric.name)),
        ];
        let verdict = self.is_notable.map(|is_notable| if is_notable { "bad" } else { "good" });
        members.extend(verdict.map(|verdict| json_text("metric-threshold", verdict)));
        let doubt = self.doubt().filter(|_| tells_doubts);
        members.extend(doubt.map(|doubt| json_text("metric-note", &doubt)));
        members
    }
}
