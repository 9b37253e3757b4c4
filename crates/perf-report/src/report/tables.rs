//! Which tables a report has, and which of their rows it shows.

use perf_session::{Entry, Event, Profile};

use crate::Options;
use crate::model::{Grouping, Row, SortKey, Table, percent};

/// The events of each table that has samples.
pub(crate) fn event_groups(profile: &Profile, split: bool) -> Vec<&[Event]> {
    let recording = &profile.recording;
    let mut groups = if split { recording.events.chunks(1).collect() } else { recording.groups() };
    groups.retain(|events| events.iter().any(|event| profile.totals[event.index].samples > 0));
    groups
}

pub(crate) fn table_of(
    profile: &Profile,
    events: &[Event],
    options: &Options,
    is_chosen: impl Fn(&Entry) -> bool,
) -> Table {
    table_by(&options.sort_keys, profile, events, options, is_chosen)
}

/// The same, by only some of the options' keys.
pub(super) fn table_by(
    keys: &[SortKey],
    profile: &Profile,
    events: &[Event],
    options: &Options,
    is_chosen: impl Fn(&Entry) -> bool,
) -> Table {
    let events: Vec<_> = events.iter().map(|event| event.index).collect();
    let grouping = Grouping {
        keys,
        order: &options.layout.order,
        events: &events,
        notation: options.notation(),
        is_relative: options.relative_shares,
        children: !options.no_children,
    };
    Table::new(profile, grouping, is_chosen)
}

/// The rows that reach the options' limit, each with its position.
pub(crate) fn shown_rows<'t>(
    table: &'t Table,
    options: &Options,
) -> impl Iterator<Item = (usize, &'t Row)> + use<'t> {
    let limit = options.percent_limit.unwrap_or(0.0);
    let reaches = move |row: &Row| percent(row.total[0].period, table.totals[0].period) >= limit;
    table.rows.iter().enumerate().filter(move |(_, row)| reaches(row))
}
