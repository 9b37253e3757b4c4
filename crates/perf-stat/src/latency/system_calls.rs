//! Finds system calls by name, and reads their entries and exits.
//!
//! Two filtered tracepoints serve for all of them. The kernel also has a pair for each call, but
//! takes so long to release one that a glob would wait for half a minute.

use event_spec::{Catalogue, Event, EventList};
use foldhash::HashMap;
use perf_session::{BatchSample, FieldValue};
use syscalls::Sysno;

use super::LatencyError;

/// The names of calls in the kernel's source, where those are not the ones that strace shows.
const KERNEL_NAMES: [(&str, &str); 7] = [
    ("newstat", "stat"),
    ("newlstat", "lstat"),
    ("newfstat", "fstat"),
    ("newuname", "uname"),
    ("sendfile64", "sendfile"),
    ("umount", "umount2"),
    ("fstatat", "newfstatat"),
];
/// These return in the new task too, with 0.
const FORKS: [&str; 4] = ["fork", "vfork", "clone", "clone3"];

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
            let wanted = pattern.to_ascii_lowercase();
            let wanted = usual_name(wanted.strip_prefix("sys_").unwrap_or(&wanted));
            let is_wanted = |&(name, _): &(&str, i64)| {
                if is_glob { event_spec::name_matches(wanted, name) } else { name == wanted }
            };
            let matching = Vec::from_iter(all().filter(is_wanted));
            if matching.is_empty() {
                let similar = event_spec::nearest(wanted, all().map(|(name, _)| name.to_owned()));
                return Err(LatencyError::NoSuchSystemCall { name: pattern.to_owned(), similar });
            }
            for (name, number) in matching {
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
        list.add("raw_syscalls:sys_enter,raw_syscalls:sys_exit")?;
        list.filter(&filter(self.calls.iter().map(|call| call.number).collect()))?;
        Ok(list.groups().iter().flat_map(|group| group.events.clone()).collect())
    }

    /// The position of the call that this is the entry or exit of. A child's return from a fork is
    /// neither, as the call is its parent's.
    pub(super) fn position(&self, sample: &BatchSample<'_>) -> Option<usize> {
        let Some(FieldValue::Signed(number)) = sample.field("id") else { return None };
        let position = *self.positions.get(&number)?;
        let is_child = FORKS.contains(&self.calls[position].name)
            && sample.field("ret") == Some(FieldValue::Signed(0));
        (!is_child).then_some(position)
    }
}

/// The names and numbers of this machine's calls. `Sysno::iter` leaves out the last.
fn all() -> impl Iterator<Item = (&'static str, i64)> {
    let numbers = Sysno::first().id()..=Sysno::last().id();
    let calls = numbers.filter_map(|number| Sysno::new(number as usize));
    calls.map(|call| (usual_name(call.name()), call.id().into()))
}

fn usual_name(name: &str) -> &str {
    KERNEL_NAMES.iter().find(|&&(of_kernel, _)| of_kernel == name).map_or(name, |&(_, usual)| usual)
}

/// A filter must fit in a page, so runs of numbers are given as ranges.
fn filter(mut numbers: Vec<i64>) -> String {
    numbers.sort_unstable();
    let term = |run: &[i64]| match run {
        [first, _, .., last] => format!("(id >= {first} && id <= {last})"),
        _ => run.iter().map(|number| format!("id == {number}")).collect::<Vec<_>>().join(" || "),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(term).collect::<Vec<_>>().join(" || ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_of_numbers_become_ranges() {
        assert_eq!(
            super::filter(vec![9, 0, 2, 1, 5, 6]),
            "(id >= 0 && id <= 2) || id == 5 || id == 6 || id == 9"
        );
    }
}
