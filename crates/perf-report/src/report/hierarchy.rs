//! `--hierarchy`: a level of rows for each sort key, each of which divides the row above it.

use std::io::{self, Write};
use std::ops::Range;

use foldhash::HashMap;
use perf_session::{Event, Profile};

use super::columns::{Columns, GAP};
use super::tables::{shown_rows, table_by};
use super::trees::Trees;
use crate::Options;
use crate::model::{Cell, Field, Row, Table};

/// How far each level is moved to the right.
const INDENT: usize = 3;

pub(super) struct Hierarchy<'a> {
    profile: &'a Profile,
    options: &'a Options,
    /// From the outermost. There is at least one.
    levels: Vec<Level>,
    columns: Columns,
}

struct Level {
    /// The positions of its own keys, among the sort keys.
    keys: Range<usize>,
    /// Grouped by those and all keys before them. A level is not the sum of the one below it, as a
    /// stack counts only once towards the Children of each row.
    table: Table,
}

/// A level's rows that are shown, by the cells that they share with the row above.
type RowsByParent<'t> = HashMap<&'t [Cell], Vec<&'t Row>>;

impl<'a> Hierarchy<'a> {
    pub(super) fn new(profile: &'a Profile, events: &[Event], options: &'a Options) -> Self {
        let level = |keys: Range<usize>| {
            let table = table_by(keys.end, profile, events, options, |_| true);
            Level { keys, table }
        };
        let levels: Vec<_> = keys_of_levels(options).into_iter().map(level).collect();
        let columns =
            Columns::new(&levels[levels.len() - 1].table, profile, options, &[], usize::MAX);
        Self { profile, options, levels, columns }
    }

    /// The innermost level's.
    pub(super) fn table(&self) -> &Table {
        &self.levels[self.levels.len() - 1].table
    }

    /// Without the two characters that start a line.
    pub(super) fn titles(&self) -> String {
        let title = |level: &Level| {
            let keys = self.options.layout.keys().take(level.keys.end).skip(level.keys.start);
            keys.map(|key| key.title(&self.profile.recording).trim()).collect::<Vec<_>>().join("+")
        };
        let keys = self.levels.iter().map(title).collect::<Vec<_>>().join(" / ");
        let amounts = self.columns.of_amounts().titles();
        match &self.options.field_separator {
            Some(separator) => format!("{amounts}{separator}{keys}"),
            None => format!("{}{amounts}{GAP}{keys}", " ".repeat(self.deepest_indent())),
        }
    }

    pub(super) fn rule(&self) -> String {
        let amounts = self.deepest_indent() + self.columns.of_amounts().rule().len();
        let title = self.titles().len() - amounts - GAP.len();
        let names = self.levels.iter().enumerate().map(|(depth, level)| {
            // perf allows one character between the keys of a level, as in its title.
            let rule = self.columns.of_keys(level.keys.clone()).rule();
            depth * INDENT + rule.replace(GAP, "+").len()
        });
        format!("{}{GAP}{}", ".".repeat(amounts), ".".repeat(names.fold(title, usize::max)))
    }

    /// Writes at most `most` rows, of all levels. The innermost have their stacks.
    pub(super) fn write_rows(&self, most: usize, out: &mut impl Write) -> io::Result<()> {
        let rows: Vec<_> = self.levels.iter().map(|level| self.rows_by_parent(level)).collect();
        let names: Vec<_> =
            self.levels.iter().map(|level| self.columns.of_keys(level.keys.clone())).collect();
        let amounts = self.columns.of_amounts();
        let trees = Trees { profile: self.profile, table: self.table(), options: self.options };

        let outermost = rows[0].get(&[][..]).into_iter().flatten();
        let mut pending: Vec<_> = outermost.rev().map(|&row| (0, row)).collect();
        for _ in 0..most {
            let Some((depth, row)) = pending.pop() else { break };
            self.write_line(depth, &amounts.line(row), &names[depth].line(row), out)?;
            let Some(next_level) = rows.get(depth + 1) else {
                trees.write(row, out)?;
                continue;
            };
            match next_level.get(row.cells.as_slice()) {
                Some(parts) => pending.extend(parts.iter().rev().map(|&part| (depth + 1, part))),
                None => self.write_lack_of_rows(depth + 1, &amounts, out)?,
            }
        }
        Ok(())
    }

    fn rows_by_parent<'t>(&self, level: &'t Level) -> RowsByParent<'t> {
        let mut rows = RowsByParent::default();
        for (_, row) in shown_rows(&level.table, self.options) {
            rows.entry(&row.cells[..level.keys.start]).or_default().push(row);
        }
        rows
    }

    fn write_line(
        &self,
        depth: usize,
        amounts: &[u8],
        names: &[u8],
        out: &mut impl Write,
    ) -> io::Result<()> {
        write!(out, "{:indent$}", "", indent = depth * INDENT)?;
        out.write_all(amounts)?;
        match &self.options.field_separator {
            Some(separator) => write!(out, "{separator}")?,
            None => write!(out, "{:indent$}{GAP}", "", indent = self.deepest_indent())?,
        }
        out.write_all(names.trim_ascii_start())?;
        writeln!(out)
    }

    fn write_lack_of_rows(
        &self,
        depth: usize,
        amounts: &Columns,
        out: &mut impl Write,
    ) -> io::Result<()> {
        // What reads separated fields expects them on every line.
        if self.options.field_separator.is_some() {
            return Ok(());
        }
        let blank = " ".repeat(GAP.len() + amounts.rule().len());
        let note = format!("no entry >= {:.2}%", self.options.percent_limit.unwrap_or(0.0));
        self.write_line(depth, blank.as_bytes(), note.as_bytes(), out)
    }

    fn deepest_indent(&self) -> usize {
        (self.levels.len() - 1) * INDENT
    }
}

/// A level for each key, except where braces join them. Without keys, one level has the total.
fn keys_of_levels(options: &Options) -> Vec<Range<usize>> {
    let lists = [&options.sort, &options.fields];
    let is_joined = |key: Field| lists.into_iter().flatten().any(|list| list.joined.contains(&key));
    let mut levels = Vec::new();
    let mut start = 0;
    for (position, key) in options.layout.keys().enumerate().skip(1) {
        if !is_joined(Field::Key(key.clone())) {
            levels.push(start..position);
            start = position;
        }
    }
    levels.push(start..options.layout.keys().count());
    levels
}
