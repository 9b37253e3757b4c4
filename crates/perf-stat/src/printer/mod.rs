//! Writes counts in the shapes of `perf stat`.

mod cells;
mod figure;
mod metric_rows;
mod notes;
mod shapes;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use perf_session::printable_text;

use self::cells::Stamp;
use self::figure::Figure;
use self::metric_rows::MetricRows;
use crate::metrics::Values;
use crate::places::Place;
use crate::{Counts, Metrics};

/// Intervals of text repeat their heading this often.
const INTERVALS_IN_PAGE: u64 = 25;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// The form of the output. No locale changes any of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// For people.
    #[default]
    Text,
    /// Fields, with this between them.
    Csv(String),
    /// An object on each line.
    Json,
}

/// Writes totals, or one interval after another.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Printer {
    /// The form.
    pub style: Style,
    /// Whether the events are the [default ones](crate::default_events), which have derived figures.
    pub is_default_set: bool,
    /// The metrics to work out.
    pub metrics: Metrics,
    /// Shows those alone, as columns.
    pub shows_only_metrics: bool,
    /// Leaves out the lines of events that were counted, and never happened.
    pub hides_zeros: bool,
    /// In text, lists the time of each of several runs.
    pub has_table: bool,
    /// In text, what goes between the thousands of a count.
    pub thousands_separator: String,
    /// In text, colours metrics by their thresholds.
    pub is_coloured: bool,
    /// Clears the terminal before each interval.
    pub clears_screen: bool,
    intervals: u64,
    /// The doubts about metrics that earlier intervals have told of.
    told: BTreeSet<String>,
}

impl Printer {
    /// Writes the line with which perf starts a file.
    pub fn write_start(&self, mut out: impl Write) -> io::Result<()> {
        if self.style == Style::Json {
            return Ok(());
        }
        writeln!(
            out,
            "# started on {}\n",
            jiff::ZonedDateTime::now().strftime("%a %b %e %H:%M:%S %Y")
        )
    }

    /// Writes one run, or the mean of several. `subject` completes "Performance counter stats for".
    pub fn write_totals(
        &self,
        subject: &str,
        runs: &[Counts],
        mut out: impl Write,
    ) -> io::Result<()> {
        let mut text = String::new();
        if self.style == Style::Text {
            let count =
                if runs.len() > 1 { format!(" ({} runs)", runs.len()) } else { String::new() };
            text += &format!(
                "\n Performance counter stats for {}{count}:\n\n",
                printable_text(subject.as_bytes())
            );
        }
        text += &self.totals(runs, Stamp::None);
        out.write_all(text.as_bytes())
    }

    /// Writes the totals that follow intervals. In CSV, `is_marked` has `summary` stand for the time.
    pub fn write_summary(
        &self,
        runs: &[Counts],
        is_marked: bool,
        mut out: impl Write,
    ) -> io::Result<()> {
        let stamp = if is_marked { Stamp::Summary } else { Stamp::None };
        out.write_all(self.totals(runs, stamp).as_bytes())
    }

    /// Writes what was counted in the interval that ended `time` after the start.
    pub fn write_interval(
        &mut self,
        time: Duration,
        counts: &Counts,
        mut out: impl Write,
    ) -> io::Result<()> {
        let has_heading = match self.style {
            Style::Text => self.clears_screen || self.intervals.is_multiple_of(INTERVALS_IN_PAGE),
            _ => self.intervals == 0,
        };
        self.intervals += 1;
        let mut text = String::from(if self.clears_screen { CLEAR_SCREEN } else { "" });
        if has_heading && self.style == Style::Text && !self.shows_only_metrics {
            let place = counts.lines.first().map_or(&Place::All, |line| &line.place);
            text += &format!("{}             counts unit events\n", cells::text_heading(place));
        }
        let time = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
        let (lines, mut notes) =
            self.lines(std::slice::from_ref(counts), Stamp::Time(&time), has_heading);
        let without_figures = |note: &String| note.replace(|next: char| next.is_ascii_digit(), "");
        notes.retain(|note| self.told.insert(without_figures(note)) || self.clears_screen);
        out.write_all((text + &lines + &self.comments(&notes)).as_bytes())
    }

    /// In text, says what top-down found to be the bottleneck. `record_command` gives the command
    /// that samples an event.
    pub fn write_bottleneck(
        &self,
        runs: &[Counts],
        record_command: impl Fn(&str) -> String,
        mut out: impl Write,
    ) -> io::Result<()> {
        if self.style != Style::Text {
            return Ok(());
        }
        let lines = runs.iter().flat_map(|run| &run.lines).enumerate();
        let values = Values::new(lines, runs.iter().map(|run| run.elapsed).sum());
        for bottleneck in self.metrics.bottlenecks(&values) {
            out.write_all(notes::conclusion(&bottleneck, &record_command).as_bytes())?;
        }
        Ok(())
    }

