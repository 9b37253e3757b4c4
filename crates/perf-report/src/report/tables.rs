//! Which tables a report has, and which of their rows it shows.

use perf_session::{Entry, Event, Profile};

use crate::Options;
use crate::model::{Grouping, Parents, Row, SortKey, Table, Walk, percent};

/// The events of each table that has samples.
pub(crate) fn event_groups<'a>(profile: &'a Profile, options: &Options) -> Vec<&'a [Event]> {
    let recording = &profile.recording;
    let groups = recording.groups();
    if options.split_groups {
        with_samples(profile, recording.events.chunks(1).collect())
    } else if options.join_events && groups.len() == recording.events.len() {
        let without_dummies = recording.events.split(Event::is_dummy).collect();
        with_samples(profile, without_dummies)
    } else {
        with_samples(profile, groups)
    }
}

pub(super) fn with_samples<'a>(
    profile: &Profile,
    mut groups: Vec<&'a [Event]>,
) -> Vec<&'a [Event]> {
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
    let parents = options.sort_keys.contains(&SortKey::Parent).then(|| {
        let pattern = options.parent.clone().unwrap_or_default();
        Parents::new(profile, &pattern, options.walk() != Walk::Callers)
    });
    let is_excluded = |entry: &Entry| {
        options.only_with_parent
            && parents.as_ref().is_some_and(|parents| parents.of(profile, entry).is_none())
    };
    let grouping = Grouping {
        keys,
        order: &options.layout.order,
        events: &events,
        notation: options.notation(),
        parents: parents.as_ref(),
        frame_detail: options.graph().detail,
        leading_column: options.group_sort_index,
        is_relative: options.relative_shares,
        children: !options.no_children,
    };
    Table::new(profile, grouping, |entry| is_chosen(entry) && !is_excluded(entry))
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
