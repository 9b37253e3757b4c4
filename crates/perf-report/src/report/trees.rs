//! A row's stacks as text: a tree, or a list.

use std::cmp::Reverse;
use std::io::{self, Write};

use perf_session::{Profile, Weight};

use super::branch_notes::frame_note;
use crate::Options;
use crate::model::{CallTree, FrameDetail, Node, Row, Table, percent, tinted};
use crate::options::{Style, Value};

const MARGIN: &str = "            ";
/// What each level adds to the margin, as long as more branches follow, and after that.
const BAR: &str = "|          ";
const NO_BAR: &str = "           ";

pub(super) struct Trees<'a> {
    pub(super) profile: &'a Profile,
    pub(super) table: &'a Table,
    pub(super) options: &'a Options,
}

/// Siblings that are still to be written.
struct Level<'t> {
    nodes: &'t [Node],
    margin: String,
    /// What their shares are of.
    whole: u64,
    /// In a fractal, the part of that which no branch shows.
    rest: Option<Weight>,
}

impl Trees<'_> {
    /// `None` where there would be nothing to show.
    pub(super) fn tree(&self, row: &Row) -> Option<CallTree> {
        let Self { profile, table, options } = self;
        let least = options.least_of(table.totals[0].period);
        match options.graph().style {
            Style::None => None,
            Style::Fractal => {
                Some(table.tree(profile, row, options.walk(), |total| options.least_of(total)))
            }
            _ if row.total[0].period < least => None,
            _ => Some(table.tree(profile, row, options.walk(), |_| least)),
        }
    }

    pub(super) fn write(&self, row: &Row, out: &mut impl Write) -> io::Result<()> {
        match (self.tree(row), self.options.graph().style) {
            (None, _) => Ok(()),
            (Some(tree), Style::Flat | Style::Folded) => self.write_list(&tree, out),
            (Some(tree), _) => self.write_tree(&tree, row, out),
        }
    }

    fn write_tree(&self, tree: &CallTree, row: &Row, out: &mut impl Write) -> io::Result<()> {
        let mut lines = Lines { out, count: 0 };
        let mut levels = Vec::new();
        match tree.roots() {
            [root] if root.weight == tree.weight => {
                // A row that starts with a function's name does not repeat it.
                let is_repeated = self.options.is_sorted_by_symbol_first()
                    && self.options.graph().detail == FrameDetail::Function
                    && root.function == self.profile[row.place].function;
                let first = if is_repeated { tree.only_child(root) } else { Some(root) };
                let margin = format!("{MARGIN}   ");
                levels.push(match first {
                    Some(first) => {
                        lines.write(&[MARGIN, "|"], b"")?;
                        let last =
                            self.write_run(tree, first, &[MARGIN, "---"], &margin, &mut lines)?;
                        self.level(tree.children(last), last.weight, margin)
                    }
                    None => self.level(tree.children(root), root.weight, MARGIN.to_owned()),
                });
            }
            roots => levels.push(self.level(roots, tree.weight, MARGIN.to_owned())),
        }

        let limit = self.options.graph().limit.unwrap_or(usize::MAX);
        while let Some(level) = levels.last_mut().filter(|_| lines.count < limit) {
            let Some(node) = level.nodes.split_off_first() else {
                if let Some(rest) = level.rest {
                    let start = format!(" --{}--", self.value(rest, level.whole));
                    lines.write(&[&level.margin, &start], b"[...]")?;
                }
                levels.pop();
                continue;
            };
            let has_more = !level.nodes.is_empty() || level.rest.is_some();
            let bar = if has_more { BAR } else { NO_BAR };
            let start = format!("{}--{}--", &bar[..1], self.value(node.weight, level.whole));
            let margin = format!("{}{bar}", level.margin);
            lines.write(&[&level.margin, BAR], b"")?;
            let last = self.write_run(tree, node, &[&level.margin, &start], &margin, &mut lines)?;
            levels.push(self.level(tree.children(last), last.weight, margin));
        }
        if lines.count > 0 { writeln!(out) } else { Ok(()) }
    }

    /// Writes a node and the frames that all of its stacks share, and gives the last of them.
    fn write_run<'t>(
        &self,
        tree: &'t CallTree,
        mut node: &'t Node,
        start: &[&str],
        margin: &str,
        lines: &mut Lines<'_, impl Write>,
    ) -> io::Result<&'t Node> {
        lines.write(start, &self.name(node))?;
        while let Some(next) = tree.only_child(node) {
            lines.write(&[margin], &self.name(next))?;
            node = next;
        }
        Ok(node)
    }

    fn level<'t>(&self, nodes: &'t [Node], parent: Weight, margin: String) -> Level<'t> {
        if self.options.graph().style != Style::Fractal {
            return Level { nodes, margin, whole: self.table.totals[0].period, rest: None };
        }
        let shown: Weight = nodes.iter().map(|node| node.weight).sum();
        let rest = Weight {
            samples: parent.samples - shown.samples,
            period: parent.period.saturating_sub(shown.period),
        };
        let rest = Some(rest).filter(|rest| rest.samples > 0 && !nodes.is_empty());
        Level { nodes, margin, whole: parent.period, rest }
    }

    fn write_list(&self, tree: &CallTree, out: &mut impl Write) -> io::Result<()> {
        let (graph, whole) = (self.options.graph(), self.table.totals[0].period);
        let least = self.options.least_of(whole);
        let (mut path, mut stacks) = (Vec::new(), Vec::new());
        for (depth, node) in tree.descend() {
            path.truncate(depth);
            path.push(node);
            if node.ending.samples > 0 && node.ending.period >= least {
                stacks.push((node.ending, path.clone()));
            }
        }
        stacks.sort_by_key(|(weight, _)| Reverse(weight.period));
        for (weight, path) in stacks.into_iter().take(graph.limit.unwrap_or(usize::MAX)) {
            let mut names: Vec<_> = path.into_iter().map(|node| self.name(node)).collect();
            if graph.style == Style::Folded {
                names
                    .iter_mut()
                    .flatten()
                    .filter(|byte| **byte == b';')
                    .for_each(|byte| *byte = b':');
                write!(out, "{} ", self.value(weight, whole))?;
                out.write_all(&names.join(&b';'))?;
            } else {
                writeln!(out, "           {}", self.value(weight, whole))?;
                for name in names {
                    out.write_all(&[MARGIN.as_bytes(), b"    ", &name, b"\n"].concat())?;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn name(&self, node: &Node) -> Vec<u8> {
        let Self { profile, options, .. } = *self;
        let name = options.graph().detail.text(profile, &profile[node.place], options.notation());
        [name, frame_note(&node.branches).into_bytes()].concat()
    }

    fn value(&self, weight: Weight, whole: u64) -> String {
        let share = percent(weight.period, whole);
        match self.options.graph().value {
            Value::Percent => tinted(format!("{share:.2}%"), share, self.options.colour),
            Value::Period => weight.period.to_string(),
            Value::Count => weight.samples.to_string(),
        }
    }
}

struct Lines<'o, W> {
    out: &'o mut W,
    /// Of those with names.
    count: usize,
}

impl<W: Write> Lines<'_, W> {
    fn write(&mut self, start: &[&str], name: &[u8]) -> io::Result<()> {
        self.count += usize::from(!name.is_empty());
        start.iter().try_for_each(|part| self.out.write_all(part.as_bytes()))?;
        self.out.write_all(name)?;
        self.out.write_all(b"\n")
    }
}
