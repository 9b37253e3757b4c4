//! Chooses stored samples by their recordings' labels, and by the time of day.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use perf_session::printable_text;

use super::part::Part;
use crate::Error;
use crate::place::PlaceLabel;

/// An error lists no more keys or values.
pub(super) const MOST_LISTED: usize = 20;

/// Which stored samples to read. The default keeps all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Keys and values. For each key, a recording must have one of the values that are given with it.
    /// `host` and `recording_id` are keys too, and so are those that each sample has: `executable`,
    /// `cgroup`, `unit`, `container` and `pod`.
    pub labels: Vec<(String, String)>,
    /// The earliest time to keep.
    pub since: Option<SystemTime>,
    /// The earliest time after that to leave out.
    pub until: Option<SystemTime>,
}

impl Filter {
    /// Whether it keeps everything.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.times().is_none()
    }

    /// In microseconds since 1970, unless all times are kept.
    pub(super) fn times(&self) -> Option<Range<i64>> {
        let micros = |time| Some(Timestamp::try_from(time).ok()?.as_microsecond());
        let (since, until) = (self.since.and_then(micros), self.until.and_then(micros));
        since.or(until).map(|_| since.unwrap_or(i64::MIN)..until.unwrap_or(i64::MAX))
    }

    pub(super) fn values_by_key(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut wanted = BTreeMap::<&str, Vec<&str>>::new();
        for (key, value) in &self.labels {
            wanted.entry(key).or_default().push(value);
        }
        wanted
    }

    /// Leaves the recordings that may have samples to keep. If there are none, it says what there was.
    pub(super) fn apply(&self, parts: &mut Vec<Part>) -> Result<(), Error> {
        for (position, (key, values)) in self.values_by_key().iter().enumerate() {
            let is_of_samples = PlaceLabel::of_key(key).is_some();
            let is_kept =
                |part: &Part| part.value_of(key).map_or(is_of_samples, |it| values.contains(&it));
            if !parts.iter().any(is_kept) {
                return Err(no_such_label(key, values, parts, position > 0));
            }
            parts.retain(is_kept);
        }
        self.times().map_or(Ok(()), |times| keep_times(&times, parts))
    }
}

fn keep_times(times: &Range<i64>, parts: &mut Vec<Part>) -> Result<(), Error> {
    const NO_TIMES: &str = "no time of day, which perf stores only when it records with -k";
    let spans = Vec::from_iter(parts.iter().filter_map(Part::times_of_day));
    let earliest = spans.iter().map(|&(first, _)| first).min();
    let Some((first, last)) = earliest.zip(spans.iter().map(|&(_, last)| last).max()) else {
        return Err(Error::NothingSelected(format!("its samples have {NO_TIMES}")));
    };
    if spans.len() < parts.len() {
        let (count, all) = (parts.len() - spans.len(), parts.len());
        log::warn!("{count} of {all} recordings are left out, as they have {NO_TIMES}");
    }
    let overlaps = |(first, last)| first < times.end && last >= times.start;
    parts.retain(|part| part.times_of_day().is_some_and(overlaps));
    if parts.is_empty() {
        let (none, first, last) = (none_in(times), local_time(first), local_time(last));
        return Err(Error::NothingSelected(format!("{none}; they are from {first} to {last}")));
    }
    Ok(())
}

/// Says that no sample is from these times.
pub(super) fn none_in(times: &Range<i64>) -> String {
    let (since, until) = (local_time(times.start), local_time(times.end));
    match (times.start, times.end) {
        (i64::MIN, _) => format!("no sample is from before {until}"),
        (_, i64::MAX) => format!("no sample is from {since} or later"),
        _ => format!("no sample is from between {since} and {until}"),
    }
}

fn local_time(micros: i64) -> String {
    let time = Timestamp::from_microsecond(micros).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S%:z").to_string()
}

fn no_such_label(key: &str, values: &[&str], parts: &[Part], is_narrowed: bool) -> Error {
    let known = BTreeSet::from_iter(parts.iter().filter_map(|part| part.value_of(key)));
    let there_is = if known.is_empty() {
        let labels = parts.iter().flat_map(|part| part.labels.keys().map(String::as_str));
        let own = ["host", "recording_id"].into_iter().chain(PlaceLabel::ALL.map(PlaceLabel::key));
        format!("the keys are {}", listed(labels.chain(own).collect()))
    } else {
        format!("its values are {}", listed(known))
    };
    let which = if is_narrowed { " with the other labels" } else { "" };
    let problem = format!("no recording{which} has {key}={}; {there_is}", values.join(" or "));
    Error::NothingSelected(printable_text(problem.as_bytes()))
}

pub(super) fn listed(texts: BTreeSet<&str>) -> String {
    let more = (texts.len() > MOST_LISTED).then_some("and more");
    Vec::from_iter(texts.into_iter().take(MOST_LISTED).chain(more)).join(", ")
}
