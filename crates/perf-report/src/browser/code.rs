//! The view of one annotated function.

use std::cmp::Reverse;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::cursor::{Cursor, heat};
use crate::AnnotateOptions;
use crate::annotate::{Annotation, Row};
use crate::model::percent;

pub(super) struct Code {
    title: String,
    annotation: Annotation,
    event: usize,
    options: AnnotateOptions,
    /// Each line's text, and its share if it is an instruction.
    lines: Vec<(String, Option<f64>)>,
    cursor: Cursor,
}

impl Code {
    pub(super) fn new(
        name: &str,
        annotation: Annotation,
        event: usize,
        options: &AnnotateOptions,
    ) -> Self {
        let title = format!(" Percent  {name} ({} samples)", annotation.totals[event].samples);
        let (options, cursor) = (options.clone(), Cursor::default());
        let mut code = Self { title, annotation, event, options, lines: Vec::new(), cursor };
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
            (text, Some(share)) if *share > 0.0 => {
                (format!("{share:8.2}  {text}"), heat(*share, self.options.colour))
            }
            (text, Some(_)) => (format!("{:10}{text}", ""), Style::new()),
            (text, None) => (format!("{:10}{text}", ""), Style::new().bold()),
        };
        self.cursor.draw(&self.title, self.lines.len(), line, area, buffer);
    }

    fn list(&mut self) {
        let Self { annotation, event, options, .. } = &*self;
        let lines = annotation.rows(!options.no_source).into_iter().map(|row| match row {
            Row::Source(line) => (line.row_text(options.full_paths), None),
            Row::Instruction(it) => {
                let share = percent(it.weights[*event].period, annotation.totals[*event].period);
                (it.row_text(options.show_bytes), Some(share))
            }
        });
        self.lines = lines.collect();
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
