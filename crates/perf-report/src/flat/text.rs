//! Lays a table out as `perf report --stdio` does.

use std::io::{self, Write};

use perf_session::{TimeRanges, printable};

use super::table::{Row, Table};
use super::tally::Weight;
use super::{FlatOptions, SortKey};

struct Column {
    title: &'static str,
    width: usize,
    content: Content,
}

enum Content {
    Share,
    Count(fn(&Weight) -> u64),
    /// The row's cell at this position.
    Cell(usize),
}

const SHARE_WIDTH: usize = 8;
const COUNT_WIDTH: usize = 12;

/// Writes the table, without the columns of `hidden`, whose value is the same in every row.
pub(super) fn write_table(
    table: &Table<'_>,
    options: &FlatOptions,
    hidden: &[SortKey],
    time: Option<&TimeRanges>,
    out: &mut impl Write,
) -> io::Result<()> {
    let texts: Vec<Vec<_>> =
        table.rows.iter().map(|row| row.cells.iter().map(|cell| cell.text()).collect()).collect();
    let members = table.events.len();
    let mut columns =
        vec![Column { title: "Overhead", width: SHARE_WIDTH * members, content: Content::Share }];
    let counts = [
        (options.show_samples, "Samples", Content::Count(|weight| weight.samples)),
        (options.show_period, "Period", Content::Count(|weight| weight.period)),
    ];
    for (_, title, content) in counts.into_iter().filter(|&(is_shown, ..)| is_shown) {
        columns.push(Column { title, width: COUNT_WIDTH * members, content });
    }
    for (position, key) in
        options.sort_keys.iter().enumerate().filter(|(_, key)| !hidden.contains(key))
    {
        let width = texts.iter().map(|row| row[position].len()).fold(key.title().len(), usize::max);
        columns.push(Column { title: key.title(), width, content: Content::Cell(position) });
    }

    if !options.quiet {
        write_heading(table, &columns, time, out)?;
    }
    let mut line = Vec::new();
    for (row, texts) in table.rows.iter().zip(&texts) {
        if table.shares(row).next().is_some_and(|share| share >= options.percent_limit) {
            write_row(table, row, texts, &columns, &mut line)?;
            out.write_all(&line)?;
            line.clear();
        }
    }
    writeln!(out, "\n")
}

fn write_heading(
    table: &Table<'_>,
    columns: &[Column],
    time: Option<&TimeRanges>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut total = Weight::default();
    table.totals.iter().for_each(|&part| total += part);
    let names = table.events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(", ");
    let events = if table.events.len() > 1 {
        format!("events 'anon group {{ {names} }}'")
    } else {
        format!("event '{names}'")
    };
    // The count is cut to thousands for as long as it is over a thousand.
    let (mut count, mut unit) = (total.samples, ' ');
    for larger in ['K', 'M', 'G'] {
        if count > 1000 {
            (count, unit) = (count / 1000, larger);
        }
    }
    write!(out, "# Samples: {count}{unit} of ")?;
    let slices = time.map(|time| format!(" (time slices: {time})")).unwrap_or_default();
    out.write_all(&printable((events + &slices).as_bytes()))?;
    writeln!(out, "\n# Event count (approx.): {}\n#", total.period)?;

    let title = |Column { title, width, content }: &Column| match content {
        Content::Cell(_) => title.to_string() + &" ".repeat(width.saturating_sub(title.len())),
        _ => " ".repeat(width.saturating_sub(title.len())) + title,
    };
    writeln!(out, "# {}", columns.iter().map(title).collect::<Vec<_>>().join("  "))?;
    writeln!(
        out,
        "# {}\n#",
        columns.iter().map(|column| ".".repeat(column.width)).collect::<Vec<_>>().join("  ")
    )
}

fn write_row(
    table: &Table<'_>,
    row: &Row,
    texts: &[Vec<u8>],
    columns: &[Column],
    line: &mut Vec<u8>,
) -> io::Result<()> {
    for (index, column) in columns.iter().enumerate() {
        line.extend_from_slice(b"  ");
        match column.content {
            Content::Share => {
                table.shares(row).try_for_each(|share| write!(line, "{share:7.2}%"))?
            }
            Content::Count(count) => row
                .weights
                .iter()
                .try_for_each(|weight| write!(line, "{:COUNT_WIDTH$}", count(weight)))?,
            Content::Cell(position) => {
                let end = line.len() + column.width;
                line.extend_from_slice(&texts[position]);
                // One long name would otherwise add thousands of spaces to every line.
                let is_last_symbol =
                    index + 1 == columns.len() && column.title == SortKey::Symbol.title();
                if !is_last_symbol {
                    line.resize(end, b' ');
                }
            }
        }
    }
    writeln!(line)
}
