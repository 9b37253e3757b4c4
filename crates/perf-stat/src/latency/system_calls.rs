//! Finds system calls by name, and reads their entries and exits.

use event_spec::{Catalogue, Event, EventList, system_calls};
use foldhash::HashMap;
use perf_session::{Architecture, BatchSample, FieldValue};

use super::LatencyError;

#[derive(Debug, Default)]
pub(super) struct SystemCalls {
    pub(super) calls: Vec<SystemCall>,
    /// By number, the position in `calls`.
    positions: HashMap<i64, usize>,
}

#[derive(Debug)]
pub(super) struct SystemCall {
    pub(super) name: &'static str,
    number: i64,
    /// Whether it was named, and not just matched by a glob.
    pub(super) is_named: bool,
}

impl SystemCalls {
    pub(super) fn find(patterns: &[String]) -> Result<Self, LatencyError> {
        let mut found = Self::default();
        for pattern in patterns.iter().map(|pattern| pattern.trim()) {
            let is_glob = pattern.contains(['*', '?', '[']);
            let all = || system_calls::calls_of(Architecture::of_this_program());
            let matching =
                Vec::from_iter(all().filter(|(_, name)| system_calls::matches(pattern, name)));
            if matching.is_empty() {
                let similar = event_spec::nearest(pattern, all().map(|(_, name)| name.to_owned()));
                return Err(LatencyError::NoSuchSystemCall { name: pattern.to_owned(), similar });
            }
            for (number, name) in matching {
                let position = *found.positions.entry(number).or_insert(found.calls.len());
                if position == found.calls.len() {
                    found.calls.push(SystemCall { name, number, is_named: false });
                }
                found.calls[position].is_named |= !is_glob;
            }
        }
        Ok(found)
    }

    /// The entry and the exit.
    pub(super) fn events(&self, catalogue: Catalogue) -> Result<Vec<Event>, LatencyError> {
        let mut list = EventList::new(catalogue);
        list.add(&[system_calls::ENTRY, system_calls::EXIT].join(","))?;
        list.filter(&system_calls::filter(self.calls.iter().map(|call| call.number).collect()))?;
        Ok(list.groups().iter().flat_map(|group| group.events.clone()).collect())
    }

    /// The position of the call that this is the entry or exit of. A child's return from a fork is
    /// neither, as the call is its parent's.
    pub(super) fn position(&self, sample: &BatchSample<'_>) -> Option<usize> {
        let Some(FieldValue::Signed(number)) = sample.field("id") else { return None };
        let position = *self.positions.get(&number)?;
        let is_child = system_calls::forks(self.calls[position].name)
            && sample.field("ret") == Some(FieldValue::Signed(0));
        (!is_child).then_some(position)
    }
}
