//! The main view: a table whose rows open into call trees.

use std::hash::BuildHasher;

use crossterm::event::KeyCode;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use perf_session::{FunctionId, Profile, ThreadId, printable_text};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::cursor::{Cursor, heat};
use super::scope::{Scope, Search};
use crate::model::{CallTree, Cell, Node, Table, Walk, frame_text, percent};
use crate::report::{Columns, shown_rows, table_of};
use crate::{Options, SortKey};

const WIDEST_COLUMN: usize = 32;

/// What outlasts a table: which lines are open, and which is selected.
#[derive(Default)]
pub(super) struct Rows {
    cursor: Cursor,
    open: HashSet<Key>,
    pub(super) shows_callers: bool,
    sums: Option<Sums>,
    lines: Vec<Line>,
    /// Of the samples in the rows that a search has left.
    pub(super) matched_share: Option<f64>,
}

struct Sums {
    table: Table,
    columns: Columns,
    /// By row, made when it is first opened.
    trees: HashMap<usize, CallTree>,
}

/// A hash of the names that lead to a line, which is the same in every snapshot.
type Key = u64;

struct Line {
    key: Key,
    row: usize,
    /// Zero for a row, and more for its frames.
    depth: usize,
    function: FunctionId,
    period: u64,
    /// `None` for a line that has nothing under it.
    is_open: Option<bool>,
    /// Whether it only continues the line above, having all of its stacks.
    is_continuation: bool,
}

impl Rows {
    /// Adds the samples up again.
    pub(super) fn recount(&mut self, profile: &Profile, options: &Options, scope: &Scope) {
        self.sums = scope.events(profile, options).map(|events| {
            let table = table_of(profile, events, options, |entry| scope.holds(profile, entry));
            let plain = Options {
                colour: false,
                field_separator: None,
                terminal_width: None,
                ..options.clone()
            };
            let columns = Columns::new(&table, profile, &plain, &[], WIDEST_COLUMN);
            Sums { table, columns, trees: HashMap::default() }
        });
    }

    /// Lists the lines again, and keeps the selection on its line if that is still there.
    pub(super) fn relist(&mut self, profile: &Profile, options: &Options, scope: &Scope) {
        self.list(profile, options, scope, None);
        let rows = self.lines.iter().filter(|line| line.depth == 0).map(|line| line.row);
        let searched = self.sums.as_ref().filter(|_| !scope.search.is_empty());
        self.matched_share = searched.map(|sums| sums.table.share_of_rows(profile, rows));
    }

    pub(super) fn selected(&self) -> Option<(FunctionId, ThreadId)> {
        let line = self.lines.get(self.cursor.position)?;
        Some((line.function, self.sums.as_ref()?.table.rows[line.row].thread))
    }

    /// `None` on a row that stands for many functions, such as a thread's.
    pub(super) fn selected_function(&self, options: &Options) -> Option<FunctionId> {
        let line = self.lines.get(self.cursor.position)?;
        (line.depth > 0 || has_rows_of_functions(options)).then_some(line.function)
    }

    /// Selects the heaviest row of a function, unless one of its lines is selected already. Says
    /// whether it is listed.
    pub(super) fn select_function(&mut self, function: FunctionId, options: &Options) -> bool {
        if self.selected_function(options) == Some(function) {
            return true;
        }
        let is_its_row = |line: &Line| line.depth == 0 && line.function == function;
        let position = self.lines.iter().position(is_its_row);
        let Some(position) = position.filter(|_| has_rows_of_functions(options)) else {
            return false;
        };
        self.cursor.position = position;
        true
    }

    pub(super) fn select_first(&mut self) {
        self.cursor.position = 0;
    }

    pub(super) fn press(
        &mut self,
        key: KeyCode,
        profile: &Profile,
        options: &Options,
        scope: &Scope,
    ) {
        if self.cursor.press(key, self.lines.len()) {
            return;
        }
        let Some(line) = self.lines.get(self.cursor.position) else { return };
        let mut all_below = None;
        match (key, line.is_open) {
            (KeyCode::Enter | KeyCode::Right | KeyCode::Char('+' | 'e' | 'l'), Some(false)) => {
                self.open.insert(line.key);
            }
            (KeyCode::Enter | KeyCode::Left | KeyCode::Char('+' | '-' | 'e'), Some(true)) => {
                self.open.remove(&line.key);
            }
            (KeyCode::Left, _) => {
                let is_parent =
                    |other: &Line| other.is_open == Some(true) && other.depth < line.depth;
                let parent = self.lines[..self.cursor.position].iter().rposition(is_parent);
                self.cursor.position = parent.unwrap_or(self.cursor.position);
            }
            (KeyCode::Char('E'), Some(_)) => all_below = Some(line.key),
            (KeyCode::Char('C'), _) => {
                self.cursor.position = self.lines.partition_point(|other| other.row < line.row);
                self.open.clear();
            }
            (KeyCode::Char('c'), _) => {
                self.cursor.position = self.lines.partition_point(|other| other.row < line.row);
                self.open.insert(self.lines[self.cursor.position].key);
                self.shows_callers ^= true;
                self.sums.iter_mut().for_each(|sums| sums.trees.clear());
            }
            _ => return,
        }
        self.list(profile, options, scope, all_below);
    }

