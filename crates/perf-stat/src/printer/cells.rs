//! The parts that every shape of line is made of. The columns, keys and spacing are perf's.

use perf_session::printable_text;

use crate::metrics::Value;
use crate::places::Place;
use crate::tally::Line;

/// The members of a JSON object, whose values are JSON already.
pub(super) type Members = Vec<(String, String)>;

/// What a line starts with.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stamp<'a> {
    None,
    /// Seconds since the start.
    Time(&'a str),
    /// The totals after intervals.
    Summary,
}

pub(super) fn text_start(stamp: Stamp<'_>, line: &Line) -> String {
    let time = if let Stamp::Time(time) = stamp { format!("{time:>16} ") } else { String::new() };
    time + &match &line.place {
        Place::All => String::new(),
        Place::Cpu(cpu) => format!("CPU{cpu:<4}"),
        Place::Core(core) => format!("{:width$} ", core.label, width = core.width),
        Place::Thread { tid, comm } => format!("{comm:>16}-{tid:<7} "),
        Place::Domain(domain) => {
            format!("{:width$} {:>4} ", domain.label, line.counters, width = domain.width)
        }
    }
}

/// What stands over [`text_start`] in the output of intervals.
pub(super) fn text_heading(place: &Place) -> String {
    let place = match place {
        Place::All => String::new(),
        Place::Cpu(_) | Place::Core(_) => " cpu   ".to_owned(),
        Place::Thread { .. } => "             comm-pid    ".to_owned(),
        Place::Domain(domain) => format!(" {:width$} ctrs", domain.kind, width = domain.width),
    };
    format!("#           time{place}")
}

pub(super) fn csv_start(stamp: Stamp<'_>, line: &Line) -> Vec<String> {
    let mut fields = match stamp {
        Stamp::None => Vec::new(),
        Stamp::Time(time) => vec![time.to_owned()],
        Stamp::Summary => vec!["summary".to_owned()],
    };
    match &line.place {
        Place::All => {}
        Place::Cpu(cpu) => fields.push(format!("CPU{cpu}")),
        Place::Core(core) => fields.push(core.label.clone()),
        Place::Thread { tid, comm } => fields.push(format!("{comm}-{tid}")),
        Place::Domain(domain) => fields.extend([domain.label.clone(), line.counters.to_string()]),
    }
    fields
}

/// Quotes a field of text that would otherwise be taken for several.
pub(super) fn csv_quoted(field: &str, separator: &str) -> String {
    if field.contains(separator) || field.contains('"') {
        format!("\"{}\"", field.replace('"', "\"\""))
    } else {
        field.to_owned()
    }
}

pub(super) fn json_start(stamp: Stamp<'_>, line: &Line) -> Members {
    let mut members = Members::new();
    if let Stamp::Time(time) = stamp {
        members.push(("interval".into(), time.to_owned()));
    }
    match &line.place {
        Place::All => {}
        Place::Cpu(cpu) => members.push(json_text("cpu", &cpu.to_string())),
        Place::Core(core) => members.push(json_text(core.kind, &core.label)),
        Place::Thread { tid, comm } => members.push(json_text("thread", &format!("{comm}-{tid}"))),
        Place::Domain(domain) => {
            members.push(json_text(domain.kind, &domain.label));
            members.push(("counters".into(), line.counters.to_string()));
        }
    }
    members
}

pub(super) fn json_text(key: &str, text: &str) -> (String, String) {
    (key.to_owned(), serde_json::Value::from(text).to_string())
}

pub(super) fn json_object(members: &Members) -> String {
    let member =
        |(key, value): &(String, String)| format!("{} : {value}", serde_json::Value::from(&**key));
    format!("{{{}}}\n", members.iter().map(member).collect::<Vec<_>>().join(", "))
}

pub(super) fn decimal(value: f64, digits: usize) -> String {
    format!("{value:.digits$}").to_ascii_lowercase()
}

/// Puts a separator between the thousands of a number.
pub(super) fn with_thousands(number: &str, separator: &str) -> String {
    let digits = number.find(|next: char| !next.is_ascii_digit()).unwrap_or(number.len());
    let mut text = number.to_owned();
    for position in (1..digits).rev().filter(|position| (digits - position) % 3 == 0) {
        text.insert_str(position, separator);
    }
    text
}

impl Value<'_> {
    pub(super) fn label(&self, name: &str) -> String {
        let label = match self.metric.unit.as_str() {
            "" => name.to_owned(),
            unit => format!("{unit}  {name}"),
        };
        printable_text(label.as_bytes())
    }

    pub(super) fn number(&self) -> Option<String> {
        let digits = if self.metric.unit.is_empty() { 2 } else { 1 };
        self.figure.as_ref().ok().map(|&figure| decimal(figure, digits))
    }

    /// The figure in a column of text; red past its threshold, and green before it.
    pub(super) fn cell(&self, width: usize, is_coloured: bool) -> String {
        let text = format!("{:>width$}", self.number().as_deref().unwrap_or("nan"));
        match self.is_notable.filter(|_| is_coloured) {
            Some(true) => format!("\x1b[31m{text}\x1b[m"),
            Some(false) => format!("\x1b[32m{text}\x1b[m"),
            None => text,
        }
    }

    /// Its name, with its kind of core where there are several.
    pub(super) fn full_name(&self) -> String {
        match &self.metric.core {
            Some(core) => format!("{core}/{}", self.metric.name),
            None => self.metric.name.clone(),
        }
    }

    /// Why it is missing or inexact, if it is.
    pub(super) fn doubt(&self) -> Option<String> {
        match &self.figure {
            Err(reason) => Some(format!("no figure, as {reason}")),
            Ok(share) if self.metric.is_share && !(-1.0..=101.0).contains(share) => {
                Some("no share can be this, so the counts disagree with each other".to_owned())
            }
            Ok(_) if self.coverage < 100.0 => {
                let coverage = self.coverage.floor();
                Some(format!("estimated from counts that ran for {coverage}% of the time"))
            }
            Ok(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_counted_from_the_point() {
        let cases = [
            ("999", "999"),
            ("1234567.8901", "1,234,567.8901"),
            ("<not counted>", "<not counted>"),
        ];
        for (number, expected) in cases {
            assert_eq!(super::with_thousands(number, ","), expected);
        }
    }
}