    fn totals(&self, runs: &[Counts], stamp: Stamp<'_>) -> String {
        let has_heading = self.style == Style::Text || self.intervals == 0;
        let (mut text, notes) = self.lines(runs, stamp, has_heading);
        if self.style != Style::Text {
            return text + &self.comments(&notes);
        }
        for part in [text.split_off(0), self.comments(&notes)] {
            if !part.is_empty() {
                text += &(part + "\n");
            }
        }
        text + &notes::times(runs, self.has_table)
    }

    /// The lines, and the doubts about their metrics that those do not tell.
    fn lines(&self, runs: &[Counts], stamp: Stamp<'_>, has_heading: bool) -> (String, Vec<String>) {
        let lacks_metrics = self.shows_only_metrics && self.metrics.planned.is_empty();
        let metrics = match runs.first().map(|run| &run.tally) {
            Some(tally) if self.is_default_set => {
                Cow::Owned(Metrics::usual_ratios(&tally.events, tally.aggregation.merges_cores))
            }
            Some(tally) if lacks_metrics => {
                Cow::Owned(Metrics::whole_ratios(&tally.events, tally.aggregation.merges_cores))
            }
            _ => Cow::Borrowed(&self.metrics),
        };
        let mut figures = Figure::all(runs, &metrics, self.is_default_set);
        // Beside their counts, the default set's ratios need no words.
        let tells_doubts = !self.is_default_set || self.shows_only_metrics;
        let mut notes = notes::of_left_out(&metrics);
        if tells_doubts && self.style != Style::Json {
            notes.extend(notes::of_values(figures.iter().flat_map(|figure| &figure.metrics)));
        }
        if lacks_metrics && metrics.planned.is_empty() {
            notes.push("no usual ratio is among these events; name metrics with -M".to_owned());
        }
        if self.shows_only_metrics {
            let rows = MetricRows::new(&figures, &metrics);
            let text = match &self.style {
                Style::Text => rows.text(stamp, has_heading, self.is_coloured),
                Style::Csv(separator) => rows.csv(stamp, has_heading, separator),
                Style::Json => rows.json(stamp),
            };
            return (text, notes);
        }
        if self.hides_zeros {
            figures.retain(|Figure { line, .. }| line.sum.count > 0 || line.absence().is_some());
        }
        let units = figures.iter().map(|figure| figure.line.event.unit.chars().count());
        let unit_width = units.fold(4, usize::max);
        let shape = |figure: &Figure<'_>| match &self.style {
            Style::Text => figure.text(stamp, unit_width, self),
            Style::Csv(separator) => figure.csv(stamp, separator),
            Style::Json => figure.json(stamp, tells_doubts),
        };
        (figures.iter().map(shape).collect(), notes)
    }

    fn comments(&self, notes: &[String]) -> String {
        let comment = |note: &String| match self.style {
            Style::Json => cells::json_object(&vec![cells::json_text("metric-note", note)]),
            _ => format!("# {note}\n"),
        };
        notes.iter().map(comment).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::tally::{CountedEvent, Tally};

    fn written(style: Style, is_default_set: bool) -> String {
        let event = |(origin, name): (usize, &str)| CountedEvent {
            name: name.into(),
            origin,
            scale: 1.0,
            ..CountedEvent::default()
        };
        let events = ["cpu-cycles", "instructions", "a/b=1,c/"].into_iter().enumerate().map(event);
        let tally = Arc::new(Tally { events: events.collect(), ..Tally::default() });
        let totals =
            [[2000, 400, 400], [750, 400, 100], [0, 400, 0]].map(|totals| vec![(0, totals)]);
        let (counts, mut out) =
            (tally.counts(totals.into(), &Vec::new(), Duration::ZERO), Vec::new());
        let printer = Printer { style, is_default_set, ..Printer::default() };
        printer.write_totals("'x'", &[counts], &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_scaled_count_is_marked_and_a_name_stays_one_field() {
        let text = written(Style::Text, true).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            text.contains("3000 instructions # 1.5 instructions insn_per_cycle (25.00%)"),
            "{text}"
        );
        assert_eq!(
            written(Style::Csv(",".into()), false),
            "2000,,cpu-cycles,400,100.00,,\n3000,,instructions,100,25.00,,\n<not counted>,,\"a/b=1,c/\",0,0.00,,\n"
        );
    }
}
