//! Lays a report out as `perf report --stdio` does.

use std::io::{self, Write};

use perf_session::{Event, printable_text};

use super::Report;
use super::tables::event_groups;
use super::text_table::TextTable;
use crate::model::{EVENT_COUNT, SortKey, abbreviated, sum_of_field};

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
    for events in event_groups(profile, options) {
        let table = TextTable::new(profile, events, options, &hidden);
        if !options.quiet {
            write_heading(report, events, &table, out)?;
        }
        table.write_rows(usize::MAX, out)?;
        writeln!(out, "\n")?;
    }
    Ok(())
}

fn write_heading(
    report: &Report,
    events: &[Event],
    table: &TextTable<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let total = table.total();
    let names = events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(", ");
    let mut subject = match events {
        [_] => format!("event '{names}'"),
        _ if !report.profile.recording.groups().iter().any(|group| group.len() > 1) => {
            format!("events '{names}'")
        }
        _ => format!("events 'anon group {{ {names} }}'"),
    };
    subject.extend(report.selection.time.iter().map(|time| format!(" (time slices: {time})")));
    let subject = printable_text(subject.as_bytes());
    writeln!(out, "# Samples: {} of {subject}", abbreviated(total.samples))?;
    let sum = sum_of_field(events).unwrap_or_else(|| EVENT_COUNT.into());
    writeln!(out, "# {sum}: {}\n#", total.period)?;
    table.write_titles(out)
}
