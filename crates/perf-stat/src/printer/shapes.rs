//! One line as text, CSV or JSON. The columns, keys and spacing are perf's.

use serde_json::Value;

use super::figure::Figure;
use crate::meter::Place;

impl Figure<'_> {
    pub(super) fn text(&self, time: Option<&str>) -> String {
        let line = self.line;
        let mut text = time.map(|time| format!("{time:>16} ")).unwrap_or_default();
        text += &match &line.place {
            Place::All => String::new(),
            Place::Cpu(cpu) => format!("CPU{cpu:<4}"),
            Place::Thread(comm, tid) => format!("{comm:>16}-{tid:<7} "),
        };
        text += &format!("{:>18} {:4} {:32}", self.count(), line.unit, line.event);
        text.extend(line.cgroup.iter().map(|cgroup| format!(" {cgroup:16}")));
        text += &match self.metric {
            Some((value, unit)) => format!(" # {:>8} {unit:26}", decimal(value, 1)),
            None => " ".repeat(38),
        };
        text.extend(
            self.spread
                .filter(|&spread| spread > 0.0)
                .map(|spread| format!("  ( +-{spread:6.2}% )")),
        );
        if self.coverage() < 100.0 {
            text += &format!("  ({:.2}%)", self.coverage());
        }
        text
    }

    pub(super) fn csv(&self, time: Option<&str>, separator: &str) -> String {
        let quoted = |name: &str| {
            if name.contains(separator) || name.contains('"') {
                format!("\"{}\"", name.replace('"', "\"\""))
            } else {
                name.to_owned()
            }
        };
        let line = self.line;
        let mut fields = Vec::from_iter(time.map(str::to_owned));
        fields.extend(match &line.place {
            Place::All => None,
            Place::Cpu(cpu) => Some(format!("CPU{cpu}")),
            Place::Thread(comm, tid) => Some(quoted(&format!("{comm}-{tid}"))),
        });
        fields.extend([self.count(), line.unit.clone(), quoted(&line.event)]);
        fields.extend(line.cgroup.as_deref().map(quoted));
        fields.extend(self.spread.map(|spread| format!("{spread:.2}%")));
        fields.extend([self.sum.running.to_string(), format!("{:.2}", self.coverage())]);
        let (value, unit) = self.metric.unwrap_or((f64::NAN, ""));
        fields
            .extend([if value.is_nan() { String::new() } else { decimal(value, 1) }, unit.into()]);
        fields.join(separator)
    }

    pub(super) fn json(&self, time: Option<&str>) -> String {
        let (line, string) = (self.line, |text: &str| Value::from(text).to_string());
        let mut members = Vec::from_iter(time.map(|time| ("interval", time.to_owned())));
        members.extend(match &line.place {
            Place::All => None,
            Place::Cpu(cpu) => Some(("cpu", string(&cpu.to_string()))),
            Place::Thread(comm, tid) => Some(("thread", string(&format!("{comm}-{tid}")))),
        });
        let value = match self.absence() {
            Some(absence) => absence.to_owned(),
            None if self.sum.scale == 1.0 => format!("{}.000000", self.sum.count),
            None => decimal(self.sum.value(), 6),
        };
        members.extend(
            [("counter-value", &value), ("unit", &line.unit), ("event", &line.event)]
                .map(|(key, text)| (key, string(text))),
        );
        members.extend(line.cgroup.iter().map(|cgroup| ("cgroup", string(cgroup))));
        members.extend(self.spread.map(|spread| ("variance", decimal(spread, 2))));
        members.push(("event-runtime", self.sum.running.to_string()));
        members.push(("pcnt-running", decimal(self.coverage(), 2)));
        if let Some((value, unit)) = self.metric {
            members.extend([
                ("metric-value", string(&decimal(value, 6))),
                ("metric-unit", string(unit)),
            ]);
        }
        let members: Vec<_> =
            members.iter().map(|(key, value)| format!("\"{key}\" : {value}")).collect();
        format!("{{{}}}", members.join(", "))
    }

    fn count(&self) -> String {
        match self.absence() {
            Some(absence) => absence.to_owned(),
            None if self.sum.scale == 1.0 => self.sum.count.to_string(),
            None => decimal(self.sum.value(), 2),
        }
    }
}

fn decimal(value: f64, digits: usize) -> String {
    format!("{value:.digits$}").to_ascii_lowercase()
}
