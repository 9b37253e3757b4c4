//! Where a timeline begins.

use std::io;

use perf_session::{Entry, Profile};

/// The earliest time that a sample covers. A wait's time is its end, and its period is its length.
pub(crate) fn earliest_start(
    profile: &Profile,
    is_wait: impl Fn(&Entry) -> bool,
) -> io::Result<Option<u64>> {
    let waits = Vec::from_iter(profile.entries.iter().map(is_wait));
    let mut earliest = None;
    profile.visit_moments(|moment| {
        let length = if waits[moment.entry] { moment.period } else { 0 };
        let start = moment.time.map(|time| time.saturating_sub(length));
        earliest = earliest.into_iter().chain(start).min();
        Ok(())
    })?;
    Ok(earliest)
}