    pub(super) fn draw(
        &mut self,
        profile: &Profile,
        colour: bool,
        area: Rect,
        buffer: &mut Buffer,
    ) {
        let Some(Sums { table, columns, .. }) = &self.sums else { return };
        let line = |index: usize| {
            let line: &Line = &self.lines[index];
            let share = percent(line.period, table.totals[0].period);
            let mark = line.is_open.map_or(' ', |is_open| if is_open { '-' } else { '+' });
            let text = if line.depth == 0 {
                format!("{mark}{}", printable_text(&columns.line(&table.rows[line.row])[1..]))
            } else {
                let name = printable_text(&frame_text(&profile[line.function]));
                let share =
                    if line.is_continuation { String::new() } else { format!("{share:.2}%") };
                format!("{}{mark} {share:>7} {name}", "  ".repeat(line.depth))
            };
            (text, heat(share, colour))
        };
        self.cursor.draw(&format!("  {}", columns.titles()), self.lines.len(), line, area, buffer);
    }

    /// Opens every line under that with the key `all_below`.
    fn list(
        &mut self,
        profile: &Profile,
        options: &Options,
        scope: &Scope,
        all_below: Option<Key>,
    ) {
        let selected = self.lines.get(self.cursor.position).map(|line| line.key);
        // At the top, the selection stays with whichever row is the heaviest.
        let selected = selected.filter(|key| self.cursor.position > 0 || self.open.contains(key));
        self.lines.clear();
        let Some(Sums { table, trees, .. }) = &mut self.sums else { return };
        let walk = if self.shows_callers { Walk::Callers } else { Walk::Callees };
        let mut lister =
            Lister { profile, open: &mut self.open, all_below, lines: &mut self.lines };
        let mut seen = HashSet::default();
        for (index, row) in shown_rows(table, options) {
            let function = profile[row.place].function;
            let texts: Vec<_> = row.cells.iter().map(Cell::text).collect();
            if !scope.shows(&profile[function]) || !is_found(&scope.search, &texts) {
                continue;
            }
            // Two static functions may have one name.
            let mut key = hash(0, &texts);
            while !seen.insert(key) {
                key = hash(key, ());
            }
            let is_all = all_below == Some(key);
            let is_open = options.has_trees().then(|| lister.is_open(key, is_all));
            let period = row.total[0].period;
            lister.lines.push(Line {
                key,
                row: index,
                depth: 0,
                function,
                period,
                is_open,
                is_continuation: false,
            });
            if is_open == Some(true) {
                let least = options.least_of(period);
                let tree =
                    trees.entry(index).or_insert_with(|| table.tree(profile, row, walk, |_| least));
                lister.add_tree(tree, index, key, is_all);
            }
        }
        let position = self.lines.iter().position(|line| Some(line.key) == selected);
        self.cursor.position =
            position.unwrap_or(self.cursor.position).min(self.lines.len().saturating_sub(1));
    }
}

struct Lister<'a> {
    profile: &'a Profile,
    open: &'a mut HashSet<Key>,
    all_below: Option<Key>,
    lines: &'a mut Vec<Line>,
}

impl Lister<'_> {
    fn is_open(&mut self, key: Key, opens_all: bool) -> bool {
        if opens_all {
            self.open.insert(key);
        }
        self.open.contains(&key)
    }

    fn add_tree(&mut self, tree: &CallTree, row: usize, row_key: Key, opens_all: bool) {
        // The row itself is not repeated as the root, unless nothing else would be shown.
        let function = self.lines.last().map(|line| line.function);
        let roots = match tree.roots() {
            [root] if Some(root.function) == function && !tree.children(root).is_empty() => {
                tree.children(root)
            }
            roots => roots,
        };
        let mut pending: Vec<(&Node, usize, Key, bool)> =
            roots.iter().rev().map(|node| (node, 1, row_key, opens_all)).collect();
        while let Some((mut node, depth, parent, opens_all)) = pending.pop() {
            let mut key = hash(parent, frame_text(&self.profile[node.function]));
            let opens_all = opens_all || self.all_below == Some(key);
            let is_open = (!tree.children(node).is_empty()).then(|| self.is_open(key, opens_all));
            let (function, period) = (node.function, node.weight.period);
            self.lines.push(Line {
                key,
                row,
                depth,
                function,
                period,
                is_open,
                is_continuation: false,
            });
            if is_open != Some(true) {
                continue;
            }
            while let Some(next) = tree.only_child(node) {
                (node, key) = (next, hash(key, ()));
                let (depth, function) = (depth + 1, node.function);
                self.lines.push(Line {
                    key,
                    row,
                    depth,
                    function,
                    period,
                    is_open: None,
                    is_continuation: true,
                });
            }
            pending.extend(
                tree.children(node).iter().rev().map(|child| (child, depth + 1, key, opens_all)),
            );
        }
    }
}

fn has_rows_of_functions(options: &Options) -> bool {
    options.layout.has_key(SortKey::Symbol) || options.layout.has_key(SortKey::SourceLine)
}

fn is_found(search: &Search, texts: &[Vec<u8>]) -> bool {
    search.is_empty() || texts.iter().any(|text| search.matches(text))
}

fn hash(parent: Key, name: impl std::hash::Hash) -> Key {
    FixedState::default().hash_one((parent, name))
}
