//! Draws the flame view: two lines about the selected box, and the part of the graph around it.

use perf_session::{CodeKind, Function, FunctionId, Profile, printable_text};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::graph::{Graph, Matches};
use crate::browser::cursor::put;
use crate::model::Node;

pub(super) struct Picture<'a> {
    pub(super) profile: &'a Profile,
    pub(super) graph: &'a Graph,
    pub(super) matches: Option<&'a Matches>,
    pub(super) selected: &'a Node,
    /// The boxes from the outermost to the selected one.
    pub(super) stack: &'a [&'a Node],
    /// How many of those fill the width.
    pub(super) zoom: usize,
    pub(super) colour: bool,
}

impl Picture<'_> {
    pub(super) fn draw(&self, area: Rect, buffer: &mut Buffer) {
        let rows: Vec<_> = area.rows().collect();
        let [title_row, amounts_row, box_rows @ ..] = rows.as_slice() else { return };
        let share = self.graph.share(self.selected.weight.period);
        let title = format!("{share:.2}%  {}", self.name(self.selected));
        put(&title, Style::new().bold(), *title_row, buffer);
        // These have a line of their own, since a name may fill one.
        put(&self.amounts(), Style::new(), *amounts_row, buffer);
        self.draw_boxes(box_rows, area.width, buffer);
    }

    fn amounts(&self) -> String {
        let function = self.selected.function;
        let periods = self.graph.periods(function);
        let mut parts = vec![
            format!("Self {:.2}%", self.graph.share(periods.own)),
            format!("Total {:.2}%", self.graph.share(periods.total)),
        ];
        parts.extend(self.rank("box", |other| other == function));
        if let Some(matches) = self.matches {
            parts.extend(self.rank("match", |other| matches.contains(other)));
        }
        parts.push(format!("depth {}", self.stack.len()));
        if self.zoom > 0 {
            parts.push("zoomed (Esc)".to_owned());
        }
        parts.join("  ")
    }

    /// Such as `box 2 of 7`, if the selected box is among those of these functions.
    fn rank(&self, noun: &str, is_wanted: impl Fn(FunctionId) -> bool) -> Option<String> {
        let boxes = self.graph.boxes(is_wanted);
        let position = boxes.iter().position(|&node| std::ptr::eq(node, self.selected))?;
        Some(format!("{noun} {} of {}", position + 1, boxes.len()))
    }

    fn draw_boxes(&self, rows: &[Rect], width: u16, buffer: &mut Buffer) {
        let tree = &self.graph.tree;
        // The selected box stays in view, with some of what it calls.
        let first_depth = self.stack.len().saturating_sub(rows.len() * 2 / 3 + 1);
        let whole = self.stack[..self.zoom].last().map_or(tree.weight, |node| node.weight);
        let scale = f64::from(width) / whole.period.max(1) as f64;
        let mut selected_tile = None;
        let mut pending = vec![(tree.roots(), 0, 0.0)];
        while let Some((mut siblings, depth, mut x)) = pending.pop() {
            if depth < self.zoom {
                siblings = std::slice::from_ref(self.stack[depth]);
            }
            let row = depth.checked_sub(first_depth).and_then(|row| rows.get(row));
            for (position, node) in siblings.iter().enumerate() {
                let end = (x + node.weight.period as f64 * scale).min(width.into());
                let (left, right) = (x.round() as u16, end.round() as u16);
                let is_in_stack = self.stack.get(depth).is_some_and(|&own| std::ptr::eq(own, node));
                if (right > left || is_in_stack) && depth + 1 < first_depth + rows.len() {
                    pending.push((tree.children(node), depth + 1, x));
                }
                x = end;
                let Some(&row) = row else { continue };
                let tile = Rect { x: row.x + left, width: right - left, ..row };
                if std::ptr::eq(node, self.selected) {
                    // The cursor has a column, however narrow its box is.
                    let x = tile.x.min(row.right().saturating_sub(1));
                    selected_tile = Some(Rect { x, width: tile.width.max(1), ..tile });
                } else if !tile.is_empty() {
                    let (edge, style) = self.look(node.function, depth + position);
                    put(&format!("{edge}{}", self.name(node)), style, tile, buffer);
                }
            }
        }
        if let Some(tile) = selected_tile {
            let text = format!("|{}", self.name(self.selected));
            put(&text, Style::reset().reversed().bold(), tile.intersection(buffer.area), buffer);
        }
    }

    /// The first character and the style of a box that is not selected. Without colour the character
    /// marks it, since it may be all that fits.
    fn look(&self, function: FunctionId, shade: usize) -> (char, Style) {
        let is_match = self.matches.is_some_and(|matches| matches.contains(function));
        let is_selected_function = function == self.selected.function;
        if !self.colour {
            return match (is_match, is_selected_function) {
                (true, _) => ('*', Style::new().bold().underlined()),
                (false, true) => ('=', Style::new().bold()),
                (false, false) => ('|', Style::new()),
            };
        }
        // All other boxes are light, so dark ones stand out.
        let highlighted = Style::new().fg(Color::Indexed(231)).bold();
        let style = match (is_match, is_selected_function) {
            (true, true) => highlighted.bg(Color::Indexed(90)),
            (false, true) => highlighted.bg(Color::Indexed(25)),
            (true, false) => Style::new().fg(Color::Black).bg(shade_of([201, 207], shade)),
            (false, false) => {
                Style::new().fg(Color::Black).bg(shade_of(fills(&self.profile[function]), shade))
            }
        };
        ('|', style)
    }

    fn name(&self, node: &Node) -> String {
        printable_text(&self.profile[node.function].label())
    }
}

/// The colours of the SVG, as nearly as 256 allow.
fn fills(function: &Function) -> [u8; 2] {
    match function.kind {
        CodeKind::Waiting(_) => [141, 147],
        CodeKind::Waker => [80, 116],
        CodeKind::Kernel => [111, 153],
        _ if function.is_inlined => [222, 229],
        CodeKind::Jit | CodeKind::Interpreted => [114, 150],
        _ => [215, 209],
    }
}

/// Neighbours take turns, so that they can be told apart.
fn shade_of(fills: [u8; 2], shade: usize) -> Color {
    Color::Indexed(fills[shade % 2])
}
