//! Which tables a report has, and which of their rows it shows.

use perf_session::{Entry, Event, Profile};

use crate::Options;
use crate::model::{Grouping, Key, Parents, Row, SortKey, Table, Walk, percent};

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
    table_by(usize::MAX, profile, events, options, is_chosen)
}

/// The same, by only the first `key_count` of the options' keys.
pub(super) fn table_by(
    key_count: usize,
    profile: &Profile,
    events: &[Event],
    options: &Options,
    is_chosen: impl Fn(&Entry) -> bool,
) -> Table {
    let events: Vec<_> = events.iter().map(|event| event.index).collect();
    let keys: Vec<Key> = options.layout.keys().take(key_count).cloned().collect();
    let parents = options.layout.has_key(SortKey::Parent).then(|| {
        let pattern = options.parent.clone().unwrap_or_default();
        Parents::new(profile, &pattern, options.walk() != Walk::Callers)
    });
    let is_excluded = |entry: &Entry| {
        options.only_with_parent
            && parents.as_ref().is_some_and(|parents| parents.of(profile, entry).is_none())
    };
    let has_parallelism = |entry: &Entry| {
        let mut ranges = options.parallelism.iter();
        ranges.len() == 0 || ranges.any(|range| range.contains(&entry.parallelism))
    };
    let grouping = Grouping {
        keys: &keys,
        order: &options.layout.order,
        events: &events,
        notation: options.notation(),
        parents: parents.as_ref(),
        frame_detail: options.graph().detail,
        leading_column: options.group_sort_index,
        is_relative: options.relative_shares,
        children: !options.no_children,
    };
    let is_hidden = |entry: &Entry| {
        options.hidden_code.contains(&profile[profile[entry.sampled].function].kind)
    };
    let is_counted = |entry: &Entry| {
        is_chosen(entry) && !is_excluded(entry) && !is_hidden(entry) && has_parallelism(entry)
    };
    let mut table = Table::new(profile, grouping, is_counted);
    table.rows.retain(|row| {
        let function = &profile[profile[row.place].function];
        let has_text = |text: &String| {
            String::from_utf8_lossy(function.name.as_deref().unwrap_or_default()).contains(text)
        };
        options.symbol_filter.as_ref().is_none_or(has_text)
            && row.total.iter().any(|weight| weight.samples >= options.least_samples)
    });
    table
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
