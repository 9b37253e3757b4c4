//! Lays a report out as `perf report --stdio` does.

use std::io::{self, Write};

use perf_session::{Event, Profile, Weight, printable_text};

use super::trees::Trees;
use super::{Columns, Report, event_groups, shown_rows, table_of};
use crate::Options;
use crate::model::{EVENT_COUNT, SortKey, Table, abbreviated, sum_of_field};

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let Report { profile, options, selection, lost_samples, .. } = report;
    // A column that a filter has narrowed to one value is stated once, unless none would be left.
    let filters = [
        (SortKey::Dso, &selection.dsos),
        (SortKey::Comm, &selection.comms),
        (SortKey::Symbol, &selection.symbols),
    ];
    let filter_of = |key: &SortKey| {
        filters.iter().find(|(filtered, values)| filtered == key && values.len() == 1)
    };
    let single: Vec<_> = options.sort_keys.iter().filter_map(filter_of).collect();
    // Callers have other files and names than the samples that were chosen.
    let hidden: Vec<_> = (single.iter().map(|filter| filter.0))
        .filter(|&key| options.no_children || key == SortKey::Comm)
        .filter(|_| single.len() < options.sort_keys.len())
        .collect();
    if !options.quiet {
        for (key, values) in single {
            writeln!(out, "# {}: {}", key.name(), printable_text(values[0].as_bytes()))?;
        }
        if let Some(note) = profile.idle_note() {
            writeln!(out, "# Note: {note}")?;
        }
        writeln!(out, "#\n# Total Lost Samples: {lost_samples}\n#")?;
    }
    for events in event_groups(profile, options.split_groups) {
        let table = table_of(profile, events, options, |_| true);
        let columns = Columns::new(&table, options, &hidden, usize::MAX);
        if !options.quiet {
            write_heading(report, events, &table, &columns, out)?;
        }
        write_rows(profile, &table, &columns, options, usize::MAX, out)?;
        writeln!(out, "\n")?;
    }
    Ok(())
}

fn write_heading(
    report: &Report,
    events: &[Event],
    table: &Table,
    columns: &Columns,
    out: &mut impl Write,
) -> io::Result<()> {
    let total: Weight = table.totals.iter().copied().sum();
    let names = events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(", ");
    let mut subject = match events {
        [_] => format!("event '{names}'"),
        _ => format!("events 'anon group {{ {names} }}'"),
    };
    subject.extend(report.selection.time.iter().map(|time| format!(" (time slices: {time})")));
    let subject = printable_text(subject.as_bytes());
    writeln!(out, "# Samples: {} of {subject}", abbreviated(total.samples))?;
    let sum = sum_of_field(events).unwrap_or_else(|| EVENT_COUNT.into());
    writeln!(out, "# {sum}: {}\n#\n# {}", total.period, columns.titles())?;
    if report.options.field_separator.is_none() {
        writeln!(out, "# {}\n#", columns.rule())?;
    }
    Ok(())
}

/// Writes at most `most` rows, each with its stacks.
pub(crate) fn write_rows(
    profile: &Profile,
    table: &Table,
    columns: &Columns,
    options: &Options,
    most: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let trees = Trees { profile, table, options };
    for (_, row) in shown_rows(table, options).take(most) {
        out.write_all(&columns.line(row))?;
        out.write_all(b"\n")?;
        trees.write(row, out)?;
    }
    Ok(())
}
