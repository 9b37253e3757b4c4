//! The selected line of a list, and the part of the list that is on the screen.

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

const SIDE_STEP: usize = 20;

#[derive(Default)]
pub(super) struct Cursor {
    pub(super) position: usize,
    top: usize,
    /// How many characters are scrolled off to the left.
    left: usize,
    page: usize,
}

impl Cursor {
    /// Says whether the key is one that moves it.
    pub(super) fn press(&mut self, key: KeyCode, length: usize) -> bool {
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.position = self.position.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.position += 1,
            KeyCode::PageUp => self.position = self.position.saturating_sub(self.page),
            KeyCode::PageDown | KeyCode::Char(' ') => self.position += self.page,
            KeyCode::Home | KeyCode::Char('g') => self.position = 0,
            KeyCode::End | KeyCode::Char('G') => self.position = length,
            KeyCode::Char('<') => self.left = self.left.saturating_sub(SIDE_STEP),
            KeyCode::Char('>') => self.left += SIDE_STEP,
            _ => return false,
        }
        self.position = self.position.min(length.saturating_sub(1));
        true
    }

    /// Draws a line of titles, and below it the lines around the selected one.
    pub(super) fn draw(
        &mut self,
        titles: &str,
        length: usize,
        line: impl Fn(usize) -> (String, Style),
        area: Rect,
        buffer: &mut Buffer,
    ) {
        self.page = usize::from(area.height).saturating_sub(1).max(1);
        self.position = self.position.min(length.saturating_sub(1));
        if self.position >= self.top + 2 * self.page || self.position + self.page < self.top {
            self.top = self.position.saturating_sub(self.page / 2);
        }
        self.top = (self.top.min(length.saturating_sub(self.page)))
            .clamp((self.position + 1).saturating_sub(self.page), self.position);
        let lines = (self.top..length).map(|index| match line(index) {
            (text, _) if index == self.position => (text, Style::new().reversed()),
            plain => plain,
        });
        let lines = [(titles.to_owned(), Style::new().bold())].into_iter().chain(lines);
        for (row, (text, style)) in area.rows().zip(lines) {
            put(&text.chars().skip(self.left).collect::<String>(), style, row, buffer);
        }
    }
}

/// Fills one row of the screen.
pub(super) fn put(text: &str, style: Style, row: Rect, buffer: &mut Buffer) {
    if !row.is_empty() {
        buffer.set_style(row, style);
        buffer.set_stringn(row.x, row.y, text, row.width.into(), style);
    }
}

/// perf's colour for a share.
pub(super) fn heat(percent: f64, colour: bool) -> Style {
    match percent {
        5.0.. if colour => Style::new().fg(Color::Red),
        0.5.. if colour => Style::new().fg(Color::Green),
        _ => Style::new(),
    }
}
