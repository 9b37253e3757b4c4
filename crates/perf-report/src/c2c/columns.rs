//! The layout that the report's tables share.

use std::io::{self, Write};

use super::tally::Placement;

const RULE: &str = "=================================================";
const GAP: &str = "  ";
const ADDRESS_WIDTH: usize = 18;

/// Columns under one title.
pub(super) struct Group {
    title: String,
    /// The heading and the width of each.
    columns: Vec<(&'static str, usize)>,
}

impl Group {
    pub(super) fn new(title: &str, columns: &[(&'static str, usize)]) -> Self {
        Self { title: title.into(), columns: columns.into() }
    }

    /// An address, and the cells of [`address_cells`] beside it.
    pub(super) fn of_address(title: &str, heading: &'static str, node_width: usize) -> Self {
        let mut group =
            Self::new("", &[(heading, ADDRESS_WIDTH), ("Node", node_width), ("PA cnt", 6)]);
        let dashes = group.width().saturating_sub(title.len() + 2);
        let (left, right) = ("-".repeat(dashes.div_ceil(2)), "-".repeat(dashes / 2));
        group.title = format!("{left} {title} {right}");
        group
    }

    fn width(&self) -> usize {
        self.columns.iter().map(|(_, width)| width + GAP.len()).sum::<usize>() - GAP.len()
    }
}

pub(super) fn address_cells(address: u64, placement: &Placement) -> [String; 3] {
    [format!("{address:#x}"), placement.node_list(), placement.address_changes.to_string()]
}

/// perf's titles are not quite centred, so each says how far in it begins.
pub(super) fn write_title(title: &str, indent: usize, out: &mut impl Write) -> io::Result<()> {
    let indented = " ".repeat(indent) + title;
    writeln!(out, "{RULE}\n{indented:0$}\n{RULE}", RULE.len())
}

pub(super) fn write_headings(groups: &[Group], out: &mut impl Write) -> io::Result<()> {
    let titles = groups.iter().map(|group| format!("{:>1$}", group.title, group.width()));
    let headings = columns(groups).map(|(heading, width)| format!("{heading:>width$}"));
    let dots = columns(groups).map(|(_, width)| ".".repeat(width));
    for line in [Vec::from_iter(titles), headings.collect(), dots.collect()] {
        writeln!(out, "# {}", line.join(GAP))?;
    }
    writeln!(out, "#")
}

/// Puts each cell to the right of its column. A wider one pushes the rest along. The line is
/// not ended.
pub(super) fn write_cells(
    groups: &[Group],
    cells: impl IntoIterator<Item = String>,
    out: &mut impl Write,
) -> io::Result<()> {
    for (cell, (_, width)) in cells.into_iter().zip(columns(groups)) {
        write!(out, "{GAP}{cell:>width$}")?;
    }
    Ok(())
}

fn columns(groups: &[Group]) -> impl Iterator<Item = (&'static str, usize)> {
    groups.iter().flat_map(|group| group.columns.iter().copied())
}
