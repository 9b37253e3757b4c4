//! The flat report: the share of the samples that fell in each function, thread or file.

mod sort_key;
mod table;
mod tally;
mod text;

use std::io::{self, Write};

use perf_session::{Error, Selection, Session, Summary, printable};
use perfdata_format::EventKind;
pub use sort_key::{SortKey, UnknownSortKey};
use table::Table;
use tally::Tally;

/// What [`write_flat`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlatOptions {
    /// What tells rows apart. If there are none, it is thread name, file and function; or for a
    /// recording of tracepoints alone, their text.
    pub sort_keys: Vec<SortKey>,
    /// Adds a column with the number of samples.
    pub show_samples: bool,
    /// Adds a column with the sum of their periods.
    pub show_period: bool,
    /// Leaves out the rows whose share is below this.
    pub percent_limit: f64,
    /// Gives each member of a group a table of its own, in place of a column.
    pub split_groups: bool,
    /// Leaves out the comment lines.
    pub quiet: bool,
}

/// Writes a table for each event that has samples, as `perf report --stdio --no-children -g none`
/// does. It makes many small writes, so `out` should have a buffer.
pub fn write_flat(
    mut session: Session,
    options: &FlatOptions,
    mut out: impl Write,
) -> Result<Summary, Error> {
    let (recording, selection) =
        (session.recording().clone(), session.options_mut().selection.clone());
    let mut options = options.clone();
    if options.sort_keys.is_empty() {
        let all_trace = recording
            .events
            .iter()
            .all(|event| event.is_dummy() || event.attr.kind == EventKind::TRACEPOINT);
        options.sort_keys = if all_trace {
            vec![SortKey::Trace]
        } else {
            vec![SortKey::Comm, SortKey::Dso, SortKey::Symbol]
        };
    }
    let (summary, mut tallies) =
        session.run(|| Tally::new(&options.sort_keys, recording.events.len()), |()| Ok(()))?;
    let groups = if options.split_groups {
        recording.events.chunks(1).collect()
    } else {
        recording.groups()
    };
    let tables = groups.into_iter().map(|events| Table::new(events, &mut tallies));
    write_tables(tables, &selection, &summary, &options, &mut out).map_err(Error::Output)?;
    Ok(summary)
}

fn write_tables<'r>(
    tables: impl Iterator<Item = Table<'r>>,
    selection: &Selection,
    summary: &Summary,
    options: &FlatOptions,
    out: &mut impl Write,
) -> io::Result<()> {
    // A column that a filter has narrowed to one value is stated once, unless none would be left.
    let filters = [
        (SortKey::Dso, "dso", &selection.dsos),
        (SortKey::Comm, "comm", &selection.comms),
        (SortKey::Symbol, "symbol", &selection.symbols),
    ];
    let filter_of =
        |key: &SortKey| filters.iter().find(|filter| filter.0 == *key && filter.2.len() == 1);
    let single: Vec<_> = options.sort_keys.iter().filter_map(filter_of).collect();
    let hidden: Vec<_> = single
        .iter()
        .map(|filter| filter.0)
        .filter(|_| single.len() < options.sort_keys.len())
        .collect();
    if !options.quiet {
        for (_, name, values) in single {
            out.write_all(
                &[b"# ", name.as_bytes(), b": ", &printable(values[0].as_bytes()), b"\n"].concat(),
            )?;
        }
        let lost =
            summary.events.iter().fold(0u64, |lost, event| lost.saturating_add(event.lost_samples));
        writeln!(out, "#\n# Total Lost Samples: {lost}\n#")?;
    }
    for table in tables.filter(|table| table.totals.iter().any(|total| total.samples > 0)) {
        text::write_table(&table, options, &hidden, selection.time.as_ref(), out)?;
    }
    out.flush()
}
