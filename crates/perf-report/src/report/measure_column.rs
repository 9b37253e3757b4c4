//! The text of a [`Measure`]'s column.

use crate::model::{Breakdown, Measure, Row};

/// Of each kind in a breakdown.
const KIND_WIDTH: usize = 7;
const AVERAGE_WIDTH: usize = 8;

#[derive(Clone)]
pub(super) struct MeasureColumn {
    measure: Measure,
    /// Among the measures of a row.
    position: usize,
    /// The positions of the kinds of a breakdown that any row has.
    shown: Vec<usize>,
}

impl MeasureColumn {
    pub(super) fn new(measure: Measure, position: usize, rows: &[Row]) -> Self {
        let count =
            if let Measure::Breakdown(breakdown) = measure { breakdown.kinds().len() } else { 1 };
        let is_used = |&kind: &usize| rows.iter().any(|row| row.measures[position][kind] > 0.0);
        Self { measure, position, shown: (0..count).filter(is_used).collect() }
    }

    /// It fills the column.
    pub(super) fn title(&self) -> String {
        match self.measure {
            Measure::Breakdown(breakdown) => self.for_kinds(breakdown, |_, name| name.to_owned()),
            Measure::Weight(_) => format!("{:>AVERAGE_WIDTH$}", self.measure.title()),
            _ => self.measure.title().to_owned(),
        }
    }

    /// What stands above the title, for a breakdown.
    pub(super) fn heading(&self) -> Option<String> {
        let (title, width) = (format!(" {} ", self.measure.title()), self.title().len());
        let heading = if title.len() >= width {
            format!("{:>width$}", title.trim())
        } else {
            format!("{title:-^width$}")
        };
        matches!(self.measure, Measure::Breakdown(_)).then_some(heading)
    }

    pub(super) fn text(&self, row: &Row) -> String {
        let (values, width) = (&row.measures[self.position], self.measure.title().len());
        match self.measure {
            Measure::Breakdown(breakdown) => {
                self.for_kinds(breakdown, |kind, _| format!("{:.1}%", values[kind]))
            }
            Measure::Weight(_) => format!("{:AVERAGE_WIDTH$.1}", values[0]),
            Measure::Predicted => format!("{:width$}", format!("{:.1}%", values[0])),
            Measure::Aborts | Measure::Cycles => format!("{:<width$}", values[0]),
        }
    }

    fn for_kinds(&self, breakdown: Breakdown, text: impl Fn(usize, &str) -> String) -> String {
        let texts = self.shown.iter().map(|&kind| text(kind, breakdown.kinds()[kind].0));
        texts.map(|text| format!("{text:>KIND_WIDTH$}")).collect::<Vec<_>>().concat()
    }
}
