//! Lays a report out as `perf report --stdio` does.

use std::io::{self, Write};

use perf_session::{Event, Weight, printable_text};

use super::tables::event_groups;
use super::text_table::TextTable;
use super::{Report, blocks, branch_notes};
use crate::View;
use crate::model::{EVENT_COUNT, Key, SortKey, abbreviated, sum_of_field};

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let Report { profile, options, selection, lost_samples, .. } = report;
    // A column that a filter has narrowed to one value is stated once, unless none would be left.
    let filters = [
        (SortKey::Dso, &selection.dsos),
        (SortKey::Comm, &selection.comms),
        (SortKey::Symbol, &selection.symbols),
    ];
    let filter_of =
        |key: &Key| filters.iter().find(|(filtered, values)| key == filtered && values.len() == 1);
    let single: Vec<_> = options.layout.keys().filter_map(filter_of).collect();
    // Callers have other files and names than the samples that were chosen.
    let hidden: Vec<_> = (single.iter().map(|filter| filter.0))
        .filter(|&key| options.no_children || key == SortKey::Comm)
        .filter(|_| single.len() < options.layout.keys().count())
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
        if options.view == View::Blocks {
            if !options.quiet {
                write_heading(
                    report,
                    events,
                    events.iter().map(|it| profile.totals[it.index]).sum(),
                    out,
                )?;
            }
            blocks::write(profile, events, options, out)?;
            continue;
        }
        let table = TextTable::new(profile, events, options, &hidden);
        if !options.quiet {
            write_heading(report, events, table.total(), out)?;
            table.write_titles(out)?;
        }
        table.write_rows(usize::MAX, out)?;
        writeln!(out, "\n")?;
    }
    if options.quiet {
        return Ok(());
    }
    branch_notes::write_statistics(&profile.branch_counts, out)
}

fn write_heading(
    report: &Report,
    events: &[Event],
    total: Weight,
    out: &mut impl Write,
) -> io::Result<()> {
    let Report { profile, options, .. } = report;
    let names = events.iter().map(|event| event.name.as_str()).collect::<Vec<_>>().join(", ");
    let mut subject = match events {
        [_] => format!("event '{names}'"),
        _ if !profile.recording.groups().iter().any(|group| group.len() > 1) => {
            format!("events '{names}'")
        }
        _ => format!("events 'anon group {{ {names} }}'"),
    };
    subject.extend(report.selection.time.iter().map(|time| format!(" (time slices: {time})")));
    let subject = printable_text(subject.as_bytes());
    let with_branches = events.iter().map(|event| profile.branch_samples.get(event.index));
    let samples = with_branches.sum::<Option<u64>>().unwrap_or(total.samples);
    writeln!(out, "# Samples: {} of {subject}", abbreviated(samples))?;
    if options.view != View::Accesses {
        let sum = sum_of_field(events).unwrap_or_else(|| EVENT_COUNT.into());
        return writeln!(out, "# {sum}: {}\n#", total.period);
    }
    writeln!(out, "# Total weight : {}", total.period)?;
    let usual = options.view.usual_keys().unwrap_or_default();
    let order = match &options.sort {
        Some(sort) if sort.adds_to_default => Some(format!("{usual},{}", &sort.text[1..])),
        Some(sort) => Some(sort.text.clone()),
        None => options
            .fields
            .as_ref()
            .is_none_or(|fields| fields.adds_to_default)
            .then(|| usual.into()),
    };
    order.iter().try_for_each(|order| {
        writeln!(out, "# Sort order   : {}", printable_text(order.as_bytes()))
    })?;
    writeln!(out, "#")
}
