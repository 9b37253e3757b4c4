//! The flame view: all stacks as boxes that hang from their outermost frames, and a cursor on one.

mod graph;
mod picture;

use crossterm::event::KeyCode;
use perf_session::{FunctionId, Profile};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use self::graph::{Graph, Matches};
use self::picture::Picture;
use super::scope::Scope;
use crate::model::Node;

/// A box with less than one part in this many of the width is hard to see: it has about two columns.
const BARELY_VISIBLE: u64 = 60;
/// A jump to such a box zooms in until it has one part in this many.
const READABLE: u64 = 12;

pub(super) struct Flame {
    graph: Graph,
    /// `None` without a search.
    matches: Option<Matches>,
    /// The selected box, as its position among its siblings at each depth.
    path: Vec<usize>,
    /// How many boxes of `path` fill the width.
    zoom: usize,
    /// What was selected when the search was empty.
    before_search: Option<FunctionId>,
}

impl Flame {
    pub(super) fn new(profile: &Profile, event: usize, scope: &Scope) -> Self {
        let graph = Graph::new(profile, event, scope);
        let path = if graph.tree.roots().is_empty() { vec![] } else { vec![0] };
        Self { matches: graph.search(profile, scope), graph, path, zoom: 0, before_search: None }
    }

    /// Selects and zooms to the boxes that `old` had. If the selected one is gone, it takes another
    /// of that function, or else the nearest caller.
    pub(super) fn take_place_of(&mut self, old: &Self, old_profile: &Profile, profile: &Profile) {
        let (mut siblings, mut path) = (self.graph.tree.roots(), Vec::new());
        for node in old.stack() {
            let name = old_profile[node.function].label();
            let Some(position) =
                siblings.iter().position(|node| profile[node.function].label() == name)
            else {
                break;
            };
            siblings = self.graph.tree.children(&siblings[position]);
            path.push(position);
        }
        let is_gone = path.len() < old.path.len();
        if !path.is_empty() {
            (self.zoom, self.path) = (old.zoom.min(path.len()), path);
        }
        if is_gone && let Some(function) = old.selected() {
            let name = old_profile[function].label();
            self.jump_to_widest(profile, |other| profile[other].label() == name);
        }
    }

    /// Selects the widest box of a function, and says whether it has one.
    pub(super) fn show_function(&mut self, profile: &Profile, function: FunctionId) -> bool {
        self.jump_to_widest(profile, |other| other == function)
    }

    /// Marks what the scope's search finds now, and selects the widest of those boxes.
    pub(super) fn show_search(&mut self, profile: &Profile, scope: &Scope) {
        let matches = self.graph.search(profile, scope);
        match &matches {
            None => self.before_search = self.selected(),
            Some(matches) if matches.period > 0 => {
                self.jump_to_widest(profile, |function| matches.contains(function));
            }
            // The first letters may have found something, which is not where the user wants to be.
            Some(_) => {
                if let Some(before) = self.before_search
                    && self.selected() != Some(before)
                {
                    self.show_function(profile, before);
                }
            }
        }
        self.matches = matches;
    }

    /// The share of the stacks in which the search finds a name.
    pub(super) fn matched_share(&self) -> Option<f64> {
        self.matches.as_ref().map(|matches| self.graph.share(matches.period))
    }

    pub(super) fn selected(&self) -> Option<FunctionId> {
        self.stack().last().map(|node| node.function)
    }

    /// Says whether there was a zoom to undo.
    pub(super) fn unzoom(&mut self) -> bool {
        std::mem::take(&mut self.zoom) > 0
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        let (tree, stack) = (&self.graph.tree, self.stack());
        let Some((selected, callers)) = stack.split_last() else { return };
        let siblings = callers.last().map_or(tree.roots(), |parent| tree.children(parent));
        let last_sibling = siblings.len() - 1;
        let has_children = !tree.children(selected).is_empty();
        let depth = callers.len();
        match key {
            KeyCode::Down | KeyCode::Char('j') if has_children => self.path.push(0),
            KeyCode::Up | KeyCode::Char('k') if depth > 0 => self.path.truncate(depth),
            KeyCode::Left | KeyCode::Char('h') => {
                self.path[depth] = self.path[depth].saturating_sub(1)
            }
            KeyCode::Right | KeyCode::Char('l') => {
                self.path[depth] = last_sibling.min(self.path[depth] + 1)
            }
            KeyCode::Home | KeyCode::Char('g') => {
                self.path.truncate(1);
                self.zoom = 0;
            }
            KeyCode::Char('n') => self.jump_along(1),
            KeyCode::Char('N') => self.jump_along(-1),
            KeyCode::Enter => self.zoom = self.path.len(),
            _ => {}
        }
        self.zoom = self.zoom.min(self.path.len());
    }

    pub(super) fn draw(&self, profile: &Profile, colour: bool, area: Rect, buffer: &mut Buffer) {
        let stack = self.stack();
        let Some(selected) = stack.last() else { return };
        let picture = Picture {
            profile,
            graph: &self.graph,
            matches: self.matches.as_ref(),
            selected,
            stack: &stack,
            zoom: self.zoom,
            colour,
        };
        picture.draw(area, buffer);
    }

    /// Says whether any of these functions has a box.
    fn jump_to_widest(
        &mut self,
        profile: &Profile,
        is_wanted: impl Fn(FunctionId) -> bool,
    ) -> bool {
        if self.graph.boxes(&is_wanted).is_empty() {
            self.graph.add_light_boxes(profile);
        }
        let Some(&widest) = self.graph.boxes(is_wanted).first() else { return false };
        self.jump_to(self.graph.path_to(widest));
        true
    }

    /// Goes round the matches in order of width, or without any, the selected function's boxes.
    fn jump_along(&mut self, step: isize) {
        let Some(&selected) = self.stack().last() else { return };
        let boxes = match self.matches.as_ref().filter(|matches| matches.period > 0) {
            Some(matches) => self.graph.boxes(|function| matches.contains(function)),
            None => self.graph.boxes(|function| function == selected.function),
        };
        let next = match boxes.iter().position(|&node| std::ptr::eq(node, selected)) {
            Some(position) => (position + boxes.len()).saturating_add_signed(step) % boxes.len(),
            None => 0,
        };
        if let Some(node) = boxes.get(next) {
            self.jump_to(self.graph.path_to(node));
        }
    }

    /// Selects a box, and zooms only if it is hard to see, since a zoom hides other marked boxes.
    fn jump_to(&mut self, path: Vec<usize>) {
        self.path = path;
        let stack = self.stack();
        let Some(selected) = stack.last() else { return };
        let period = selected.weight.period;
        if period.saturating_mul(BARELY_VISIBLE) >= self.graph.tree.weight.period {
            self.zoom = 0;
            return;
        }
        let widest_whole = period.saturating_mul(READABLE);
        let wholes =
            [self.graph.tree.weight].into_iter().chain(stack.iter().map(|node| node.weight));
        self.zoom = wholes.take_while(|whole| whole.period > widest_whole).count();
    }

    /// The boxes from the outermost to the selected one.
    fn stack(&self) -> Vec<&Node> {
        self.graph.along(&self.path)
    }
}
