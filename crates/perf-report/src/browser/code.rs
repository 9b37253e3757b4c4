//! The view of one annotated function.

use std::cmp::Reverse;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::cursor::{Cursor, heat};
use crate::AnnotateOptions;
use crate::annotate::{Annotation, EventSet, Listing, Row};

pub(super) struct Code {
    name: String,
    annotation: Annotation,
    event_set: EventSet,
    options: AnnotateOptions,
    title: String,
    /// Each line's text, and its share if it is an instruction.
    lines: Vec<(String, Option<f64>)>,
    cursor: Cursor,
}

impl Code {
    pub(super) fn new(
        name: String,
        annotation: Annotation,
        event_set: EventSet,
        options: &AnnotateOptions,
    ) -> Self {
        let (title, lines, cursor) = Default::default();
        let options = options.clone();
        let mut code = Self { name, annotation, event_set, options, title, lines, cursor };
        code.list();
        code
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Tab | KeyCode::BackTab => {
                let mut hot = self.hot_lines();
                if key == KeyCode::BackTab {
                    hot.reverse();
                }
                let next = hot.iter().skip_while(|&&line| line != self.cursor.position).nth(1);
                self.cursor.position = next.or(hot.first()).copied().unwrap_or(0);
            }
            KeyCode::Char('s') => {
                self.options.no_source ^= true;
                self.list();
            }
            _ => drop(self.cursor.press(key, self.lines.len())),
        }
    }

    pub(super) fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        let line = |index: usize| match &self.lines[index] {
            (text, Some(share)) => (text.clone(), heat(*share, self.options.colour)),
            (text, None) => (text.clone(), Style::new().bold()),
        };
        self.cursor.draw(&self.title, self.lines.len(), line, area, buffer);
    }

    fn list(&mut self) {
        // Whole lines are coloured here, and not by codes in their text.
        let options = &AnnotateOptions { colour: false, ..self.options.clone() };
        let listing = Listing { annotation: &self.annotation, event_set: &self.event_set, options };
        let blank = listing.blank();
        let lines = self.annotation.rows(!options.no_source).into_iter().map(|row| match row {
            Row::Source(line) => (format!("{blank}  {}", line.row_text(options.full_paths)), None),
            Row::Instruction(instruction) => {
                let (weights, text) =
                    (&instruction.weights, instruction.row_text(options.show_bytes));
                let amounts = if listing.has_samples(weights) {
                    listing.amounts(weights)
                } else {
                    blank.clone()
                };
                (format!("{amounts}  {text}"), Some(listing.greatest_share(weights)))
            }
        });
        self.lines = lines.collect();
        self.title = format!(
            "{:>width$}  {} ({} samples, percent: {})",
            listing.amount_name(),
            self.name,
            listing.total().samples,
            listing.percent_name(),
            width = blank.len(),
        );
        self.cursor.position = self.hot_lines().first().copied().unwrap_or(0);
    }

    /// The hottest first.
    fn hot_lines(&self) -> Vec<usize> {
        let share = |line: usize| self.lines[line].1.unwrap_or(0.0);
        let mut hot: Vec<_> = (0..self.lines.len()).filter(|&line| share(line) > 0.0).collect();
        hot.sort_by_key(|&line| Reverse(share(line).to_bits()));
        hot
    }
}
