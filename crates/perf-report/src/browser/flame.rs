//! The flame view: all stacks as boxes that hang from their outermost frames.

use crossterm::event::KeyCode;
use perf_session::{CodeKind, Function, FunctionId, Profile, printable_text};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::cursor::put;
use super::scope::{Scope, Search};
use crate::model::{CallTree, Node, Walk, percent};

/// A frame with less than one part in this many is left out.
const RESOLUTION: u64 = 20_000;

pub(super) struct Flame {
    tree: CallTree,
    total: u64,
    /// The selected frame, as its position among its siblings at each depth.
    path: Vec<usize>,
    /// How many frames of `path` fill the width.
    zoom: usize,
}

impl Flame {
    pub(super) fn new(profile: &Profile, event: usize, scope: &Scope) -> Self {
        let entries = profile.entries.iter().filter(|entry| {
            let sampled = &profile[profile[entry.sampled].function];
            entry.event == event && scope.holds(profile, entry) && scope.shows(sampled)
        });
        let paths: Vec<_> = entries.map(|entry| (profile.stack(entry), entry.weight)).collect();
        let least =
            paths.iter().map(|path| path.1.period).fold(0, u64::saturating_add) / RESOLUTION;
        let functions: Vec<_> = profile.places.iter().map(|place| place.function).collect();
        let tree = CallTree::new(paths, &functions, Walk::Callees, |_| least);
        let path = if tree.roots().is_empty() { vec![] } else { vec![0] };
        Self { tree, total: profile.totals[event].period, path, zoom: 0 }
    }

    /// Selects and zooms to the frames that `old` had, as far as they are still there.
    pub(super) fn take_place_of(&mut self, old: &Self, old_profile: &Profile, profile: &Profile) {
        let (mut siblings, mut path) = (self.tree.roots(), Vec::new());
        for node in old.nodes() {
            let name = old_profile[node.function].label();
            let Some(position) =
                siblings.iter().position(|node| profile[node.function].label() == name)
            else {
                break;
            };
            siblings = self.tree.children(&siblings[position]);
            path.push(position);
        }
        if !path.is_empty() {
            (self.zoom, self.path) = (old.zoom.min(path.len()), path);
        }
    }

    pub(super) fn selected(&self) -> Option<FunctionId> {
        self.nodes().last().map(|node| node.function)
    }

    /// Says whether there was a zoom to undo.
    pub(super) fn unzoom(&mut self) -> bool {
        std::mem::take(&mut self.zoom) > 0
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        let nodes = self.nodes();
        let Some(selected) = nodes.last() else { return };
        let siblings =
            nodes.iter().nth_back(1).map_or(self.tree.roots(), |parent| self.tree.children(parent));
        let (last_sibling, has_children) =
            (siblings.len() - 1, !self.tree.children(selected).is_empty());
        let depth = self.path.len() - 1;
        match key {
            KeyCode::Down | KeyCode::Char('j') if has_children => self.path.push(0),
            KeyCode::Up | KeyCode::Char('k') if depth > 0 => self.path.truncate(depth),
            KeyCode::Left | KeyCode::Char('h') => {
                self.path[depth] = self.path[depth].saturating_sub(1)
            }
            KeyCode::Right | KeyCode::Char('l') => {
                self.path[depth] = last_sibling.min(self.path[depth] + 1)
            }
            KeyCode::Enter => self.zoom = self.path.len(),
            _ => {}
        }
        self.zoom = self.zoom.min(self.path.len());
    }

    pub(super) fn draw(
        &self,
        profile: &Profile,
        search: &Search,
        colour: bool,
        area: Rect,
        buffer: &mut Buffer,
    ) {
        let (nodes, mut rows) = (self.nodes(), area.rows());
        let (Some(&selected), Some(heading)) = (nodes.last(), rows.next()) else { return };
        let name = |node: &Node| printable_text(&profile[node.function].label());
        let share = percent(selected.weight.period, self.total);
        put(&format!("{share:.2}%  {}", name(selected)), Style::new().bold(), heading, buffer);

        let rows: Vec<_> = rows.collect();
        // The selected frame stays in view, with some of what it calls.
        let first_depth = nodes.len().saturating_sub(rows.len() * 2 / 3 + 1);
        let whole = self.zoom.checked_sub(1).map_or(self.tree.weight, |depth| nodes[depth].weight);
        let scale = f64::from(area.width) / whole.period.max(1) as f64;
        let mut pending = vec![(self.tree.roots(), 0, 0.0)];
        while let Some((mut siblings, depth, mut x)) = pending.pop() {
            if depth < self.zoom {
                siblings = std::slice::from_ref(nodes[depth]);
            }
            for (position, node) in siblings.iter().enumerate() {
                let end = (x + node.weight.period as f64 * scale).min(area.width.into());
                let (left, right) = (x.round() as u16, end.round() as u16);
                if right > left && depth + 1 < first_depth + rows.len() {
                    pending.push((self.tree.children(node), depth + 1, x));
                }
                if let Some(&row) = depth.checked_sub(first_depth).and_then(|row| rows.get(row)) {
                    let function = &profile[node.function];
                    let is_match = !search.is_empty() && search.matches(&function.label());
                    let style = match (std::ptr::eq(node, selected), colour) {
                        (true, _) => Style::new().reversed().bold(),
                        (_, true) => Style::new().fg(Color::Black).bg(fill(
                            function,
                            is_match,
                            depth + position,
                        )),
                        (_, false) if is_match => Style::new().bold().underlined(),
                        (_, false) => Style::new(),
                    };
                    let tile = Rect { x: row.x + left, width: right - left, ..row };
                    put(&format!("|{}", name(node)), style, tile, buffer);
                }
                x = end;
            }
        }
    }

    fn nodes(&self) -> Vec<&Node> {
        let mut siblings = self.tree.roots();
        let descend = |&position: &usize| {
            let node = &siblings[position];
            siblings = self.tree.children(node);
            node
        };
        self.path.iter().map(descend).collect()
    }
}

/// The colours of the SVG, as nearly as 256 allow.
fn fill(function: &Function, is_match: bool, shade: usize) -> Color {
    let shades = match function.kind {
        _ if is_match => [177, 183],
        CodeKind::Waiting(_) => [141, 147],
        CodeKind::Waker => [80, 116],
        CodeKind::Kernel => [111, 153],
        _ if function.is_inlined => [222, 229],
        CodeKind::Jit | CodeKind::Interpreted => [114, 150],
        _ => [215, 209],
    };
    Color::Indexed(shades[shade % 2])
}
