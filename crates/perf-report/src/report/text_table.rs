//! The table of one event or group as text, flat or as a hierarchy.

use std::io::{self, Write};

use perf_session::{Event, Profile, Weight};

use super::columns::Columns;
use super::hierarchy::Hierarchy;
use super::tables::{shown_rows, table_of};
use super::trees::Trees;
use crate::Options;
use crate::model::{SortKey, Table};

pub(crate) struct TextTable<'a> {
    profile: &'a Profile,
    options: &'a Options,
    shape: Shape<'a>,
}

enum Shape<'a> {
    Flat { table: Table, columns: Columns },
    Hierarchy(Hierarchy<'a>),
}

impl<'a> TextTable<'a> {
    /// `hidden` are keys that get no column. A hierarchy keeps their levels, as perf's does.
    pub(crate) fn new(
        profile: &'a Profile,
        events: &[Event],
        options: &'a Options,
        hidden: &[SortKey],
    ) -> Self {
        let shape = if options.hierarchy {
            Shape::Hierarchy(Hierarchy::new(profile, events, options))
        } else {
            let table = table_of(profile, events, options, |_| true);
            let columns = Columns::new(&table, profile, options, hidden, usize::MAX);
            Shape::Flat { table, columns }
        };
        Self { profile, options, shape }
    }

    /// What its shares are of, summed over its events.
    pub(crate) fn total(&self) -> Weight {
        let table = match &self.shape {
            Shape::Flat { table, .. } => table,
            Shape::Hierarchy(hierarchy) => hierarchy.table(),
        };
        table.totals.iter().copied().sum()
    }

    pub(super) fn write_titles(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.shape {
            Shape::Flat { columns, .. } => {
                columns.headings().iter().try_for_each(|line| writeln!(out, "# {line}"))?;
                writeln!(out, "# {}", columns.titles())?;
            }
            Shape::Hierarchy(hierarchy) => writeln!(out, "# {}", hierarchy.titles())?,
        }
        match &self.shape {
            _ if self.options.field_separator.is_some() => Ok(()),
            Shape::Flat { columns, .. } => writeln!(out, "# {}\n#", columns.rule()),
            Shape::Hierarchy(hierarchy) => writeln!(out, "# {}\n#", hierarchy.rule()),
        }
    }

    /// Writes at most `most` rows, each with its stacks.
    pub(crate) fn write_rows(&self, most: usize, out: &mut impl Write) -> io::Result<()> {
        let (table, columns) = match &self.shape {
            Shape::Flat { table, columns } => (table, columns),
            Shape::Hierarchy(hierarchy) => return hierarchy.write_rows(most, out),
        };
        let trees = Trees { profile: self.profile, table, options: self.options };
        for (_, row) in shown_rows(table, self.options).take(most) {
            out.write_all(&columns.line(row))?;
            out.write_all(b"\n")?;
            trees.write(row, out)?;
        }
        Ok(())
    }
}
