//! Keeps a small recording from claiming much time or memory.

use crate::Error;

/// Linux has about 3,000 tracepoints.
const MAX_EVENTS: usize = 16_384;
/// Recorders describe all events first. Each later change means a new table of IDs.
const MAX_EVENT_TABLES: usize = 256;
/// Even copies of a stack that never changes shrink less than this.
const MAX_EXPANSION: u64 = 8192;
/// So much may be decompressed at any ratio.
const FREE_BYTES: u64 = 256 << 20;

pub(super) fn check_events(count: usize) -> Result<(), Error> {
    check(count as u64, MAX_EVENTS as u64, "events")
}

pub(super) fn check_event_tables(count: usize) -> Result<(), Error> {
    check(count as u64, MAX_EVENT_TABLES as u64, "changes to its events")
}

pub(super) fn check_expansion(compressed: u64, decompressed: u64) -> Result<(), Error> {
    let ratio = decompressed.saturating_sub(FREE_BYTES) / compressed.max(1);
    check(ratio, MAX_EXPANSION, "bytes for each compressed byte")
}

fn check(count: u64, limit: u64, what: &'static str) -> Result<(), Error> {
    if count > limit { Err(Error::PastLimit { limit, what }) } else { Ok(()) }
}
