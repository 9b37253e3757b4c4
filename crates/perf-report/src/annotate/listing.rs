//! One function's code for some events, in the form of `perf annotate --stdio`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use perf_session::{Event, Function, Weight, printable_text};

use super::model::{Annotation, Line, Row};
use super::{AnnotateOptions, EventSet};
use crate::model::tinted;

/// The summary leaves out the lines whose share is below this.
const LEAST_IN_SUMMARY: f64 = 0.5;

pub(crate) struct Listing<'a> {
    pub(crate) annotation: &'a Annotation,
    /// Each event has a column.
    pub(crate) event_set: &'a EventSet,
    pub(crate) options: &'a AnnotateOptions,
}

impl Listing<'_> {
    pub(super) fn write(&self, function: &Function, out: &mut impl Write) -> io::Result<()> {
        let (Self { annotation, options, .. }, blank) = (self, self.blank());
        let dso = function.dso.as_ref().map(|dso| printable_text(dso.short_name()));
        let heading = format!(
            " {:width$}|\tSource code & Disassembly of {} for {} ({} samples, percent: {})",
            self.amount_name(),
            dso.unwrap_or_default(),
            self.event_set.name(),
            self.total().samples,
            self.percent_name(),
            width = blank.len(),
        );
        writeln!(out, "{heading}\n{}", "-".repeat(heading.len() + 5))?;
        writeln!(out, "{blank} :\n{blank} : {}:", printable_text(&function.label()))?;
        for row in annotation.rows(!options.no_source) {
            match row {
                Row::Source(line) => {
                    writeln!(out, "{blank} : {}", line.row_text(options.full_paths))?
                }
                Row::Instruction(instruction) => {
                    let amounts = self.amounts(&instruction.weights);
                    writeln!(out, "{amounts} : {}", instruction.row_text(options.show_bytes))?;
                }
            }
        }
        if !options.no_source {
            self.write_summary(out)?;
        }
        writeln!(out)
    }

    /// The function's weight in the first event.
    pub(crate) fn total(&self) -> Weight {
        self.annotation.totals[self.events()[0].index]
    }

    pub(crate) fn percent_name(&self) -> String {
        let field = self.events()[0].weight_field().map(|field| printable_text(field.as_bytes()));
        let period = field.map_or("period".into(), |field| format!("sum of '{field}'"));
        self.options.percent_type.describe(&period)
    }

    /// The greatest share that any of the events has, given the weights by the positions of all.
    pub(crate) fn greatest_share(&self, weights: &[Weight]) -> f64 {
        self.events().iter().map(|event| self.share(event, weights)).fold(0.0, f64::max)
    }

    pub(crate) fn has_samples(&self, weights: &[Weight]) -> bool {
        self.events().iter().any(|event| weights[event.index].samples > 0)
    }

    pub(crate) fn amount_name(&self) -> &'static str {
        match self.options {
            AnnotateOptions { show_periods: true, .. } => "Period",
            AnnotateOptions { show_samples: true, .. } => "Samples",
            _ => "Percent",
        }
    }

    /// A column for each event, given the weights by the positions of all events.
    pub(crate) fn amounts(&self, weights: &[Weight]) -> String {
        let width = self.column_width();
        let amount = |event: &Event| {
            let (weight, share) = (weights[event.index], self.share(event, weights));
            let text = match self.options {
                AnnotateOptions { show_periods: true, .. } => format!("{:width$}", weight.period),
                AnnotateOptions { show_samples: true, .. } => format!("{:width$}", weight.samples),
                _ => format!("{share:width$.2}"),
            };
            tinted(text, share, self.options.colour)
        };
        self.events().iter().map(amount).collect()
    }

    /// As wide as those columns.
    pub(crate) fn blank(&self) -> String {
        " ".repeat(self.events().len() * self.column_width())
    }

    fn events(&self) -> &[Event] {
        &self.event_set.events
    }

    fn column_width(&self) -> usize {
        if self.options.show_periods { 12 } else { 8 }
    }

    fn share(&self, event: &Event, weights: &[Weight]) -> f64 {
        let (Annotation { totals, profile_totals, .. }, event) = (self.annotation, event.index);
        self.options.percent_type.share(weights[event], totals[event], profile_totals[event])
    }

    /// A line's instructions are often scattered, so its share is given here.
    fn write_summary(&self, out: &mut impl Write) -> io::Result<()> {
        let mut sums = BTreeMap::<&Line, Vec<Weight>>::new();
        for instruction in &self.annotation.instructions {
            if let Some(line) = instruction.inlined.as_ref().or(instruction.line.as_ref()) {
                let none = || vec![Weight::default(); instruction.weights.len()];
                let sums = sums.entry(line).or_insert_with(none).iter_mut();
                sums.zip(&instruction.weights).for_each(|(sum, &weight)| *sum += weight);
            }
        }
        let mut lines = Vec::from_iter(sums);
        lines.retain(|(_, sums)| self.greatest_share(sums) >= LEAST_IN_SUMMARY);
        lines.sort_by_key(|(_, sums)| Reverse(sums[self.events()[0].index].period));
        if !lines.is_empty() {
            writeln!(out, "\nSorted summary of source lines\n{}", "-".repeat(46))?;
        }
        for (line, sums) in lines {
            let (location, text) = (line.location(self.options.full_paths), line.text.as_deref());
            writeln!(out, "{}  {location}  {}", self.amounts(&sums), text.unwrap_or_default())?;
        }
        Ok(())
    }
}
